// Headless Chromium that can reach loopback and nothing else.
import { execFileSync } from 'node:child_process';

import { chromium } from 'playwright-core';

/** Playwright itself turns off Chromium's updates, sync and background networking. */
export function launchBrowser() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}
