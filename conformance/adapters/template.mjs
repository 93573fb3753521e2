// An adapter around a toy parser of Chat Completions. Put your own in `parse`.
//   turnfold test -- node template.mjs
import { Buffer } from "node:buffer";
import { stdin, stdout } from "node:process";
import { createInterface } from "node:readline";
import { TextDecoder } from "node:util";

const facts = ["text", "finish"]; // Also: reasoning, toolCalls, usage.
const hello = { name: "template.mjs", roles: ["normalizer"], formats: ["openai-chat"], facts };
/** @type {Record<string, string>} */
const finishes = { stop: "stop", length: "token_limit", tool_calls: "tool_call",
  function_call: "tool_call", content_filter: "safety_blocked" };

/** Reads one body. Give your parser the chunks one by one, as the network would.
 * @param {Uint8Array[]} chunks */
async function parse(chunks) {
  let [text, finish, refused] = ["", "", false];
  const body = new TextDecoder().decode(Buffer.concat(chunks));
  for (const data of body.match(/(?<=(^|[\r\n])data: ?)[^ \r\n][^\r\n]*/g) ?? [body]) {
    if (data === "[DONE]") return { text, finish: finish || "unknown" };
    const frame = JSON.parse(data);
    if (frame.error) return { text, finish: "error" };
    for (const choice of frame.choices ?? []) {
      if (choice.index) continue;
      const delta = choice.delta ?? choice.message ?? {};
      text += (delta.content ?? "") + (delta.refusal ?? "");
      refused ||= Boolean(delta.refusal);
      if (choice.finish_reason) finish = refused ? "refusal" : (finishes[choice.finish_reason] ?? "other");
    }
  }
  return { text, finish: finish || "truncated" };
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
