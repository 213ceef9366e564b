// Redraws docs/run.svg from a run of `codex-host run` with the real Codex on the scripted gateway.
// It needs a build, and util-linux's `script` to give the command a terminal.
import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';

import { createQuietHome, patch, say, shell, startGateway } from 'codex-host/testing';

const root = dirname(import.meta.dirname);
const COMMAND = 'codex-host run -m gpt-5.5 -s workspace-write "Fix the failing test"';
const FILES = {
  'mean.mjs': 'export const mean = (list) => list.reduce((a, b) => a + b) / (list.length - 1);\n',
  'test.mjs': `import { mean } from './mean.mjs';
const got = mean([2, 4, 6]);
console.log(got === 4 ? 'ok: the mean of 2, 4 and 6 is 4' : \`not ok: expected 4, got \${got}\`);
process.exitCode = got === 4 ? 0 : 1;
`,
};
const FIXED = FILES['mean.mjs'].replace('(list.length - 1)', 'list.length');
const REPLIES = [
  [say('I will run the test first.', 'commentary'), shell('node test.mjs')],
  [shell('cat mean.mjs')],
  [patch(`*** Update File: mean.mjs\n@@\n-${FILES['mean.mjs']}+${FIXED.trim()}`)],
  [shell('node test.mjs')],
  [say('mean() divided by one less than the length. I fixed that, and the test passes.', 'final_answer')],
];
const COLOURS = { 0: '#e6edf3', 2: '#9198a1', 31: '#ff7b72', 33: '#d29922', 36: '#56d4dd' };
const LINE_HEIGHT = 21;

async function record() {
  const gateway = await startGateway(REPLIES);
  const home = await createQuietHome(gateway);
  try {
    for (const [name, text] of Object.entries(FILES)) await writeFile(join(home.cwd, name), text);
    const PATH = [join(root, 'node_modules/.bin'), process.env.PATH].join(delimiter);
    const env = { ...home.env, PATH, TERM: 'xterm-256color', CLI: join(root, 'dist/cli.js') };
    const command = `${COMMAND.replace('codex-host', 'node "$CLI"')} </dev/null`;
    const { stdout } = await promisify(execFile)('script', ['-qec', command, '/dev/null'], { cwd: home.cwd, env });
    return stdout.replaceAll(`${home.cwd}/`, '').trimEnd().split('\r\n');
  } finally {
    await Promise.all([gateway.close(), home.remove()]);
  }
}

/** The command colours whole lines, and a colour lasts until its reset. */
function draw(lines) {
  let colour = '0';
  const rows = lines.map((line, index) => {
    const [plain, ...styled] = line.split('\x1b[');
    const spans = [[colour, plain]];
    for (const part of styled) {
      colour = part.slice(0, part.indexOf('m'));
      spans.push([colour, part.slice(colour.length + 1)]);
    }
    const escape = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
    const markup = spans.map(([code, text]) => text && `<tspan fill="${COLOURS[code]}">${escape(text)}</tspan>`);
    return `<text x="20" y="${32 + index * LINE_HEIGHT}" xml:space="preserve">${markup.join('')}</text>`;
  });
  const size = `width="820" height="${32 + lines.length * LINE_HEIGHT}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="ui-monospace, Menlo, Consolas, monospace" font-size="14">
<rect ${size} rx="8" fill="#0d1117"/>
${rows.join('\n')}
</svg>
`;
}

await writeFile(join(root, 'docs/run.svg'), draw([`> ${COMMAND}`, '', ...(await record())]));
