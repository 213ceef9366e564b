#!/usr/bin/env node
// `npx codex-host-paperclip`: moves a server from the `codex_host` type of 0.1.0 to the override, or removes that.
import { parseArgs } from 'node:util';

import { uninstall } from './uninstall.js';
import { upgrade } from './upgrade.js';

const USAGE = `Usage: codex-host-paperclip upgrade [--api-base URL] [--package NAME_OR_ABSOLUTE_PATH]
       codex-host-paperclip uninstall [--api-base URL]

Run an upgrade as the user that runs Paperclip, with the server's PAPERCLIP_HOME, PAPERCLIP_INSTANCE_ID and CODEX_HOME.
A server that needs a login takes an administrator's key in PAPERCLIP_API_KEY.`;

try {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      'api-base': { type: 'string', default: process.env.PAPERCLIP_API_URL ?? 'http://localhost:3100' },
      package: { type: 'string', default: 'codex-host-paperclip' },
    },
  });
  const server = { apiBase: values['api-base'], apiKey: process.env.PAPERCLIP_API_KEY };
  if (positionals.join() === 'upgrade') await upgrade({ ...server, packageName: values.package });
  else if (positionals.join() === 'uninstall') await uninstall(server);
  else throw new Error(USAGE);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
