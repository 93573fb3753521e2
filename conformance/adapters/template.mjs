// An adapter around a toy parser of Ollama streams. Put your own in `parse`.
//   turnfold test -- node template.mjs
import { Buffer } from "node:buffer";
import { stdin, stdout } from "node:process";
import { createInterface } from "node:readline";
import { TextDecoder } from "node:util";

const hello = {
  name: "template.mjs",
  roles: ["normalizer"],
  formats: ["ollama"], // Or: anthropic, openai-chat, openai-responses, gemini, ...
  facts: ["text", "finish"], // Also: reasoning, toolCalls, usage.
};
const finishes = new Map([["stop", "stop"], ["length", "token_limit"], [undefined, "unknown"]]);

/** Reads one body. Give your parser the chunks one by one, as the network would.
 * @param {Uint8Array[]} chunks */
async function parse(chunks) {
  let text = "";
  for (const line of new TextDecoder().decode(Buffer.concat(chunks)).split("\n")) {
    const frame = JSON.parse(line.trim() || "{}");
    if (frame.error) return { text, finish: "error" };
    text += frame.message?.content ?? "";
    if (frame.done) return { text, finish: finishes.get(frame.done_reason) ?? "other" };
  }
  return { text, finish: "truncated" };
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
