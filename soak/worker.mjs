// Plays turns in a worker, until the host terminates it.
import { parentPort, workerData } from 'node:worker_threads';

import { startCodexServer } from 'codex-host';

import { play } from './turn.mjs';

const { plans, options, logs, isWarm, baseUrls } = workerData;
parentPort.postMessage('starting', []);
const server = isWarm ? await startCodexServer(options) : undefined;
await Promise.all(plans.map((plan) => play(plan, { options, server, logs, baseUrls })));
