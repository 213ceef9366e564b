import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

/** Gives a script that runs under `unshare -Urm` an empty /etc/codex of its own. */
export function mountEtcCodex(home) {
  if (/^\s*0\s+0\s+4294967295/.test(readFileSync('/proc/self/uid_map', 'utf8'))) {
    throw new Error(`This must run under unshare, not in ${readlinkSync('/proc/self/ns/mnt')}.`);
  }
  mkdirSync(join(home.root, 'etc/codex'), { recursive: true });
  execFileSync('mount', ['-t', 'overlay', 'overlay', '-o', `lowerdir=${home.root}/etc:/etc`, '/etc']);
  execFileSync('mount', ['-t', 'tmpfs', 'tmpfs', '/etc/codex']);
}
