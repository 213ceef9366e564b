// A run on an SSH or sandbox target. Its files and commands are there, while Codex and every key stay on this machine.
import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, posix, resolve } from 'node:path';

import type { AdapterExecutionContext } from '@paperclipai/adapter-utils';
import {
  adapterExecutionTargetDuplexObservabilityRecorder,
  adapterExecutionTargetEnablesSandboxDuplexBridge,
  describeAdapterExecutionTarget,
  ensureAdapterExecutionTargetRuntimeCommandInstalled,
  overrideAdapterExecutionTargetRemoteCwd,
  prepareAdapterExecutionTargetRuntime,
  startAdapterExecutionTargetPaperclipBridge,
} from '@paperclipai/adapter-utils/execution-target';
import { asString, parseObject } from '@paperclipai/adapter-utils/server-utils';

import { openExecutor, type RemoteTarget } from './channel.js';
import { runEnvironment } from './environment.js';
import { type Entries, followHead, readHead, readShipped } from './git-index.js';
import type { Skills } from './skills.js';
import { logNotes } from './turn.js';
import type { Workplace } from './workplace.js';

const ADAPTER_KEY = 'codex';

export interface Errand {
  target: RemoteTarget;
  /** The workspace on this machine. */
  folder: string;
  /** The target's Codex. */
  command?: string;
  skills: Skills;
  timeoutSec: number;
}

export async function enterRemote(run: AdapterExecutionContext, errand: Errand): Promise<Workplace> {
  const { runId, runtimeCommandSpec } = run;
  const { timeoutSec } = errand;
  await using leaving = new AsyncDisposableStack();
  await logNotes(run, [`Commands run on ${describeAdapterExecutionTarget(errand.target)}, and Codex runs here.`]);

  const workspace = await shipWorkspace(run, errand, leaving);
  const cwd = workspace.workspaceRemoteDir!;
  const runtimeRootDir = workspace.runtimeRootDir!;
  const target = overrideAdapterExecutionTargetRemoteCwd(errand.target, cwd) as RemoteTarget;
  const agentHome = await shipAgentHome(run, errand, { cwd, runtimeRootDir }, leaving);
  await ensureAdapterExecutionTargetRuntimeCommandInstalled({
    ...runtimeCommandSpec,
    runId,
    target,
    cwd,
    env: {},
    timeoutSec,
    onLog: run.onLog,
  });

  // Commands reach Paperclip's API through it, with a token that is good for nothing else.
  const bridge = await startAdapterExecutionTargetPaperclipBridge({
    runId,
    target,
    runtimeRootDir,
    adapterKey: ADAPTER_KEY,
    timeoutSec,
    hostApiToken: run.authToken,
    enableSandboxDuplexBridge: adapterExecutionTargetEnablesSandboxDuplexBridge(target),
    duplexObservabilityRecorder: adapterExecutionTargetDuplexObservabilityRecorder(target),
    onLog: run.onLog,
  });
  leaving.defer(async () => {
    const disposition = bridge?.settleRunDisposition?.();
    await bridge?.stop();
    if (disposition?.failed) throw new Error(`The sandbox lost its link to Paperclip (${disposition.lossReason}).`);
  });
  const { executor } = leaving.use(await openExecutor(target, errand.command));

  const kept = leaving.move();
  return {
    cwd,
    env: { ...runEnvironment(run, { cwd, agentHome }), ...bridge?.env },
    executor,
    briefing: briefingOf(cwd, workspace.assetDirs.skills, errand.skills),
    leave: () => kept.disposeAsync(),
  };
}

async function shipWorkspace(run: AdapterExecutionContext, errand: Errand, leaving: AsyncDisposableStack) {
  const { target, folder, skills, timeoutSec } = errand;
  const isInPlace = target.workspaceRealization?.mode === 'in_place';
  const onProgress = (line: string) => run.onLog('stdout', line);
  const staged = await mkdtemp(join(tmpdir(), 'codex-host-skills-'));
  try {
    for (const [name, source] of skills.sources) await symlink(source, join(staged, name));
    const shipped = await readShipped(folder);
    const workspace = await prepareAdapterExecutionTargetRuntime({
      runId: run.runId,
      target,
      adapterKey: ADAPTER_KEY,
      timeoutSec,
      workspaceLocalDir: folder,
      workspaceRemoteDir: isInPlace ? folder : undefined,
      syncWorkspace: !isInPlace,
      assets: skills.sources.size > 0 ? [{ key: 'skills', localDir: staged, followSymlinks: true }] : [],
      onProgress,
      onRuntimeProgress: run.onRuntimeProgress,
    });
    leaving.defer(() => keepingIndex(folder, shipped, () => workspace.restoreWorkspace(onProgress)));
    return workspace;
  } finally {
    await rm(staged, { recursive: true, force: true });
  }
}

/** Gives the target's `$AGENT_HOME`, where the agent keeps its memory. */
async function shipAgentHome(
  run: AdapterExecutionContext,
  { target, folder, timeoutSec }: Errand,
  { cwd, runtimeRootDir }: { cwd: string; runtimeRootDir: string },
  leaving: AsyncDisposableStack,
): Promise<string | undefined> {
  const local = asString(parseObject(run.context.paperclipWorkspace).agentHome, '');
  if (!local) return undefined;
  if (resolve(local) === resolve(folder)) return cwd;
  const shipped = await readShipped(local);
  const home = await prepareAdapterExecutionTargetRuntime({
    runId: run.runId,
    target,
    adapterKey: ADAPTER_KEY,
    timeoutSec,
    workspaceLocalDir: local,
    workspaceRemoteDir: posix.join(runtimeRootDir, 'agent-home'),
  });
  leaving.defer(() => keepingIndex(local, shipped, () => home.restoreWorkspace()));
  return home.workspaceRemoteDir!;
}

async function keepingIndex(folder: string, shipped: Entries, restore: () => Promise<void>): Promise<void> {
  const before = await readHead(folder);
  try {
    await restore();
  } finally {
    await followHead(folder, before, shipped);
  }
}

/** Each run has a copy of its own, and what the model wrote to an earlier one would never come back. */
function briefingOf(cwd: string, skillsFolder: string | undefined, skills: Skills): string {
  const names = [...skills.sources.keys()].join(', ');
  const lines = [
    `Your commands run on a remote machine. In this run the workspace is ${cwd}. ` +
      'Do not use a path from an earlier run, and check the state of the files before you rely on it.',
    skillsFolder && `On that machine, read these skills from ${skillsFolder}/NAME/SKILL.md: ${names}.`,
  ];
  return lines.filter(Boolean).join('\n');
}
