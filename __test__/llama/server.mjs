// The real llama.cpp server with a real, tiny model. Both are installed once, under .cache.
import { execFileSync } from 'node:child_process';
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { startProgram } from '../support/program.mjs';
import { cached, installPython } from '../support/python.mjs';

const VERSION = '9222';
const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

function installServer() {
  const prefix = cached(`llama-${VERSION}`);
  const server = join(prefix, 'bin', 'llama-server');
  if (!existsSync(server)) {
    const create = ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', `llama.cpp=${VERSION}=cpu*`];
    execFileSync('micromamba', create, { stdio: 'inherit' });
  }
  return server;
}

function installModel() {
  const file = cached('smollm2-135m.gguf');
  if (!existsSync(file)) {
    const python = installPython('gguf-0.19.0', ['gguf==0.19.0', 'huggingface_hub==2.9.0'])('python');
    const env = { ...process.env, HF_HOME: cached('huggingface'), HF_HUB_DISABLE_TELEMETRY: '1' };
    execFileSync(python, [beside('convert.py'), MODEL, `${file}.part`], { env, stdio: 'inherit' });
    renameSync(`${file}.part`, file);
  }
  return file;
}

export function startLlama() {
  const model = ['-m', installModel(), '--chat-template-file', beside('template.jinja')];
  const settings = ['-t', '1', '-np', '1', '-n', '64', '--temp', '0', '--offline'];
  return startProgram({
    command: installServer(),
    argsFor: (port) => [...model, ...settings, '--host', '127.0.0.1', '--port', port],
    health: '/health',
  });
}
