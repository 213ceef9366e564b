// An sshd on loopback that lets the current user in with one key, into a private home.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';

import { freePort, until } from './world.mjs';

/** Gives the config of a Paperclip SSH environment. Everything is kept in `folder`. */
export async function startSshd(folder) {
  const [home, workspace, hostKey, userKey] = ['home', 'workspace', 'host', 'user'].map((name) => join(folder, name));
  for (const path of [home, workspace]) mkdirSync(path, { recursive: true });
  for (const key of [hostKey, userKey]) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  // Paperclip runs its API bridge on the target with `node`.
  writeFileSync(join(home, '.profile'), `PATH="${dirname(process.execPath)}:$PATH"\n`);
  // As root, sshd insists on the folder that its service would have made.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });

  const port = await freePort();
  const config = join(folder, 'sshd_config');
  writeFileSync(
    config,
    `ListenAddress 127.0.0.1:${port}
HostKey "${hostKey}"
AuthorizedKeysFile "${userKey}.pub"
AuthenticationMethods publickey
SetEnv "HOME=${home}"
StrictModes no
PidFile none
`,
  );
  const sshd = spawn('/usr/sbin/sshd', ['-D', '-e', '-f', config], { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  sshd.stderr.on('data', (chunk) => (log += chunk));
  await once(sshd, 'spawn');
  await until('sshd to listen', () => {
    if (sshd.exitCode !== null) throw new Error(`sshd did not start: ${log}`);
    return log.includes('Server listening');
  });

  return {
    config: {
      host: '127.0.0.1',
      port,
      username: userInfo().username,
      remoteWorkspacePath: workspace,
      privateKey: readFileSync(userKey, 'utf8'),
      knownHosts: `[127.0.0.1]:${port} ${readFileSync(`${hostKey}.pub`, 'utf8')}`,
    },
    async [Symbol.asyncDispose]() {
      sshd.kill();
      await once(sshd, 'exit');
    },
  };
}
