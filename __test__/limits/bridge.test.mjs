import { expect } from 'vitest';

import { cappedTest, inCappedHost, MiB } from './capped.mjs';

/** Posts `[prefix, unit, count, suffix]` as a tool's argument, or as a command for the guard. `#` in a unit counts up. */
async function post(host, { text: [prefix, unit, count, suffix = ''], to }) {
  const seen = {};
  const execute = ({ command }) => String((seen.length = command.length));
  const guard = ({ writes }) => void Object.assign(seen, { writes: writes.length, last: writes.at(-1) });
  const tools = [{ name: 'measure', description: '', inputSchema: {}, execute }];
  const { url, token } = await host.startToolBridge({ tools, guard });

  const numbered = () => Array.from({ length: count }, (_, index) => unit.replaceAll('#', index)).join('');
  const input = { command: prefix + (unit.includes('#') ? numbered() : unit.repeat(count)) + suffix };
  const hook = { name: 'codex-host.guard', arguments: { tool_name: to, tool_input: input, cwd: '/w' } };
  const params = to ? hook : { name: 'measure', arguments: input };
  const headers = {
    authorization: `Bearer ${token}`,
    'content-type': 'application/json',
    accept: 'application/json, text/event-stream',
  };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  // Not `fetch`, whose WebAssembly reserves more than the cap.
  const request = require('node:http').request(url, { method: 'POST', headers, agent: false }).end(body);
  const [response] = await require('node:events').once(request, 'response');
  const reply = await require('node:stream/consumers').text(response);
  return { status: response.statusCode, isBlocked: reply.includes('deny'), ...seen };
}

cappedTest('a tool request just under 32 MiB is served', async () => {
  const length = 32 * MiB - 200;
  expect(await inCappedHost({ memoryMiB: 1024 }, post, { text: ['', 'x', length] })).toMatchObject({ length });
});

cappedTest('a tool request over 32 MiB is refused', async () => {
  expect(await inCappedHost({}, post, { text: ['', 'x', 32 * MiB] })).toEqual({ status: 413, isBlocked: false });
});

const LONG_FOLDER = `cd ${'f'.repeat(4000)}`;

/** Each ends by writing `last`. */
const SCRIPTS = {
  'a heredoc of 16 MiB': ["cat <<'END' >a\n", 'some text here\n', MiB, 'END\ntouch last'],
  'a word of nearly 1 MiB': ['echo ', 'x', MiB - 100, '; touch last'],
  '10,000 commands': ['', 'touch f#\n', 10_000, 'touch last'],
  '10,000 commands in one list': ['', 'true && ', 10_000, 'touch last'],
  '5,000 redirections': ['true', ' >f#', 5000, '; touch last'],
  '5,000 nested subshells': ['', '( ', 5000, `true${' )'.repeat(5000)}; touch last`],
  '1,000 nested evals': ['', 'eval ', 1000, 'true; touch last'],
  '10,000 wrappers': ['', 'env ', 10_000, 'true; touch last'],
  'a variable that doubles 100 times': ['a=x; ', 'a=$a$a; ', 100, 'touch last'],
  '100 brace pairs': ['touch ', '{a,b}', 100, '; touch last'],
  '100 nested loops': ['', 'for a in 1 2 3 4; do ', 100, `touch $a${'; done'.repeat(100)}; touch last`],
  '5,000 changes of folder': ['', 'cd a; ', 5000, 'touch /w/last'],
};

for (const [name, text] of Object.entries(SCRIPTS)) {
  cappedTest(`the guard sees the write after ${name}`, async () => {
    expect(await inCappedHost({ memoryMiB: 768 }, post, { text, to: 'Bash' })).toMatchObject({ last: '/w/last' });
  });
}

/** Each would take gigabytes to look into. */
const AMPLIFIERS = {
  '8 MiB of commands': ['', 'a;', 4 * MiB],
  '100,000 files in a folder with a long name': [`${LONG_FOLDER}; touch`, ' #', 100_000],
  '100,000 pushes of that folder': [`${LONG_FOLDER}; `, 'pushd .; ', 100_000],
};

for (const [name, text] of Object.entries(AMPLIFIERS)) {
  cappedTest(`a guarded script with ${name} is blocked`, async () => {
    expect(await inCappedHost({ memoryMiB: 768 }, post, { text, to: 'Bash' })).toEqual({
      status: 200,
      isBlocked: true,
    });
  });
}

cappedTest('the guard sees every file of a patch with 100,000', async () => {
  const text = ['*** Begin Patch\n', '*** Add File: f#\n+text\n', 100_000, '*** End Patch'];
  expect(await inCappedHost({}, post, { text, to: 'apply_patch' })).toMatchObject({ writes: 100_000 });
});
