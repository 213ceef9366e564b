// Loads the addon on first use, so that importing the package costs next to nothing.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

let addon: unknown;

/** The addon, as far as the caller declares it. */
export function native<Exports>(): Exports {
  return (addon ??= load()) as Exports;
}

function load(): unknown {
  const platform = `${process.platform}-${process.arch}${abi()}`;
  const built = process.env.CODEX_HOST_ADDON ?? join(__dirname, '..', `codex-host.${platform}.node`);
  try {
    return require(existsSync(built) ? built : `codex-host-${platform}`);
  } catch (cause) {
    throw new Error(
      `codex-host could not load its native addon for ${platform}. Reinstall with optional dependencies, ` +
        `which bring codex-host-${platform}, or run "npm run build" in a checkout.`,
      { cause },
    );
  }
}

function abi(): string {
  if (process.platform === 'win32') return '-msvc';
  if (process.platform !== 'linux') return '';
  return existsSync('/etc/alpine-release') ? '-musl' : '-gnu';
}
