// What the JavaScript adapters share: the adapter protocol, and a `fetch` that never reaches the network.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

/**
 * @typedef {{name: string, input: unknown}} Call
 * @typedef {{inputTokens?: number, outputTokens?: number, cacheReadTokens?: number}} Usage
 * @typedef {{text: string, reasoning?: string, toolCalls?: Call[], finish: string, usage?: Usage}} Facts
 * @typedef {{apiKey: string, baseURL: string, fetch: typeof fetch}} Connection
 * @typedef {(connection: Connection) => Promise<Facts>} Reader
 */

/** Maps a native finish reason. A body with none was cut, which a caller can see, so that is a fair answer.
 * @param {Record<string, string>} names
 * @param {string | null | undefined} native */
export function finishOf(names, native) {
  if (!native) throw new Error("no finish reason");
  return Object.hasOwn(names, native) ? names[native] : "other";
}

/** @param {string[]} chunks Each is one read, in base64.
 * @returns {Connection} */
function connect(chunks) {
  const reads = chunks.values();
  const body = new ReadableStream({
    pull(controller) {
      const read = reads.next();
      if (read.done) controller.close();
      else controller.enqueue(new Uint8Array(Buffer.from(read.value, "base64")));
    },
  });
  const headers = { "content-type": "text/event-stream" };
  return { apiKey: "unused", baseURL: "http://replay.invalid", fetch: async () => new Response(body, { headers }) };
}

/** Answers the kit until standard input ends.
 * @param {string} name The SDK's package.
 * @param {string[]} facts
 * @param {Record<string, Reader>} readers One for each format. */
export async function serve(name, facts, readers) {
  const { version } = JSON.parse(readFileSync(new URL(`node_modules/${name}/package.json`, import.meta.url), "utf8"));
  const hello = { name: `${name} (npm)`, version, roles: ["normalizer"], formats: Object.keys(readers), facts };
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const reply =
      request.op === "hello"
        ? hello
        : await readers[request.format](connect(request.chunks)).then(
            (facts) => ({ facts }),
            (error) => ({ error: String(error) }),
          );
    process.stdout.write(JSON.stringify(reply) + "\n");
  }
}
