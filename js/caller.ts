// The async context of the code that asked for a turn, in which that turn calls the host's functions.
import { AsyncLocalStorage } from 'node:async_hooks';

type Context = <Result>(work: () => Result) => Result;

// Weak, since a context may hold the stream, which must be collected if it is left without a word.
const callers = new Map<number, WeakRef<Caller>>();
const collected = new FinalizationRegistry<number>((id) => callers.delete(id));
let lastId = 0;

export class Caller {
  /** Rust has 32 bits for it, and takes 0 for no caller. */
  readonly id = (lastId = (lastId % 0xffffffff) + 1);
  /** The output as its Standard Schema has transformed it, which JSON could not carry back. */
  parsed: { output: unknown } | undefined;
  #context: Context = AsyncLocalStorage.snapshot();
  readonly #toolContexts = new Map<string | null, Context>();

  constructor() {
    callers.set(this.id, new WeakRef(this));
    collected.register(this, this.id);
  }

  static withId(id: number): Caller | undefined {
    return callers.get(id)?.deref();
  }

  run<Result>(work: () => Result, toolCallId: string | null): Result {
    return (this.#toolContexts.get(toolCallId) ?? this.#context)(work);
  }

  /** From now on the turn's functions run in the present context. */
  enterTurn(): void {
    this.#context = AsyncLocalStorage.snapshot();
  }

  /** The same for one tool call, until it is left. */
  enterTool(toolCallId: string): void {
    this.#toolContexts.set(toolCallId, AsyncLocalStorage.snapshot());
  }

  leaveTool(toolCallId: string): void {
    this.#toolContexts.delete(toolCallId);
  }
}
