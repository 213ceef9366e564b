// `node bench/chart.mjs`: draws docs/performance.svg from the tables in docs/performance.md.
import { readFileSync, writeFileSync } from 'node:fs';

const CHARTED = [
  '100 ms away: a follow-up turn, warm server',
  '100 ms away: a follow-up turn, runCodexTurn',
  '100 ms away: a first turn',
  'Pi, 100 ms away: a follow-up prompt',
  'Paperclip run: a resumed session, 100 ms away',
  'Warm server: a follow-up turn',
  'Warm server: a new thread',
  'Warm server: 16 turns at once',
  'runCodexTurn: a whole turn',
  'AI SDK: generateText',
  'CLI: codex-host run',
  'Relay to chat: time added to a 1 MB history',
];
const [LABELS, BARS, ROW, TOP] = [300, 370, 26, 40];

const docs = new URL('../docs/', import.meta.url);
const table = readFileSync(new URL('performance.md', docs), 'utf8')
  .split('\n')
  .map((line) => line.split('|').map((cell) => cell.trim()));
const all = table.map(([, work, , peer, , ratio]) => ({ work, peer, ratio: Number.parseFloat(ratio) }));
const rows = CHARTED.map((name) => all.find(({ work }) => work === name));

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
