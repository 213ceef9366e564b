// Paperclip's own UI in Chromium. Screenshots are kept in .cache/.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { patch, say, shell, startGateway, think } from 'codex-host/testing';

import { launchBrowser } from './harness/browser.mjs';
import { PACKAGE_FOLDER } from './harness/install.mjs';
import { startPaperclip } from './harness/paperclip.mjs';
import { gatewayEnv, until } from './harness/world.mjs';

const paperclip = await startPaperclip();
after(paperclip.stop);

async function open(t, agent, path, prepare) {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1300, height: 2000 } });
  page.setDefaultTimeout(90_000);
  await prepare?.(page);
  await page.goto(`${paperclip.url}/${paperclip.company.issuePrefix}/agents/${agent.urlKey}/${path}`);
  return page;
}

const photograph = (page, name) => page.screenshot({ path: join(PACKAGE_FOLDER, '.cache', `${name}.png`) });

test("the agent form shows Codex's settings and models, and a run uses what it saves", async (t) => {
  await using gateway = await startGateway([[say('Done.')]]);
  const agent = await paperclip.hire('Ada', { modelReasoningEffort: 'high', env: gatewayEnv(gateway, 'key') });
  const page = await open(t, agent, 'runtime');
  const button = (name) => page.getByRole('button', { name, exact: true });

  await button('high').click();
  await button('xhigh').click();
  await page
    .locator('div', { hasText: /^Fast mode$/ })
    .getByRole('switch')
    .click();
  await button('Advanced Run Policy').click();
  await page.getByText('Inactivity timeout (ms)').waitFor();
  await photograph(page, 'form');
  await button('Save changes').click();
  await until('the save', async () => (await paperclip.api('GET', `/agents/${agent.id}`)).adapterConfig.fastMode);

  assert.equal((await paperclip.run(agent)).status, 'succeeded');
  assert.partialDeepStrictEqual(gateway.requests[0].body, { reasoning: { effort: 'xhigh' }, service_tier: 'priority' });
  const models = await paperclip.api('GET', `/companies/${paperclip.company.id}/adapters/codex_host/models`);
  assert.ok(models.length > 1 && models.every(({ id, label }) => id && label));
});

/** Gives the page of a finished run that thought, ran a command, applied a patch and answered. */
async function openRun(t, name, prepare) {
  await using gateway = await startGateway([
    [think('The hinges need counting.'), say('I will count them first.'), shell('echo "$((6 * 7)) hinges"')],
    [patch('*** Add File: hinges.md\n+All oiled.')],
    [say('Every hinge is **oiled**:\n\n- front door\n- back door')],
  ]);
  const agent = await paperclip.hire(name, { env: gatewayEnv(gateway, 'key') });
  return open(t, agent, `runs/${(await paperclip.run(agent)).id}`, prepare);
}

test("a run's transcript can be read in Paperclip as it ships, which loads no adapter's parser", async (t) => {
  const page = await openRun(t, 'Bob');

  await page.getByText('thinking: The hinges need counting.').waitFor();
  await photograph(page, 'transcript-plain');

  assert.match(await page.locator('main').innerText(), /command 1: echo .*\s+output 1: 42 hinges/);
});

/**
 * Paperclip's parser worker dies as it starts, because it assigns to two globals that have only getters.
 * This has the test's browser hide them by definition instead, as the fix proposed to Paperclip does.
 */
function repairParserWorker(page) {
  return page.route('**/assets/*.js', async (route) => {
    const response = await route.fetch();
    const hide = 'Object.defineProperty(self, "$1", { value: _undefined });';
    const body = (await response.text()).replace(/self\.(caches|indexedDB) = _undefined;/g, hide);
    await route.fulfill({ response, body });
  });
}

test("once Paperclip loads the parser, the transcript looks like a built-in adapter's", async (t) => {
  const page = await openRun(t, 'Cyd', repairParserWorker);

  await page.getByText('Executed command').click();
  await page.getByText('42 hinges', { exact: true }).waitFor();
  await page.getByRole('listitem').getByText('back door').waitFor();
  await page.getByText('The hinges need counting.', { exact: true }).waitFor();
  await photograph(page, 'transcript');

  assert.doesNotMatch(await page.locator('main').innerText(), /assistant: |command 1: |↵/);
});
