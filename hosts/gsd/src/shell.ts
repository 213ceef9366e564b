// The variables that the host's own shell tool would give a command.
import { delimiter, join } from 'node:path';

import type { Host } from './host.js';
import type { Request } from './request.js';

type Variables = Record<string, string | undefined>;

/** Pi's variables that follow the model. */
export const MODEL_VARIABLES = ['PI_MODEL', 'PI_REASONING_LEVEL'];

const AT_START: Variables = { ...process.env };

/** What to lay over the variables that Codex was started with. */
export function shellVariables(host: Host, { model }: Request): Variables {
  const variables: Variables = {};
  // GSD sets variables as it goes, such as the secrets that it has collected.
  for (const name of Object.keys({ ...AT_START, ...process.env })) {
    if (process.env[name] !== AT_START[name]) variables[name] = process.env[name];
  }
  // The hosts keep the programs that they download, such as rg and fd, here.
  const programs = join(host.agentDir, 'bin');
  const folders = process.env.PATH?.split(delimiter) ?? [];
  variables.PATH = (folders.includes(programs) ? folders : [programs, ...folders]).join(delimiter);
  if (host.gsd) return variables;
  return {
    ...variables,
    PI_SESSION_ID: host.context?.sessionManager.getSessionId(),
    PI_SESSION_FILE: host.context?.sessionManager.getSessionFile(),
    PI_PROVIDER: model.provider,
    PI_MODEL: model.id,
    PI_REASONING_LEVEL: host.context?.thinkingLevel,
  };
}
