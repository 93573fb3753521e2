// An adapter for a parser of Chat Completions streams. Put your own parser in `parse`.
//   turnfold test -- node template.mjs
import { Buffer } from "node:buffer";
import { stdin, stdout } from "node:process";
import { createInterface } from "node:readline";
import { TextDecoder } from "node:util";

const hello = { name: "template.mjs", roles: ["normalizer"], formats: ["openai-chat"],
  facts: ["text", "finish"] }; // Also: reasoning, toolCalls, usage.
const finishes = new Map([["stop", "stop"], ["length", "token_limit"], ["tool_calls", "tool_call"],
  ["content_filter", "safety_blocked"]]);

/** Reads one body. Give your parser the chunks one by one, as the network would.
 * @param {Uint8Array[]} chunks */
async function parse(chunks) {
  let [text, finish, refused] = ["", "truncated", false];
  for (const line of new TextDecoder().decode(Buffer.concat(chunks)).split(/\r\n|\r|\n/)) {
    const data = line.startsWith("data:") ? line.slice(5).trim() : line.startsWith("{") ? line : "";
    if (data === "[DONE]") return { text, finish: finish === "truncated" ? "unknown" : finish };
    const frame = JSON.parse(data || "{}");
    if (frame.error) return { text, finish: "error" };
    for (const choice of frame.choices ?? []) {
      if (choice.index) continue;
      const delta = choice.delta ?? choice.message ?? {};
      text += (delta.content ?? "") + (delta.refusal ?? "");
      refused ||= Boolean(delta.refusal);
      if (choice.finish_reason) finish = refused ? "refusal" : (finishes.get(choice.finish_reason) ?? "other");
    }
  }
  return { text, finish };
}

/** @param {{op: string, chunks: string[]}} request */
async function answer(request) {
  if (request.op === "hello") return hello;
  // A normalizer replies { events }. A reducer gets request.lines with the op "fold", and
  // replies { result, needsResync }.
  return { facts: await parse(request.chunks.map((chunk) => Buffer.from(chunk, "base64"))) };
}

for await (const line of createInterface({ input: stdin })) {
  // The kit decides whether a throw was due.
  const reply = await answer(JSON.parse(line)).catch((error) => ({ error: String(error) }));
  stdout.write(JSON.stringify(reply) + "\n");
}
