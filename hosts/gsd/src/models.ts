// The models offered to the host: Codex's catalog, and every `codex-reaper:<slug>` that the user has named.
import { join } from 'node:path';

import type { ProviderModelConfig } from '@earendil-works/pi-coding-agent';
import type { Model, ModelSettings } from 'codex-host';

import { readHint } from './files.js';
import { type Host, MODEL_PREFIX, PROVIDER, slugOf } from './host.js';
import { findProject, readPreferences } from './project.js';

const MENTION = new RegExp(`${MODEL_PREFIX}[\\w./:@+-]*\\w`, 'g');
/** The hosts' thinking levels, which Codex's efforts follow, from least to most. */
const LEVELS = ['minimal', 'low', 'medium', 'high', 'xhigh', 'max'];
const LEVEL_SUFFIX = new RegExp(`:(off|${LEVELS.join('|')})$`);
/** What Codex assumes for a model that it does not know. */
const DEFAULT_CONTEXT_WINDOW = 272_000;

/** The slugs named on the command line, in the host's settings and in GSD's preferences. */
export function chosenSlugs(host: Host): string[] {
  const flags = process.argv.filter(
    (arg, index) => /^--models?$/.test(process.argv[index - 1] ?? '') || /^--models?=/.test(arg),
  );
  const settings = [host.agentDir, join(host.cwd, host.gsd ? '.gsd' : '.pi')].map((folder) =>
    JSON.stringify(readHint(join(folder, 'settings.json'))),
  );
  const preferences = host.gsd ? readPreferences(findProject(host.cwd)).map(({ text }) => text) : [];
  const mentions = [...flags, ...settings, ...preferences].join('\n').match(MENTION) ?? [];
  return mentions.map((id) => slugOf(id).replace(LEVEL_SUFFIX, ''));
}

/** The default model comes first, since the hosts fall back to a provider's first. */
export function hostModels(
  catalog: Model[],
  described: Record<string, ModelSettings>,
  chosen: string[],
): ProviderModelConfig[] {
  const listed = catalog.filter((model) => !model.hidden).sort((a, b) => Number(b.isDefault) - Number(a.isDefault));
  const slugs = new Set([...listed.map(({ id }) => id), ...Object.keys(described), ...chosen]);
  return [...slugs].map((slug) => {
    const known = catalog.find(({ id }) => id === slug);
    const { contextWindow, maxOutputTokens, price } = described[slug] ?? {};
    const { input = 0, output = 0, cacheRead = input, cacheWrite = input } = price ?? known?.price ?? {};
    const offered = (level: string): string | null => (!known || known.efforts.includes(level) ? level : null);
    return {
      id: MODEL_PREFIX + slug,
      name: `${known?.displayName ?? slug} (Codex)`,
      reasoning: true,
      thinkingLevelMap: Object.fromEntries(LEVELS.map((level) => [level, offered(level)])),
      input: !known || known.inputModalities.includes('image') ? ['text', 'image'] : ['text'],
      cost: { input, output, cacheRead, cacheWrite },
      contextWindow: contextWindow ?? known?.contextWindow ?? DEFAULT_CONTEXT_WINDOW,
      maxTokens: maxOutputTokens ?? 128_000,
    };
  });
}

/** The hosts have no way to say that a cost is not known, so the footer says it beside their figure. */
export function warnOfNoPrice(host: Host, model = 'this model'): void {
  host.context?.ui.setStatus(PROVIDER, `cost leaves out ${model}`);
  host.warnOnce(
    `Codex knows no price for ${model}, so its cost shows as zero. Add one to "models" in ${PROVIDER}.json.`,
  );
}

/** The model's effort nearest to the host's thinking level; no level is "off". A gateway's model gets it as it is. */
export function effortFor(level: string | undefined, model: Model | undefined): string | undefined {
  if (!model) return level;
  const scale = ['none', ...LEVELS];
  const distance = (effort: string): number => Math.abs(scale.indexOf(effort) - scale.indexOf(level ?? 'none'));
  return scale.filter((effort) => model.efforts.includes(effort)).sort((a, b) => distance(a) - distance(b))[0];
}
