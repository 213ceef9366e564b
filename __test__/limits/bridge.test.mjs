import { expect } from 'vitest';

import { cappedTest, inCappedHost, MiB } from './capped.mjs';
import { post } from './hosts.mjs';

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

/** Each with the number of paths that the guard is told. */
const EDGES = {
  'a command inside 15 others': [['', 'env ', 15, 'touch a'], 1],
  'a command inside 16 others': [['', 'env ', 16, 'touch a'], 0],
  'a pipeline of 1,025 commands': [['', 'a|', 1024, 'tee b'], 1],
  '1,024 unclosed backticks': [['touch b; ', 'a`>', 1024, 'a\n:\n'], 2],
  '1,024 words from braces': [['touch ', '{a,b}', 10], 1024],
  '2,048 words from braces': [['touch ', '{a,b}', 11], 0],
  'a path of 4,096 bytes': [['touch /', 'f', 4095], 1],
  'a path of 4,097 bytes': [['touch /', 'f', 4096], 0],
  'nearly 16 MiB of paths': [[`${LONG_FOLDER}; touch`, ' #', 4150], 4150],
};

for (const [name, [text, writes]] of Object.entries(EDGES)) {
  cappedTest(`of ${name}, the guard is told ${writes}`, async () => {
    expect(await inCappedHost({}, post, { text, to: 'Bash' })).toMatchObject({ isBlocked: false, writes });
  });
}

/** Each is just past a limit, or would take gigabytes to look into. */
const AMPLIFIERS = {
  'one byte more than 1 MiB': ['echo ', 'x', MiB - 4],
  'just over 16 MiB of paths': [`${LONG_FOLDER}; touch`, ' #', 4200],
  'an unfinished pipeline of 16,000 commands': ['', 'a|', 16_000],
  '4,000 unclosed backticks': ['', 'a`>', 4000, 'a\n:\n'],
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
