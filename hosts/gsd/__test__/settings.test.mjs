// Gateways and models from the settings, and what `/codex` says of them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';

import { refuse, say, shell } from 'codex-host/testing';

import { createWorld, inEachHost, PACKAGE, put, serve } from './world.mjs';

const codexPath = join(PACKAGE, '../../node_modules/.bin/codex');

async function report(run) {
  await run.send('prompt', { message: '/codex' });
  return run.waitFor(() => run.notices.find((notice) => notice.startsWith('pass: ')));
}

inEachHost((host) => {
  test('a chat gateway and its Anthropic fallback get the prompt, their keys and their own models', async (t) => {
    const team = await serve(t, (_, index, response) => (index ? refuse(response, 503) : [shell('true')]), {
      api: 'chat',
    });
    const spare = await serve(t, [[say('From the spare.')]], { api: 'anthropic' });
    const provider = ({ baseUrl, api }, env_key) => ({
      base_url: baseUrl,
      wire_api: api,
      env_key,
      stream_max_retries: 0,
      request_max_retries: 0,
    });
    const settings = {
      providers: {
        providers: { team: provider(team, 'TEAM_KEY'), spare: provider(spare, 'SPARE_KEY') },
        model_provider: 'team',
        fallbacks: [{ provider: 'spare', model: 'spare-coder' }],
      },
      models: {
        'team-coder': { contextWindow: 64_000, price: { input: 1000, output: 0 } },
        'spare-coder': { price: { input: 10_000, output: 0 } },
      },
    };
    const world = await createWorld(t, host, [], {
      settings: `\uFEFF${JSON.stringify(settings)}\r\n`,
      env: { TEAM_KEY: 'team-secret', SPARE_KEY: 'spare-secret' },
    });
    const run = world.rpc();
    const model = await run.send('set_model', { provider: 'codex-reaper', modelId: 'codex-reaper:team-coder' });
    assert.deepEqual([model.contextWindow, model.cost.input], [64_000, 1000]);
    assert.equal(await run.prompt('Hi.'), 'From the spare.');

    const [[first], [second]] = [team.requests, spare.requests];
    assert.deepEqual([first.body.model, first.headers.authorization], ['team-coder', 'Bearer team-secret']);
    assert.deepEqual(
      [second.body.model, second.headers['x-api-key'], world.requests],
      ['spare-coder', 'spare-secret', []],
    );
    assert.deepEqual(
      run.replies.map(({ usage }) => usage.cost.total.toFixed(3)),
      ['0.100', '1.000'],
    );
    const text = await report(run);
    assert.ok(text.includes(team.baseUrl), text);
    assert.match(text, /^Gateway: .*team.*spare[^]*^Sandbox: development\..*can commit/m);
    assert.doesNotMatch(run.stdout.join(), /team-secret|spare-secret/);
  });

  test("an executor runs the commands, behind the host's hooks", async (t) => {
    const executor = { command: 'env', args: ['MACHINE=far', codexPath, 'exec-server', '--listen', 'stdio'] };
    const script = [[shell('echo on $MACHINE')], [shell('touch forbidden')], [say('Done.')]];
    const world = await createWorld(t, host, script, { settings: { executor } });
    const run = world.rpc();
    assert.equal(await run.prompt('Go.'), 'Done.');

    assert.equal(run.tools[0].text, 'on far');
    assert.match(run.tools[1].text, /The neighbour says no/);
    assert.match(await report(run), /executor/);
    const lent = world.requests[0].body.tools.find(({ name }) => name === 'mcp__gsd_tools').tools;
    assert.doesNotMatch(lent.map(({ name }) => name).join(), /bg_shell|gsd_exec/);
  });

  test('an executor that has a folder of its own at the path of the project is refused', async (t) => {
    const own = 'mount -t tmpfs far "$PWD" && cd / && exec "$0" exec-server --listen stdio';
    const executor = { command: 'unshare', args: ['--map-root-user', '--mount', 'sh', '-c', own, codexPath] };
    const world = await createWorld(t, host, [[say('Done.')]], { settings: { executor } });

    assert.match(await world.rpc().prompt('Go.'), /must be shared with the executor's machine/);
    assert.deepEqual(world.requests, []);
  });

  test("/codex shows a ChatGPT plan's quota", async (t) => {
    const window = { used_percent: 25, limit_window_seconds: 18_000, reset_after_seconds: 60, reset_at: 2e9 };
    const usage = { plan_type: 'plus', rate_limit: { allowed: true, limit_reached: false, primary_window: window } };
    const routing = { account_routing_override: 'NO_CONSTRAINT' };
    const service = createServer(({ url }, response) =>
      response.end(JSON.stringify(url.endsWith('/usage') ? usage : { accounts: [{ id: 'account', ...routing }] })),
    );
    await once(service.listen(0, '127.0.0.1'), 'listening');
    t.after(() => service.close().closeAllConnections());
    const url = `http://127.0.0.1:${service.address().port}`;
    routing.workspace_backend_origin = url.replace('http', 'https');
    const world = await createWorld(t, host, [], {
      editConfig: (config) => `${config.replace(/(chatgpt_base_url = ).*/, `$1"${url}"`)}requires_openai_auth = true\n`,
      env: { CODEX_REFRESH_TOKEN_URL_OVERRIDE: url },
    });
    const claims = {
      exp: 2e9,
      'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'account' },
    };
    const token = `e30.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.x`;
    const tokens = { id_token: token, access_token: token, refresh_token: 'unused', account_id: 'account' };
    put(join(world.home.codexHome, 'auth.json'), { auth_mode: 'chatgpt', tokens, last_refresh: new Date() });

    const run = world.rpc();
    assert.match(await report(run), /^Quota: 75% left of the 5-hour limit, until /m);
    assert.deepEqual((await run.send('get_state')).model.cost, { input: 5, output: 30, cacheRead: 0.5, cacheWrite: 5 });
  });

  test('a model with no price is not free in silence', async (t) => {
    const world = await createWorld(t, host, [[say('Done.')]], { hostSettings: { defaultModel: 'codex-reaper:own' } });
    const run = world.rpc();
    await run.prompt('Go.');
    assert.match(run.notices.join(), /no price for own, so its cost shows as zero/);
    assert.ok(run.events.some(({ statusText }) => statusText === 'cost leaves out own'));
  });
});
