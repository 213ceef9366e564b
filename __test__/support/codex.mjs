import { realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** The pinned Codex, or the one that `CODEX_UNDER_TEST` names. */
export const codexPath =
  process.env.CODEX_UNDER_TEST ??
  realpathSync(fileURLToPath(new URL('../../node_modules/@openai/codex/bin/codex.js', import.meta.url)));
