// Looks at the process table.
import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';

function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return ''; // It has just exited.
  }
}

/** Every live process, as `{ pid, argv, env }`. Off Linux, `argv` has the environment after it. */
export function processes() {
  if (existsSync('/proc/self')) {
    const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
    return pids.map((pid) => ({ pid: Number(pid), argv: read(pid, 'cmdline'), env: read(pid, 'environ') }));
  }
  const lines = execFileSync('ps', ['-axwwE', '-o', 'pid=,command='], { encoding: 'utf8' }).split('\n');
  return lines.map((line) => ({ pid: Number.parseInt(line), argv: line, env: line }));
}

/** The processes that run with this quiet home: Codex and all that it started. */
export function processesOf(home) {
  return processes().filter(({ env }) => env.includes(`CODEX_HOME=${home.codexHome}`));
}

/** A `sleep` command that no other test runs. */
export function uniqueSleep() {
  const command = `sleep 600.${randomInt(1e9)}`;
  return { command, running: () => processes().filter(({ argv }) => argv.startsWith(command)).length };
}

/** The IPv4 ports on which this process listens. Linux only. */
export function listeningPorts() {
  const paths = readdirSync('/proc/self/fd').map((fd) => `/proc/self/fd/${fd}`);
  const ours = paths.filter(existsSync).map((path) => readlinkSync(path));
  const sockets = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  const listening = sockets.filter((fields) => fields[3] === '0A' && ours.includes(`socket:[${fields[9]}]`));
  return listening.map(([, address]) => Number.parseInt(address.split(':')[1], 16));
}
