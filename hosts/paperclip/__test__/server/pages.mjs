// Paperclip's own pages in Chromium, with the built-in adapter and with the override. Screenshots are kept in .cache/.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import { patch, say, startGateway, think } from 'codex-host/testing';

import { launchBrowser } from '../harness/browser.mjs';
import { PACKAGE_FOLDER } from '../harness/install.mjs';
import { CLOSE_ISSUE, until } from '../harness/world.mjs';
import { company, hire, paperclip, run } from './paperclip.mjs';

/** Gives the text of the task's page during a run and after it, and of the run's own page. */
async function watchTask(page, name) {
  const proceed = Promise.withResolvers();
  const replies = [
    [
      think('The hinges need counting.'),
      say('I will count them first.', 'commentary'),
      run('echo "$((6 * 7)) hinges"'),
    ],
    [run('echo "no oil can" >&2; exit 3')],
    [patch('*** Add File: hinges.md\n+All oiled.')],
    [run(CLOSE_ISSUE)],
    [say('Every hinge is **oiled**:\n\n- front door\n- back door', 'final_answer')],
  ];
  await using gateway = await startGateway(async (_, index) => {
    if (index === 3) await proceed.promise;
    return replies[index];
  });
  const env = { OPENAI_API_KEY: 'unsent-key' };
  const agent = await hire(name, {
    engine: 'cli',
    env,
    extraArgs: ['-c', `model_providers.gw.base_url="${gateway.baseUrl}"`],
  });
  async function photograph(moment) {
    await page.screenshot({ animations: 'disabled', path: join(PACKAGE_FOLDER, '.cache', `${moment}-${name}.png`) });
    return page.locator('main').innerText();
  }

  const { issue, run: started } = await paperclip.assign(agent, `Oil the hinges (${name})`);
  await until('the patch', () => gateway.requests.length === 4);
  await page.goto(`${paperclip.url}/${company.issuePrefix}/issues/${issue.identifier}`);
  await page.getByText('I will count them first.').first().waitFor();
  const during = await photograph('during');

  proceed.resolve();
  assert.equal((await paperclip.settled(started)).status, 'succeeded');
  await page.reload();
  await page
    .getByText(/^Worked/)
    .first()
    .click();
  await page.getByText('Ran commands').first().waitFor();
  for (const group of await page.getByText('Ran commands').all()) await group.click();
  await page.getByText('no oil can').first().waitFor();
  const after = await photograph('after');

  await page.goto(`${paperclip.url}/${company.issuePrefix}/agents/${agent.urlKey}/runs/${started.id}`);
  await page.getByText('I will count them first.').first().waitFor();
  return { during, after, transcript: await photograph('transcript') };
}

test("the task's page and the transcript show a run's work as they do for the built-in", async () => {
  await using browser = await launchBrowser();
  const page = await browser.newPage({ viewport: { width: 1300, height: 1100 } });
  page.setDefaultTimeout(60_000);

  const ours = await watchTask(page, 'codex-host');
  await paperclip.uninstall();
  const builtIns = await watchTask(page, 'paperclips-own');

  for (const { during, after, transcript } of [ours, builtIns]) {
    const failure = /Ran a command · failed\n.*no oil can/;
    assert.match(during, /Working[^]*ran 2 commands\nThought through the task\s+I will count them first/);
    assert.match(after, /Worked[^]*Thought through the task\s+I will count them first[^]*hinges/);
    for (const text of [during, after]) assert.match(text, failure);
    assert.match(transcript, /The hinges need counting[^]*EXECUTED 2 COMMANDS/);
  }
  assert.match(ours.after, /Ran a command\s+curl/, 'the command that closed the issue has ended');
  assert.match(ours.transcript, /Cost\n\$0\.00\d[^]*back door\s+Completed/);
});
