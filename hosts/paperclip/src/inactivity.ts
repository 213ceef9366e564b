// The inactivity timeout, as codex_local means it: Codex reports nothing, and none of its commands does any work.
// codex-host's own idle timeout would wait for ever on a command that hangs.
import { readdir, readFile } from 'node:fs/promises';

import type { TurnEvent } from 'codex-host';

const [SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS] = [1000, 15_000];
/** A process that only waits still wakes now and then, so work is at least 1% of a core. A tick is 10 ms. */
const WORKING_TICKS_PER_MS = 0.001;

interface Process {
  pid: number;
  parent: number;
  group: number;
  ticks: number;
  endedChildTicks: number;
}

/** What a run's commands have done so far. */
interface Work {
  /** Changes when a process starts or ends, also between two looks. */
  lives: string;
  cpuTicks: number;
  /** From the disk, and to the disk, pipes and terminals. */
  movedBytes: number;
}

/** Aborts `signal` when a run has been inactive for `limitMs`, if there is a limit. */
export class InactivityWatch {
  readonly #abort = new AbortController();
  readonly signal: AbortSignal = this.#abort.signal;
  #activeAt = performance.now();
  #timer?: NodeJS.Timeout;
  #work?: Work;
  /** Calls whose work no process here shows, such as a remote tool or a sub-agent. Codex limits those itself. */
  readonly #unseenCalls = new Set<string>();

  constructor(runId: string, limitMs: number | undefined) {
    if (limitMs === undefined) return;
    const intervalMs = Math.min(limitMs, LONGEST_INTERVAL_MS, Math.max(SHORTEST_INTERVAL_MS, limitMs / 4));
    const look = async (): Promise<void> => {
      const isFirstLook = !this.#work;
      const isQuiet = this.#quietMs() >= intervalMs;
      if (this.#unseenCalls.size > 0 || (isQuiet && (await this.#hasWorked(runId, intervalMs)))) {
        this.#activeAt = performance.now();
      }
      if (this.#timer && !isFirstLook && this.#quietMs() >= limitMs) this.#abort.abort();
      else this.#timer?.refresh();
    };
    this.#timer = setTimeout(look, intervalMs);
  }

  note(event: TurnEvent): void {
    this.#activeAt = performance.now();
    if (event.type === 'tool_call_start' && event.toolName !== 'Bash') this.#unseenCalls.add(event.toolCallId);
    if (event.type === 'tool_result') this.#unseenCalls.delete(event.toolCallId);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #quietMs(): number {
    return performance.now() - this.#activeAt;
  }

  async #hasWorked(runId: string, intervalMs: number): Promise<boolean> {
    const before = this.#work;
    const now = (this.#work = await workOf(runId));
    if (!before) return false;
    const isComputing = now.cpuTicks - before.cpuTicks >= intervalMs * WORKING_TICKS_PER_MS;
    return isComputing || now.movedBytes > before.movedBytes || now.lives !== before.lives;
  }
}

async function workOf(runId: string): Promise<Work> {
  const processes = await processesOf(runId);
  // Codex itself is never still: it writes its logs every minute, and polls a command that hangs.
  const codexGroup = processes.find(({ parent }) => parent === process.pid)?.group;
  const commands = processes.filter(({ group }) => group !== codexGroup);
  const counters = (await Promise.all(commands.map(({ pid }) => readAbout(pid, 'io')))).join('');
  return {
    lives: processes.map(({ pid, endedChildTicks }) => `${pid}:${endedChildTicks}`).join(),
    cpuTicks: sum(commands.map(({ ticks }) => ticks)),
    movedBytes: sum(counters.match(/(?<=^(?:read_bytes|write_bytes|wchar): )\d+/gm)?.map(Number) ?? []),
  };
}

/** Commands leave Codex's process group, so they are known by the run's id in their environment, or by descent. */
async function processesOf(runId: string): Promise<Process[]> {
  const all: Process[] = [];
  const members = new Set<Process>();
  // Only Linux has these files. Elsewhere, Codex's events are all that counts.
  const names = process.platform === 'linux' ? await readdir('/proc').catch(() => []) : [];
  for (const pid of names.map(Number).filter(Number.isInteger)) {
    const [stat, environment] = await Promise.all([readAbout(pid, 'stat'), readAbout(pid, 'environ')]);
    if (!stat) continue;
    // Numbered as in proc(5), in which the name is the second and may hold anything.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const at = (number: number) => Number(fields[number - 3]);
    const found = { pid, parent: at(4), group: at(5), ticks: at(14) + at(15), endedChildTicks: at(16) + at(17) };
    all.push(found);
    if (environment.includes(`PAPERCLIP_RUN_ID=${runId}\0`)) members.add(found);
  }
  const children = Map.groupBy(all, ({ parent }) => parent);
  for (const { pid } of members) for (const child of children.get(pid) ?? []) members.add(child);
  return [...members];
}

/** Empty for a process that has ended or is another user's. */
function readAbout(pid: number, file: string): Promise<string> {
  return readFile(`/proc/${pid}/${file}`, 'utf8').catch(() => '');
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
