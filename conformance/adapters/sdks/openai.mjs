// `openai` from npm, through its two stream helpers.
import OpenAI from "openai";
import { finishOf, serve } from "./serve.mjs";

const chatFinishes = {
  stop: "stop",
  tool_calls: "tool_call",
  function_call: "tool_call",
  length: "token_limit",
  content_filter: "safety_blocked",
};
const incompleteFinishes = { max_output_tokens: "token_limit", content_filter: "safety_blocked" };

/** The call, if its arguments are JSON. A call that was finished may have none.
 * @param {{name: string, arguments: string}} call
 * @param {boolean} finished */
function runnable(call, finished) {
  try {
    return [{ name: call.name, input: JSON.parse(call.arguments || (finished ? "{}" : "")) }];
  } catch {
    return [];
  }
}

/** @param {boolean} refused
 * @param {unknown[]} calls */
const stopped = (refused, calls) => (refused ? "refusal" : calls.length > 0 ? "tool_call" : "stop");

/** @type {import("./serve.mjs").Reader} */
async function chat(connection) {
  const stream = new OpenAI({ ...connection, maxRetries: 0 }).chat.completions.stream({ model: "m", messages: [] });
  const { choices, usage } = await stream.finalChatCompletion();
  const { message, finish_reason } = choices[0];
  const calls = [...(message.tool_calls ?? []).map((call) => call.type === "function" && call.function), message.function_call];
  const finish = finishOf(chatFinishes, finish_reason);
  const toolCalls = calls.flatMap((call) => (call ? runnable(call, finish === "stop" || finish === "tool_call") : []));
  return {
    text: (message.content ?? "") + (message.refusal ?? ""),
    toolCalls,
    finish: finish === "stop" ? stopped(Boolean(message.refusal), toolCalls) : finish,
    usage: {
      inputTokens: usage?.prompt_tokens,
      outputTokens: usage?.completion_tokens,
      cacheReadTokens: usage?.prompt_tokens_details?.cached_tokens,
    },
  };
}

/** @type {import("./serve.mjs").Reader} */
async function responses(connection) {
  const stream = new OpenAI({ ...connection, maxRetries: 0 }).responses.stream({ model: "m", input: "" });
  const { output, status, incomplete_details, usage } = await stream.finalResponse();
  if (status !== "completed" && status !== "incomplete") throw new Error(`the response is ${status}`);
  const parts = output.flatMap((item) => (item.type === "message" ? item.content : []));
  const toolCalls = output.flatMap((item) =>
    item.type === "function_call" && item.status !== "incomplete" ? runnable(item, item.status === "completed") : [],
  );
  const refused = parts.some((part) => part.type === "refusal");
  return {
    text: parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join(""),
    toolCalls,
    finish:
      status === "completed"
        ? stopped(refused, toolCalls)
        : finishOf(incompleteFinishes, incomplete_details?.reason ?? status),
    usage: {
      inputTokens: usage?.input_tokens,
      outputTokens: usage?.output_tokens,
      cacheReadTokens: usage?.input_tokens_details?.cached_tokens,
    },
  };
}

await serve("openai", ["text", "toolCalls", "finish", "usage"], { "openai-chat": chat, "openai-responses": responses });
