// Loads the addon on first use, so that importing the package costs next to nothing.
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

import { errorOfRejection } from './error.js';

interface Addon {
  setErrorFactory(factory: (rejection: string) => Error): void;
}

let addon: unknown;

/** The addon, as far as the caller declares it. */
export function native<Exports>(): Exports {
  if (!addon) {
    const loaded = load();
    loaded.setErrorFactory(errorOfRejection);
    addon = loaded;
  }
  return addon as Exports;
}

function load(): Addon {
  const path = process.env.CODEX_HOST_ADDON ? resolve(process.env.CODEX_HOST_ADDON) : find();
  try {
    return require(path);
  } catch (cause) {
    const [problem] = String(cause instanceof Error ? cause.message : cause).split('\n');
    const cure = process.env.CODEX_HOST_ADDON
      ? 'Fix or unset CODEX_HOST_ADDON'
      : 'Reinstall codex-host on this machine';
    throw new Error(`codex-host could not load its native addon ${path} (${problem}). ${cure}.`, { cause });
  }
}

/** A checkout, a git install and a plain tarball hold their own build. A release has a package for each system. */
function find(): string {
  const system = `${process.platform}-${process.arch}${abi()}`;
  const built = join(moduleFolder(), '..', `codex-host.${system}.node`);
  if (existsSync(built)) return built;

  const list = join(__dirname, 'codex-host-addons.js');
  if (!existsSync(list)) throw bundled();
  const resolveReleased = (require(list) as typeof import('./addons.js')).RELEASED[system];
  const missing = (cure: string, cause?: unknown): Error =>
    new Error(`codex-host has no native addon for ${system}. ${cure}. In a checkout, run "npm run build".`, { cause });
  if (!resolveReleased) {
    throw missing('Releases cover Linux, macOS and Windows on x64 and arm64. Install it from git, which needs Rust');
  }
  try {
    return resolveReleased();
  } catch (cause) {
    throw missing(`Run "npm install --include=optional" on this machine, which brings codex-host-${system}`, cause);
  }
}

/** The folder of this file. A bundle that is an ES module has none. */
export function moduleFolder(): string {
  if (typeof __dirname === 'undefined') throw bundled();
  return __dirname;
}

function bundled(): Error {
  const message =
    'codex-host has been bundled, which leaves its native addon behind. Mark "codex-host" as external in the ' +
    'bundler (in Next.js: serverExternalPackages), and install it where the bundle runs.';
  return new Error(message);
}

function abi(): string {
  if (process.platform === 'win32') return '-msvc';
  if (process.platform !== 'linux') return '';
  return runsOnMusl() ? '-musl' : '-gnu';
}

/** Asks about this process, as a machine may have both C libraries. */
function runsOnMusl(): boolean {
  try {
    return readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-');
  } catch {
    // Far slower, but needs no /proc.
    const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
    return !header.glibcVersionRuntime;
  }
}
