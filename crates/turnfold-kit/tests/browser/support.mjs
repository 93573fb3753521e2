// @ts-nocheck: tests carry no annotations.
// Makes pages with the built command, and opens them in Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "turnfold-view-"));
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
  timeout: 180_000,
});
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

export function golden(file) {
  return readFileSync(new URL(`../../goldens/${file}`, import.meta.url), "utf8");
}

/** NDJSON in which each event has the next `seq`, unless it names its own. */
export function numbered(events) {
  let seq = -1;
  return events.map((event) => JSON.stringify({ ...event, seq: (seq = event.seq ?? seq + 1) })).join("\n");
}

export function turn(id, deltas, { ending = [] } = {}) {
  const turnId = `turn-${id}`;
  return [
    { type: "turn.start", turnId, threadId: "thread" },
    { type: "message.start", turnId, threadId: "thread", id: `message-${id}`, role: "assistant" },
    { type: "text.start", turnId, id: `text-${id}` },
    ...deltas.map((delta) => ({ type: "text.delta", id: `text-${id}`, delta })),
    { type: "text.end", id: `text-${id}` },
    ...ending,
    { type: "message.end", id: `message-${id}` },
    { type: "turn.done", turnId, outcome: { type: "success" }, finishReason: "stop", usage: { inputTokens: 12, outputTokens: 7 } },
  ];
}

/** Runs `use` on the page of `input`. It fails on any request, dialog, error or breach of the page's policy. */
export async function withPage(input, use, { args = [], colorScheme = "light" } = {}) {
  const file = join(folder, "page.html");
  execFileSync(process.env.TURNFOLD, ["view", "-o", file, ...args], { input, stdio: "pipe" });
  const url = pathToFileURL(file).href;
  const page = await browser.newPage({ viewport: { width: 1360, height: 820 }, colorScheme, offline: true });
  const troubles = [];
  page.setDefaultTimeout(120_000);
  page.on("request", (request) => request.url() !== url && troubles.push(`request: ${request.url()}`));
  page.on("dialog", (dialog) => troubles.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("pageerror", (error) => troubles.push(`error: ${error.stack}`));
  page.on("console", (message) => troubles.push(`console: ${message.text()}`));
  try {
    await page.goto(url);
    assert.deepEqual(troubles, []);
    await use(page, troubles);
    assert.deepEqual(troubles, []);
  } finally {
    await page.close();
  }
}
