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
  const built = join(__dirname, '..', `codex-host.${system}.node`);
  if (existsSync(built)) return built;
  try {
    return require.resolve(`codex-host-${system}`);
  } catch (cause) {
    const cure = /^(linux|darwin|win32)-(x64|arm64)/.test(system)
      ? `Run "npm install --include=optional" on this machine, which brings codex-host-${system}`
      : 'Releases cover Linux, macOS and Windows on x64 and arm64. Install it from git, which compiles it with Rust';
    throw new Error(`codex-host has no native addon for ${system}. ${cure}. In a checkout, run "npm run build".`, {
      cause,
    });
  }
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
