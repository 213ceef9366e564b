// Gives every world of a project one far side, which sees the worlds' workspaces.
import { installCodex, OLDEST } from '../../scripts/codex-release.mjs';
import { startFarSide } from '../support/far.mjs';

export default async function (project) {
  const codexPath = project.name === 'oldest' ? installCodex(OLDEST) : undefined;
  const far = await startFarSide({ codexPath, seesHomes: true });
  project.provide('executor', far.executor);
  return far.close;
}
