// Settings, a session and its thread as version 0.1.0 stored them, in each host. Never record them again.
// Paths and ports became placeholders, and long texts were shortened.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { say, shell } from 'codex-host/testing';

import { createWorld, inEachHost, lastOutput, PI, put, serve, threadOf } from './world.mjs';

inEachHost((host) => {
  test("the release's settings hold, and its session goes on in the same thread", async (t) => {
    const reach = () =>
      `node -e "fetch('${team.url}').then(() => console.log('online'), () => console.log('offline'))"`;
    const command = () =>
      shell(`touch ~/shared/there; node -e "fs.writeFileSync('locked', 'x')"; ${reach()}`, { yield_time_ms: 30_000 });
    const team = await serve(t, (_, index) => [index === 0 ? command() : say('A heron.')]);
    const hostSettings = { defaultModel: 'codex-reaper:team-coder' };
    const world = await createWorld(t, host, [], { hostSettings, env: { TEAM_KEY: 'team-secret' } });
    const read = (name) =>
      readFileSync(new URL(`fixtures/${host.name.toLowerCase()}/${name}`, import.meta.url), 'utf8')
        .replaceAll('{{root}}', world.home.root)
        .replaceAll('{{gateway}}', team.url);
    for (const name of ['codex-reaper.json', 'codex-reaper.cache.json']) put(join(world.agentDir, name), read(name));
    const sessionPath = join(world.agentDir, 'sessions/session.jsonl');
    put(sessionPath, read('session.jsonl'));
    const { id, timestamp } = JSON.parse(read('thread.jsonl').split('\n')[0]).payload;
    const rollout = `rollout-${timestamp.slice(0, 19).replaceAll(':', '-')}-${id}.jsonl`;
    put(join(world.home.codexHome, 'sessions', ...timestamp.slice(0, 10).split('-'), rollout), read('thread.jsonl'));
    mkdirSync(join(world.env.HOME, 'shared'));

    const run = world.rpc();
    await run.send('switch_session', { sessionPath });
    assert.equal((await run.send('get_state')).model.contextWindow, 128_000);
    assert.equal(await run.prompt('Which bird?'), 'A heron.');

    const last = team.requests.at(-1);
    assert.deepEqual(
      [threadOf(last), last.body.model, last.headers.authorization],
      [id, 'team-coder', 'Bearer team-secret'],
    );
    assert.equal(JSON.stringify(last.body.input).match(/I will remember the heron/g).length, 1);
    assert.deepEqual([join(world.env.HOME, 'shared/there'), world.path('locked')].map(existsSync), [true, false]);
    assert.match(lastOutput(last), host === PI ? /online/ : /offline/);
    // In GSD the release stored only a turn's last request.
    assert.equal((await run.send('get_session_stats')).tokens.output, (host === PI ? 4 : 3) * 7);
  });
});
