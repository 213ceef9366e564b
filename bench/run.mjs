// `npm run bench [suite…]`: runs each suite in its own process and prints one Markdown table.
//
// A suite's default export is an async generator of rows. Lower figures are better:
//   { work, unit, ours, peer?: { name, value }, floor?, target?: { ratio?, overFloor?, under?, either? } }
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';

const suites = new URL('suites/', import.meta.url);

const figure = (value, unit) => (value === undefined ? '' : `${Number(value.toPrecision(3))} ${unit}`);

function verdict({ ours, peer, floor, target = {} }) {
  const goals = [];
  if (target.ratio) goals.push([`${target.ratio}x`, peer.value / ours >= target.ratio]);
  if (target.overFloor) goals.push([`floor + ${target.overFloor * 100}%`, ours <= floor * (1 + target.overFloor)]);
  if (target.under) goals.push([`under ${target.under}`, ours < target.under]);
  const either = [goals.map(([goal]) => goal).join(' or '), goals.some(([, met]) => met)];
  return (target.either ? [either] : goals).map(([goal, met]) => `${goal}: ${met ? 'met' : 'MISSED'}`).join(', ');
}

function print(row) {
  const { work, unit, ours, peer, floor } = row;
  const ratio = peer ? `${(peer.value / ours).toFixed(2)}x` : '';
  const cells = [work, figure(ours, unit), peer?.name ?? '', figure(peer?.value, unit), ratio, figure(floor, unit)];
  console.log(`| ${[...cells, verdict(row)].join(' | ')} |`);
}

if (process.send) {
  const suite = await import(new URL(`${process.argv[2]}.mjs`, suites));
  for await (const row of suite.default()) print(row);
  process.disconnect();
} else {
  const all = readdirSync(suites).map((file) => basename(file, '.mjs'));
  console.log('| Work | codex-host | Peer | Its figure | Ratio | Floor | Target |\n|---|--:|---|--:|--:|--:|---|');
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : all) {
    const [code] = await once(
      fork(new URL(import.meta.url), [name], { execArgv: ['--expose-gc', '--max-old-space-size=4096'] }),
      'exit',
    );
    if (code !== 0) process.exitCode = 1;
  }
}
