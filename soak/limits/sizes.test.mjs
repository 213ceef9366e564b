import { statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { crc32, deflateSync } from 'node:zlib';

import { expect } from 'vitest';

import { cappedTest, inCappedHost, MiB } from '../../__test__/limits/capped.mjs';
import { mergeInto, post } from '../../__test__/limits/hosts.mjs';
import { standIn, standInServer } from '../../__test__/support/faults.mjs';

/** Sends `count` results of 1 MiB, and then leaves a file that says so. */
function flood({ require, serve }, count) {
  const item = { id: 'a', type: 'commandExecution', command: 'cat', aggregatedOutput: 'x'.repeat(2 ** 20) };
  serve(async (notify, { input }) => {
    await notify('item/completed', { item: { id: 'm', type: 'agentMessage', text: 'Done.' } });
    if (input[0].text !== 'Flood.') return;
    for (let sent = 0; sent < count; sent++) await notify('item/completed', { item });
    require('node:fs').writeFileSync(`${process.env.CODEX_HOME}/flooded`, '');
  });
}

/** Reads nothing until the flood is over, and then runs another turn. */
async function readLate(host, options) {
  const { existsSync } = require('node:fs');
  const { setTimeout: sleep } = require('node:timers/promises');
  const server = await host.startCodexServer({ ...options, prompt: undefined });
  let [results, last] = [0];
  for await (last of server.streamTurn({ ...options, prompt: 'Flood.' })) {
    while (!existsSync(`${options.codexHome}/flooded`)) await sleep(100);
    if (last.type === 'tool_result') results++;
  }
  const next = await server.runTurn(options);
  return { results, ending: last.stopReason ?? last.category, message: last.message, next: next.stopReason };
}

function backlogOf(count) {
  const { bavail, bsize } = statfsSync(tmpdir());
  expect(bavail * bsize, `This needs 5 GiB free in ${tmpdir()}. Set TMPDIR.`).toBeGreaterThan(5120 * MiB);
  return inCappedHost({ cpuSeconds: 180 }, readLate, standInServer(flood, count));
}

cappedTest('a backlog of nearly 4 GiB arrives whole', async () => {
  expect(await backlogOf(4090)).toEqual({ results: 4090, ending: 'stop', next: 'stop' });
});

cappedTest('a backlog of more fails its turn, and not the server', async () => {
  // The limit is checked before each write, and two writes of up to 256 MiB can get past it.
  expect(await backlogOf(4620)).toMatchObject({
    ending: 'crash',
    message: expect.stringMatching('4 GiB'),
    next: 'stop',
  });
});

cappedTest('providers of nearly 8 MiB are merged', async () => {
  const data = { codexHome: standIn(() => {}).codexHome, bytes: 8 * MiB - 1000 };
  expect(await inCappedHost({}, mergeInto, data)).toMatchObject({ isMerged: true, isRestored: true });
});

for (const [bytes, outcome] of [
  [64 * MiB, /^big$/],
  [64 * MiB + 1, /more than 64 MiB/],
]) {
  cappedTest(`a catalog of ${bytes} bytes gives ${outcome}`, async () => {
    const options = standIn(({ write }, length) => write('{"models":[{"slug":"big"}]}'.padEnd(length)), bytes);
    const list = (host, data) => host.listCodexModels({ ...data, prompt: undefined }).then(([{ id }]) => id, String);
    expect(await inCappedHost({}, list, options)).toMatch(outcome);
  });
}

cappedTest('a command that would take many minutes to parse is blocked', async () => {
  const data = { text: ['', 'a=(', 340_000], to: 'Bash' };
  expect(await inCappedHost({ memoryMiB: 768, cpuSeconds: 45 }, post, data)).toEqual({ status: 200, isBlocked: true });
});

/** A black square, of one byte for each pixel. */
function png(side) {
  const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  function chunk(type, ...parts) {
    const body = Buffer.concat([Buffer.from(type), ...parts]);
    return Buffer.concat([number(body.length - 4), body, number(crc32(body))]);
  }
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', number(side), number(side), Buffer.from([8, 0, 0, 0, 0])),
    chunk('IDAT', deflateSync(Buffer.alloc((side + 1) * side), { level: 1 })),
    chunk('IEND'),
  ]);
}

for (const [side, memoryMiB, outcome] of [
  [23_100, 1024, /^Done/],
  [23_200, 512, /over 512 MiB of pixels/],
]) {
  cappedTest(`an image of ${side} pixels squared gives ${outcome}`, async () => {
    const options = standIn(({ say, end }) => say('Done.').then(() => end()));
    writeFileSync(`${options.cwd}/large.png`, png(side));
    const run = (host, data) => host.runCodexTurn({ ...data, images: ['large.png'] }).then(({ text }) => text, String);
    expect(await inCappedHost({ memoryMiB }, run, options)).toMatch(outcome);
  });
}
