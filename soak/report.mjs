// Prints what one run of the soak found.

const MOST_PROBLEMS = 10;

export function print(name, { turns, seconds, claims, endings, before, after, samples, problems }) {
  console.log(`\n${name}${turns ? `: ${turns} turns in ${seconds} s` : ''}`);
  if (claims > 0) console.log(`  ${claims} results were held to the gateways' record`);
  for (const [fault, counts] of Object.entries(endings ?? {}).toSorted()) {
    const spelled = Object.entries(counts).map(([ending, count]) => `${count} ${ending}`);
    console.log(`  ${fault.padEnd(32)} ${spelled.join(', ')}`);
  }
  for (const resource of Object.keys(after ?? {})) {
    console.log(`  ${resource.padEnd(32)} ${before[resource].length} before, ${after[resource].length} after`);
  }
  for (const gauge of Object.keys(samples?.[0] ?? {})) {
    console.log(`  ${`${gauge}, by tenths`.padEnd(32)} ${samples.map((sample) => sample[gauge]).join(' ')}`);
  }
  for (const problem of problems.slice(0, MOST_PROBLEMS)) console.log(`  PROBLEM ${problem}`);
}
