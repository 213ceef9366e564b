// Another machine for an executor: a real sshd with files, a network and processes of its own. It needs root on Linux.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { quietConfig } from 'codex-host/testing';

const PINNED = fileURLToPath(new URL('../../node_modules/@openai/codex/bin/codex.js', import.meta.url));

/** It is empty here. Each far side mounts its own files on it, so all have the same paths. */
const MOUNT = join(homedir(), '.cache', 'codex-host-far');
const QUIET_HOMES = join(homedir(), '.cache', 'codex-host');

/** The binary behind an npm package's `codex.js`. */
export function binaryOf(wrapper = PINNED) {
  const manifest = createRequire(wrapper).resolve(`@openai/codex-linux-${process.arch}/package.json`);
  const target = `${process.arch === 'x64' ? 'x86_64' : 'aarch64'}-unknown-linux-musl`;
  return join(dirname(manifest), 'vendor', target, 'bin', 'codex');
}

const MACHINE = `set -e
mount -t tmpfs far "$MOUNT"
mkdir -p "$MOUNT/home/.codex" "$MOUNT/workspace" "$MOUNT/bin"
cp -a "$KEYS" "$MOUNT/ssh"
printf %s "$CONFIG" >"$MOUNT/home/.codex/config.toml"
ln -s "$CODEX" "$MOUNT/bin/codex"
sed "s|^root:.*|root:x:0:0::$MOUNT/home:/bin/bash|" /etc/passwd >"$MOUNT/passwd"
mount --bind "$MOUNT/passwd" /etc/passwd
for folder in /run $PRIVATE; do mount -t tmpfs far "$folder"; done
mkdir /run/sshd
ip link set lo up
echo ready
# As the first process it reaps the orphans, and takes all the others with it.
exec 3<&0
cat <&3 >/dev/null &
wait`;

/** Passes `from` on to `to`, each piece after `delayMs`. */
function carry(from, to, delayMs) {
  const later = (action) => (delayMs ? setTimeout(action, delayMs) : action());
  from.on('data', (chunk) => later(() => to.write(chunk)));
  from.on('close', () => later(() => to.end()));
  for (const stream of [from, to]) stream.on('error', () => {});
}

/**
 * Starts a far side, which only a port on this machine's loopback leads to. Call `close()` when done.
 *
 * - `codexPath`: the npm wrapper of the Codex that it has on its PATH.
 * - `delayMs`: added to each round trip.
 * - `seesHomes`: whether it can see the quiet homes, and so their workspaces.
 */
export async function startFarSide({ codexPath = PINNED, delayMs = 0, seesHomes = false } = {}) {
  const keys = mkdtempSync(join(tmpdir(), 'far-'));
  for (const folder of [MOUNT, QUIET_HOMES]) mkdirSync(folder, { recursive: true });
  for (const name of ['host', 'user'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(keys, name)]);
  const path = `${MOUNT}/bin:${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin:/usr/sbin`;
  const settings = [
    `HostKey ${MOUNT}/ssh/host`,
    `AuthorizedKeysFile ${MOUNT}/ssh/user.pub`,
    'StrictModes no',
    'PasswordAuthentication no',
    'KexAlgorithms curve25519-sha256',
    'Subsystem sftp internal-sftp',
    `SetEnv PATH=${path} FAR_VARIABLE=far`,
  ];
  writeFileSync(join(keys, 'sshd_config'), `${settings.join('\n')}\n`);

  const codex = binaryOf(codexPath);
  const hidden = [!seesHomes && QUIET_HOMES, !codex.startsWith('/tmp/') && '/tmp'].filter(Boolean);
  const machine = spawn('unshare', ['--mount', '--net', '--pid', '--mount-proc', '--kill-child', 'sh', '-c', MACHINE], {
    env: {
      PATH: path,
      MOUNT,
      KEYS: keys,
      CODEX: codex,
      CONFIG: quietConfig('http://127.0.0.1:9'),
      PRIVATE: hidden.join(' '),
    },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(machine, 'exit');
  await Promise.race([
    once(machine.stdout, 'data'),
    exited.then(() => Promise.reject(new Error('The far side did not start. It needs root, unshare and iproute2.'))),
  ]);
  const namespaces = `/proc/${machine.pid}/ns`;
  const enter = [`--mount=${namespaces}/mnt`, `--net=${namespaces}/net`, `--pid=${namespaces}/pid_for_children`];

  const connections = new Set();
  let isDown = false;
  const door = createServer({ noDelay: true }, (socket) => {
    if (isDown) return void socket.destroy();
    const sshd = spawn('nsenter', [...enter, '/usr/sbin/sshd', '-i', '-f', `${MOUNT}/ssh/sshd_config`], {
      env: { PATH: path },
      stdio: ['pipe', 'pipe', 'ignore'],
    });
    const connection = { socket, sshd };
    connections.add(connection);
    sshd.on('exit', () => connections.delete(connection));
    carry(socket, sshd.stdin, delayMs / 2);
    carry(sshd.stdout, socket, delayMs / 2);
  });
  await once(door.listen(0, '127.0.0.1'), 'listening');
  const { port } = door.address();

  const ssh = {
    host: '127.0.0.1',
    port,
    username: 'root',
    identityFile: join(keys, 'user'),
    privateKey: readFileSync(join(keys, 'user'), 'utf8'),
    knownHosts: `[127.0.0.1]:${port} ${readFileSync(join(keys, 'host.pub'), 'utf8')}`,
  };
  writeFileSync(join(keys, 'known_hosts'), ssh.knownHosts);
  const options = ['BatchMode=yes', 'IdentitiesOnly=yes', `UserKnownHostsFile=${join(keys, 'known_hosts')}`];
  const sshArgs = ['-F', 'none', '-p', `${port}`, '-i', ssh.identityFile, ...options.flatMap((it) => ['-o', it])];
  sshArgs.push('root@127.0.0.1');

  const cwd = `${MOUNT}/workspace`;
  const home = `${MOUNT}/home`;

  /** Runs a shell script there, in `cwd` and not by ssh, and gives its output. */
  const sh = (script) =>
    execFileSync('nsenter', [...enter, 'sh', '-ec', `cd "${cwd}"; ${script}`], {
      env: { PATH: path, HOME: home },
      encoding: 'utf8',
    });

  /** Breaks every connection. With `isNoticed: false`, the far side is not told, as when a cable is pulled. */
  function cut({ isNoticed = true } = {}) {
    for (const { socket } of connections) {
      if (!isNoticed) socket.removeAllListeners('close');
      socket.destroy();
    }
  }

  function noticeCuts() {
    for (const { socket, sshd } of connections) if (socket.destroyed) sshd.stdin.end();
  }

  return {
    /** The option. */
    executor: { command: 'ssh', args: [...sshArgs, 'codex', 'exec-server', '--listen', 'stdio'] },
    ssh,
    sshArgs,
    /** These two do not exist here. */
    cwd,
    home,
    sh,
    cut,
    noticeCuts,
    /** While it is down, each new connection is closed at once. */
    setDown: (down) => void (isDown = down),
    /** The command lines of all that runs there, but for the machine itself. */
    processes: () =>
      sh('exec ps -eo stat=,args=')
        .split('\n')
        .slice(2)
        .filter((line) => line && !line.startsWith('Z') && !line.includes('ps -eo'))
        .map((line) => line.replace(/^\S+\s+/, '')),
    async close() {
      cut();
      door.close();
      machine.stdin.end();
      await exited;
      rmSync(keys, { recursive: true });
    },
  };
}
