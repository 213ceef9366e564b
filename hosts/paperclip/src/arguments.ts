// Turns an agent's `extraArgs` into options, since codex-host takes no raw command line.
import { parseArgs } from 'node:util';

import type { Sandbox } from 'codex-host';

import { refusal } from './refusal.js';

/** What the arguments ask for. */
export interface Arguments {
  model?: string;
  sandbox?: Sandbox;
  search?: boolean;
  ephemeral?: boolean;
  bypass?: boolean;
  images: string[];
  writableRoots: string[];
  /** `key=value`, in the order given. */
  overrides: string[];
}

const FLAGS = {
  config: { type: 'string', short: 'c' },
  enable: { type: 'string' },
  disable: { type: 'string' },
  model: { type: 'string', short: 'm' },
  sandbox: { type: 'string', short: 's' },
  image: { type: 'string', short: 'i' },
  'add-dir': { type: 'string' },
  color: { type: 'string' },
  search: { type: 'boolean' },
  ephemeral: { type: 'boolean' },
  'full-auto': { type: 'boolean' },
  yolo: { type: 'boolean' },
  'dangerously-bypass-approvals-and-sandbox': { type: 'boolean' },
  'skip-git-repo-check': { type: 'boolean' },
  json: { type: 'boolean' },
} as const;

const SANDBOXES: Sandbox[] = ['read-only', 'workspace-write', 'danger-full-access'];

/** Settings that an unattended turn on codex-host cannot have. */
const ATTENDED = /^\s*(?:(approval_policy)\s*=(?!\s*["']?never)|(features\.goals)\s*=\s*true)/;

/** Reads `args` as `codex exec` would. A refusal names the flag but never a value, which may be a secret. */
export function readArguments(args: string[]): Arguments {
  const found: Arguments = { images: [], writableRoots: [], overrides: [] };
  for (const token of parseArgs({ args, options: FLAGS, strict: false, tokens: true }).tokens) {
    if (token.kind !== 'option') {
      throw refusal(`extraArgs: item ${token.index + 1} belongs to no flag. Give each flag and value its own item.`);
    }
    // An item such as "--config key=value" is one unknown flag, with the value in its name.
    const [flag] = token.rawName.split(/\s/);
    if (!Object.hasOwn(FLAGS, token.name)) {
      throw refusal(`extraArgs: codex-host does not support ${flag}.`);
    }
    const name = token.name as keyof typeof FLAGS;
    // Codex reads `-c=x` as `-c x`.
    const value = token.value?.replace(/^=/, '') ?? '';
    if ((FLAGS[name].type === 'string') !== (value !== '')) {
      throw refusal(`extraArgs: ${flag} ${value ? 'takes no value' : 'needs a value'}.`);
    }
    apply(found, name, value);
  }
  for (const override of found.overrides) {
    const [, ...names] = ATTENDED.exec(override) ?? [];
    if (names.length > 0) throw refusal(`extraArgs: codex-host does not support this value of ${names.join('')}.`);
  }
  return found;
}

function apply(found: Arguments, name: keyof typeof FLAGS, value: string): void {
  switch (name) {
    case 'config':
      found.overrides.push(value);
      break;
    case 'enable':
    case 'disable':
      found.overrides.push(`features.${value}=${name === 'enable'}`);
      break;
    case 'model':
      found.model = value;
      break;
    case 'sandbox':
      found.sandbox = SANDBOXES.find((sandbox) => sandbox === value);
      if (!found.sandbox) throw refusal(`extraArgs: --sandbox must be one of ${SANDBOXES.join(', ')}.`);
      break;
    case 'full-auto':
      found.sandbox = 'workspace-write';
      break;
    case 'yolo':
    case 'dangerously-bypass-approvals-and-sandbox':
      found.bypass = true;
      break;
    case 'image':
      found.images.push(...value.split(','));
      break;
    case 'add-dir':
      found.writableRoots.push(value);
      break;
    case 'search':
    case 'ephemeral':
      found[name] = true;
      break;
    // Every turn already runs as these ask.
    case 'color':
    case 'json':
    case 'skip-git-repo-check':
  }
}
