// What this process holds, as Linux tells it. Each resource is a list, so that a leak has a name.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';

import { processes, processesOf } from '../__test__/support/processes.mjs';

const LISTENING = '0A';

/** Empty for what has just gone. */
function attempt(read, path) {
  try {
    return read(path, 'utf8');
  } catch {
    return '';
  }
}

function status(pid, field) {
  return Number(attempt(readFileSync, `/proc/${pid}/status`).match(new RegExp(`^${field}:\\s+(\\d+)`, 'm'))?.[1]);
}

const isChild = ({ pid }) => status(pid, 'PPid') === process.pid;

/** The ids of the Codex processes that this host started. */
export function codexProcesses(home) {
  return processesOf(home)
    .filter(isChild)
    .map(({ pid }) => pid);
}

export function descriptorsOf(pid) {
  return readdirSync(`/proc/${pid}/fd`).flatMap((fd) => attempt(readlinkSync, `/proc/${pid}/fd/${fd}`) || []);
}

/** Memory that no file backs, in MiB. */
export function memoryOf(pid) {
  return Math.round(status(pid, 'RssAnon') / 1024);
}

export function resourcesOf(home) {
  const descriptors = descriptorsOf('self');
  const sockets = readFileSync('/proc/net/tcp', 'utf8').split('\n');
  // Watchdogs and zombies are children without the home, and orphans have the home without being children.
  const started = [...processes().filter(isChild), ...processesOf(home)];
  return {
    processes: [...new Set(started.map(({ pid, argv }) => `${pid} ${argv.slice(0, 80)}`))],
    threads: readdirSync('/proc/self/task').map((id) => attempt(readFileSync, `/proc/self/task/${id}/comm`).trim()),
    descriptors,
    ports: sockets
      .map((line) => line.trim().split(/\s+/))
      .filter((columns) => columns[3] === LISTENING && descriptors.includes(`socket:[${columns[9]}]`))
      .map((columns) => columns[1]),
    files: [...readdirSync(tmpdir()), ...readdirSync(home.codexHome).filter((name) => name.startsWith('codex-host'))],
  };
}
