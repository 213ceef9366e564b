// The types that a call takes from its schemas.
import type { TurnResult } from './generated.js';
import type { Tool } from './types.js';

/** What a Standard Schema parses to, or `Otherwise` for a JSON Schema. */
export type Parsed<Schema, Otherwise = unknown> = Schema extends {
  readonly '~standard': { readonly types?: infer Types };
}
  ? NonNullable<Types> extends { readonly output: infer Output }
    ? Output
    : Otherwise
  : Otherwise;

// oxlint-disable-next-line typescript/no-explicit-any -- a JSON Schema, not the compiler, checks the arguments
export type ArgumentsOf<Schema> = Parsed<Schema, any>;

/** A tool whose arguments have the type of its schema. */
export interface ToolOf<Schema> extends Pick<Tool, 'name' | 'description' | 'endsTurn'> {
  /** A JSON Schema, or a Standard Schema such as Zod's. */
  inputSchema: Schema & object;
  /** Gets arguments that match the schema, as a Standard Schema has transformed them. */
  execute: Tool<ArgumentsOf<Schema>>['execute'];
}

/** With an `outputSchema`, a turn that the model ended has `output`. */
export type ResultOf<Schema> = Schema extends { readonly '~standard': unknown }
  ? Omit<TurnResult, 'output' | 'stopReason'> &
      ({ stopReason: 'stop'; output: Parsed<Schema> } | { stopReason: 'cancel' | 'tool'; output?: undefined })
  : TurnResult;

/** The schema of each tool. The `[]` makes TypeScript infer each one by itself. */
export type InputSchemas = readonly unknown[] | [];

export type WithTools<Options, Inputs extends InputSchemas> = {
  [Name in keyof Options]: Name extends 'tools' ? unknown : Options[Name];
} & {
  /** The host's own functions, lent to the model. */
  tools?: { [Index in keyof Inputs]: ToolOf<Inputs[Index]> };
};

/** A union, because only from a required field does TypeScript infer that the schema may be `undefined`. */
export type WithOutput<Options, Schema> = Options & ({ outputSchema: Schema } | { prompt: string });

export type WithSchemas<Options, Output, Inputs extends InputSchemas> = WithOutput<WithTools<Options, Inputs>, Output>;
