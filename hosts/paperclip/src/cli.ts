#!/usr/bin/env node
// `npx codex-host-paperclip upgrade`: moves a server from the `codex_host` type of 0.1.0 to the override.
import { parseArgs } from 'node:util';

import { upgrade } from './upgrade.js';

const USAGE = `Usage: codex-host-paperclip upgrade [--api-base URL] [--package NAME_OR_ABSOLUTE_PATH]

Run it as the user that runs Paperclip, with the server's PAPERCLIP_HOME, PAPERCLIP_INSTANCE_ID and CODEX_HOME.
A server that needs a login takes an administrator's key in PAPERCLIP_API_KEY.`;

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      'api-base': { type: 'string', default: process.env.PAPERCLIP_API_URL ?? 'http://localhost:3100' },
      package: { type: 'string', default: 'codex-host-paperclip' },
    },
  });
  if (positionals.join() !== 'upgrade') throw new Error(USAGE);
  await upgrade({ apiBase: values['api-base'], apiKey: process.env.PAPERCLIP_API_KEY, packageName: values.package });
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
