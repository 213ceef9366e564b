// `node bench/chart.mjs`: draws docs/performance.svg from the tables in docs/performance.md.
import { readFileSync, writeFileSync } from 'node:fs';

const CHARTED = [
  '100 ms away: a follow-up turn, warm server',
  '100 ms away: a follow-up turn, runCodexTurn',
  'Server: a follow-up turn (peer: exec)',
  'Server: a new persistent thread (peer: exec)',
  'Server: 16 turns at once (peer: exec)',
  "Server: 16 turns at once, Codex's memory (peer: exec)",
  'Server: a new persistent thread, like for like',
  'Server: 5,000 deltas, main-thread CPU',
  'runCodexTurn: a whole turn',
  'exec: a whole turn',
  'exec: a turn with 150 tools, main-thread CPU',
  'Replay mixed lines, 12 MB: main-thread CPU, callback',
  'Bridge, 1 tool, 16 calls at once: time per call',
];
const [LABELS, BARS, ROW, TOP] = [370, 300, 26, 40];

const docs = new URL('../docs/', import.meta.url);
const table = readFileSync(new URL('performance.md', docs), 'utf8')
  .split('\n')
  .map((line) => line.split('|').map((cell) => cell.trim()));
const all = table.map(([, work, , peer, , ratio]) => ({ work, peer, ratio: Number.parseFloat(ratio) }));
// Where a row has several peers, the fastest is shown.
const rows = CHARTED.map((name) => all.filter(({ work }) => work === name).toSorted((a, b) => a.ratio - b.ratio)[0]);

const scale = BARS / Math.max(...rows.map(({ ratio }) => ratio));
const height = TOP + rows.length * ROW + 28;
const bars = rows.map(({ work, peer, ratio }, index) => {
  const [top, width] = [TOP + index * ROW, Math.round(ratio * scale)];
  return `<text x="${LABELS - 8}" y="${top + 14}" text-anchor="end">${work}</text>
<rect x="${LABELS}" y="${top}" width="${width}" height="19" fill="#2f6fb0"/>
<text x="${LABELS + width + 6}" y="${top + 14}">${ratio.toFixed(1)}x <tspan fill="#666">${peer}</tspan></text>`;
});
const parity = Math.round(LABELS + scale);
writeFileSync(
  new URL('performance.svg', docs),
  `<svg xmlns="http://www.w3.org/2000/svg" width="${LABELS + BARS + 190}" height="${height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="#fff"/>
<text x="${LABELS}" y="22" font-weight="bold">The peer's cost divided by ours: longer is better</text>
${bars.join('\n')}
<path d="M${parity} ${TOP - 6}V${height - 24}" stroke="#222" stroke-dasharray="3"/>
<text x="${parity}" y="${height - 10}" text-anchor="middle">1x</text>
</svg>
`,
);
