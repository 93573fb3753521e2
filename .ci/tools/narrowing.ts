// Uses the types that json-schema-to-typescript makes from schemas/. It must pass `tsc --strict`.
import type { DefinedEvent } from "./event";
import type { Fold } from "./fold";
import type { Input } from "./input";

export function describe(event: DefinedEvent): string {
  switch (event.type) {
    case "text.delta":
      return event.delta;
    case "turn.done":
      return event.outcome.type === "paused" ? event.outcome.asks.map((ask) => ask.askId).join() : event.finishReason;
    case "memory.write":
      return event.scope;
    case "message.remove":
      return event.id;
    case "ext.turnfold.task":
      return event.taskId;
    // @ts-expect-error There is no such event.
    case "text.append":
    default:
      return event.type;
  }
}

export function words(fold: Fold): string[] {
  const blocks = fold.messages.flatMap((message) => message.content);
  return blocks.map((block) => (block.type === "text" ? block.text : block.type === "tool-call" ? block.name : ""));
}

export function ids(input: Input): string[] {
  return input.kind === "start" ? input.messages.map((message) => message.id) : [input.turnId];
}

// @ts-expect-error A delta needs its text.
export const incomplete: DefinedEvent = { type: "text.delta", seq: 0, id: "b1" };
