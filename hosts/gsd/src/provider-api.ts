// The two registries of gsd-provider-api. They are plain globals, so this package does not depend on it.
import type { McpToolResult } from 'codex-host';

export interface SupervisorConfig {
  soft_timeout_minutes?: number;
  idle_timeout_minutes?: number;
  hard_timeout_minutes?: number;
}

interface ProviderDeps {
  getSupervisorConfig?(): SupervisorConfig;
  getMilestoneId?(): string | null;
  isDepthVerified?(): boolean;
  shouldBlockContextWrite?(
    toolName: string,
    path: string,
    milestoneId: string | null,
    depthVerified: boolean,
  ): { block: boolean; reason?: string };
}

export interface RegistryTool {
  name: string;
  description: string;
  /** A JSON Schema, or the fields of a Zod object. */
  schema: Record<string, unknown>;
  execute(args: unknown, extra: { signal: AbortSignal }): Promise<McpToolResult | string>;
}

function shared<T>(name: string): T | undefined {
  return (globalThis as Record<symbol, T | undefined>)[Symbol.for(name)];
}

/** GSD itself never sets them, so nothing waits for them. */
export function providerDeps(): ProviderDeps | undefined {
  return shared<{ value?: ProviderDeps | null }>('gsd-provider-deps')?.value ?? undefined;
}

export function registryTools(): RegistryTool[] {
  return [...(shared<Map<string, RegistryTool>>('gsd-tool-registry')?.values() ?? [])];
}

/** The tool's JSON Schema, and a function that applies Zod's defaults and transforms to its arguments. */
export async function readSchema({ schema }: RegistryTool): Promise<{ json: object; parse(args: unknown): unknown }> {
  const fields = Object.values(schema ?? {}) as (object | null)[];
  const allHave = (mark: string): boolean => fields.every((field) => mark in Object(field));
  if (fields.length > 0 && allHave('_zod')) {
    const { z } = await import('zod/v4');
    const object = z.object(schema as Parameters<typeof z.object>[0]);
    return { json: z.toJSONSchema(object, { io: 'input', unrepresentable: 'any' }), parse: object.parseAsync };
  }
  if (fields.length > 0 && allHave('_def')) {
    const [{ z }, { zodToJsonSchema }] = await Promise.all([import('zod/v3'), import('zod-to-json-schema')]);
    const object = z.object(schema as Parameters<typeof z.object>[0]);
    return { json: zodToJsonSchema(object, { $refStrategy: 'none' }), parse: object.parseAsync };
  }
  return { json: { type: 'object', ...schema }, parse: (args) => args };
}
