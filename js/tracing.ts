// Plays the spans of `src/event/span.rs` on the host's OpenTelemetry tracer.
import type { Handler } from './callback.js';
import type { Tracer } from './types.js';

type Role = { of: 'turn' | 'request' } | { of: 'tool'; toolCallId: string };

type Step =
  | { step: 'start'; id: number; name: string; role: Role; attributes: object; time: number }
  | { step: 'end'; id: number; attributes: object; error: string | null; time: number }
  | { step: 'context'; id: number };

interface Span {
  spanContext(): { traceId: string; spanId: string; traceFlags: number; traceState?: { serialize(): string } };
  setAttributes(attributes: object): unknown;
  setStatus(status: { code: number; message: string }): unknown;
  end(time: number): void;
}

// The numbers of OpenTelemetry's `SpanKind` and `SpanStatusCode`.
const INTERNAL = 0;
const CLIENT = 2;
const ERROR = 2;

export function spanHandler(tracer: Tracer): Handler<Step> {
  const open = new Map<number, { span: Span; role: Role }>();
  return (step, { caller }) => {
    if (step.step === 'start') {
      const { id, name, role, attributes, time } = step;
      const options = { kind: role.of === 'request' ? CLIENT : INTERNAL, attributes, startTime: time };
      // Without the API's package, an active span's async context is the one way to name it as a parent.
      return tracer.startActiveSpan(name, options, (span: Span) => {
        open.set(id, { span, role });
        if (role.of === 'turn') caller?.enterTurn();
        if (role.of === 'tool') caller?.enterTool(role.toolCallId);
      });
    }
    const known = open.get(step.id);
    if (!known) return;
    const { span, role } = known;
    if (step.step === 'context') {
      const { traceId, spanId, traceFlags, traceState } = span.spanContext();
      return { traceId, spanId, traceFlags, traceState: traceState?.serialize() };
    }
    open.delete(step.id);
    if (role.of === 'tool') caller?.leaveTool(role.toolCallId);
    span.setAttributes(step.attributes);
    if (step.error !== null) span.setStatus({ code: ERROR, message: step.error });
    return span.end(step.time);
  };
}
