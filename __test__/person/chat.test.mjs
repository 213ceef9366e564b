// examples/chat in Chromium, which can reach loopback and nothing else. Screenshots are kept in .cache/chat/.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';

import { chromium } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';

const root = join(import.meta.dirname, '../..');
const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'));
const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
const MARKUP = '<img src=x onerror="document.title=1"><b>Greet</b>';

test.skipIf(!executablePath)('a person chats, answers, approves, undoes and comes back', async () => {
  const example = spawn(process.execPath, ['examples/chat/main.mjs'], {
    cwd: root,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(example, 'exit');
  onTestFinished(() => (example.kill('SIGTERM'), exited));
  const [line] = await once(createInterface(example.stdout), 'line');
  const url = new URL(line.replace('Open ', ''));
  expect(url.hostname).toBe('127.0.0.1');
  expect((await fetch(`${url.origin}/api/list`, { method: 'POST', body: '{}' })).status).toBe(401);

  const args = ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath, args });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 760 } });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  const click = (name) => page.getByRole('button', { name, exact: true }).click();
  const shoot = (name) => page.screenshot({ path: join(root, '.cache/chat', `${name}.png`) });
  async function send(prompt) {
    await page.getByLabel('Prompt').fill(prompt);
    await click('Send');
  }

  await page.goto(url.href);
  await send(MARKUP);
  await page.getByLabel('French').check();
  await shoot('question');
  await click('Answer');
  await page.locator('dialog .added', { hasText: 'Bonjour' }).waitFor();
  await shoot('approval');
  await click('Allow');
  await page.getByText(/tokens · \$0\.\d+/).waitFor();
  await page.locator('nav li').waitFor();
  await shoot('done');
  const file = (await page.locator('.call figcaption').textContent()).replace('update ', '');
  expect(readFileSync(file, 'utf8')).toContain('Bonjour');
  expect(await page.locator('.text').first().textContent()).toContain(MARKUP);
  expect(await page.locator('img, b').count()).toBe(0);
  const live = await page.locator('article > :not(footer)').allTextContents();

  await send('Once more.');
  await click('Skip');
  await click('Decline');
  await page.getByText('greet.mjs is as it was').waitFor();
  expect(readFileSync(file, 'utf8')).toContain('Bonjour');
  await click('Undo');
  await page.getByText('greet.mjs is as it was').waitFor({ state: 'detached' });

  await page.reload();
  await page.locator('nav li button').click();
  await page.locator('article footer').waitFor();
  await shoot('stored');
  expect(await page.locator('article > :not(footer)').allTextContents()).toEqual(live);
  expect(faults).toEqual([]);

  example.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
  expect(existsSync(file)).toBe(false);
});
