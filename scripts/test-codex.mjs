// `npm run test:codex -- [VERSION] [vitest arguments]`: runs the core tests on another Codex release.
// Without a version, that is the oldest supported one.
import { installCodex, OLDEST, OLDEST_WITH_GUARD } from './codex-release.mjs';
import { run } from './run.mjs';

const CORE = [
  'versions/features',
  'turn/',
  'server/threads',
  'bridge/tools',
  'bridge/protected',
  'bridge/user-sandbox',
];

/** Tests that use a guard, expect a `phase` on exec, or count words in the newest Codex's prompt. */
const NEWEST_ONLY = ['guard', 'HTTP_PROXY', 'exec with .* runs a command and patches', 'sees neither'];

const args = process.argv.slice(2);
const version = /^(\d+\.\d+\.\d+|latest$)/.test(args[0]) ? args.shift() : OLDEST;
const codexPath = installCodex(version);

const hasGuard = version.localeCompare(OLDEST_WITH_GUARD, 'en', { numeric: true }) >= 0;
const core = [
  ...CORE.map((suite) => `__test__/${suite}`),
  ...(hasGuard ? [] : ['-t', `^(?!.*(${NEWEST_ONLY.join('|')}))`]),
];
run(process.execPath, ['node_modules/vitest/vitest.mjs', 'run', '--project', 'core', ...(args[0] ? args : core)], {
  stdio: 'inherit',
  env: { ...process.env, CODEX_HOST_TESTS: 'full', CODEX_UNDER_TEST: codexPath },
});
