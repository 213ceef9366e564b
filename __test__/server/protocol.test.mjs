import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import Ajv from 'ajv';
import { startCodexServer } from 'codex-host';
import { say } from 'codex-host/testing';
import { expect, onTestFinished, test } from 'vitest';

import { standInServer } from '../support/faults.mjs';
import { processesOf } from '../support/processes.mjs';
import { codexPath, createWorld, observe, providersOf } from '../support/world.mjs';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

async function serverOn(main) {
  const options = standInServer(main);
  const server = await startCodexServer({ ...options, prompt: undefined });
  onTestFinished(() => server.close());
  return {
    options,
    attempt: (turn, onEvent) => observe((listen) => server.runTurn({ ...options, ...turn }, listen), onEvent),
  };
}

test('every request that we send fits the schema of the pinned Codex, and all but one its stable part', async () => {
  const recorder = standInServer(({ require }, real) => {
    const codex = require('node:child_process').spawn(real, process.argv.slice(2), {
      stdio: ['pipe', 'inherit', 'inherit'],
    });
    process.stdin
      .on('data', (bytes) => require('node:fs').appendFileSync(`${__dirname}/sent`, bytes))
      .pipe(codex.stdin);
  }, codexPath);
  const replies = (_, index) => (index === 0 ? [say('{}')] : new Promise(() => {}));
  const { server, gateway, home } = await createWorld('server', replies, { codexPath: recorder.codexPath });
  const options = {
    cwd: home.cwd,
    model: 'gpt-5.5',
    sandbox: 'read-only',
    providers: providersOf(gateway),
    guard() {},
  };
  const thread = await server.openThread(options);
  await thread.runTurn({ prompt: 'Go.', outputSchema: { type: 'object' }, images: [Buffer.from(PNG, 'base64')] });
  await thread.fork();
  await server.openThread({ ...options, ephemeral: true });
  await thread.close();
  const resumed = await server.openThread({ ...options, threadId: thread.id, instructions: 'Be brief.' });
  const running = resumed.runTurn({ prompt: 'Go.', timeouts: { graceMs: 20_000 } });
  await resumed.steer('More.');
  await Promise.all([resumed.close(), running]);

  const schemaOf = (...flags) => {
    execFileSync(codexPath, ['app-server', 'generate-json-schema', ...flags, '--out', home.cwd], {
      env: { ...process.env, ...home.env },
    });
    return JSON.parse(readFileSync(join(home.cwd, 'ClientRequest.json')));
  };
  const fitter = (schema) => {
    for (const [name, definition] of Object.entries(schema.definitions)) {
      if (definition.properties && /Params$|Capabilities$/.test(name)) definition.additionalProperties = false;
    }
    return new Ajv({ strict: false, validateFormats: false }).compile(schema);
  };
  const [isStable, isKnown] = [fitter(schemaOf()), fitter(schemaOf('--experimental'))];
  const requests = readFileSync(join(recorder.cwd, 'sent'), 'utf8')
    .trim()
    .split('\n')
    .map(JSON.parse)
    .filter(({ id }) => id);
  const methodsOf = (some) => [...new Set(some.map(({ method }) => method))].toSorted();

  expect(methodsOf(requests)).toHaveLength(13);
  expect(methodsOf(requests.filter((request) => !isKnown(request)))).toEqual([]);
  expect(methodsOf(requests.filter((request) => !isStable(request)))).toEqual(['thread/backgroundTerminals/clean']);
});

test('a request from Codex is declined, whether or not we know it', async () => {
  const { attempt } = await serverOn(({ serve, emit, write }) => {
    let answer;
    const ask = (id, method) =>
      new Promise((resolve) => {
        answer = resolve;
        emit({ id, method, params: { turn: 'of an unknown shape' } });
      });
    const onTurn = async (notify) => {
      await write('not JSON\n');
      const answers = [await ask('a', 'future/question'), await ask(1, 'item/fileChange/requestApproval')];
      await notify('item/completed', { item: { id: 'm', type: 'agentMessage', text: JSON.stringify(answers) } });
    };
    serve(onTurn, (message) => !message.method && answer(message));
  });
  expect(JSON.parse((await attempt()).result.text)).toMatchObject([
    { id: 'a', error: { code: -32601 } },
    { id: 1, result: { decision: 'decline' } },
  ]);
});

test('an abort returns although Codex ignores it, and that Codex is replaced', async () => {
  const { attempt, options } = await serverOn(({ serve }) =>
    serve((notify, { input }) =>
      input[0].text === 'Hang.'
        ? notify('warning', { message: 'Hanging.' }).then(() => new Promise(() => {}))
        : notify('item/completed', { item: { id: 'm', type: 'agentMessage', text: 'Done.' } }),
    ),
  );
  const controller = new AbortController();
  const { result } = await attempt(
    { prompt: 'Hang.', signal: controller.signal },
    ({ type }) => type === 'notice' && controller.abort(),
  );
  expect(result.stopReason).toBe('cancel');

  await expect.poll(() => processesOf(options), { timeout: 90_000 }).toEqual([]);
  expect((await attempt()).result.stopReason).toBe('stop');
});

test('a server that cannot start says why', async () => {
  const options = standInServer(() => {
    console.error('Error: no cheese');
    process.exit(3);
  });
  await expect(startCodexServer({ ...options, prompt: undefined })).rejects.toMatchObject({
    category: 'crash',
    exitCode: 3,
    message: expect.stringContaining('no cheese'),
  });
  await expect(startCodexServer({ codexPath: '/no/codex' })).rejects.toMatchObject({
    name: 'CodexError',
    category: 'not_installed',
  });
});
