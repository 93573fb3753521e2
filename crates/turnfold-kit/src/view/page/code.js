// Showing text that may be long, and JSON exactly as it was written.
import { button, counted, el, fill } from "./dom.js";

/** Longer text is shown in full only on request. */
const SHOWN_CHARACTERS = 20_000;
const MAX_INDENT = 20;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*")(\s*:)?|[{[]\s*[}\]]|[{}[\],]|[^\s{}[\],"]+/g;

/** @param {string} className @param {string} text */
export function longText(className, text) {
  const box = el("div", className, text.slice(0, SHOWN_CHARACTERS));
  const more = text.length - SHOWN_CHARACTERS;
  if (more > 0) box.append("… ", button("link", () => fill(box, [text]), `Show ${counted(more, "more character")}`));
  return box;
}

/** @param {string} text @returns {unknown} */
export function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Indents the tokens of the text: to parse and print it would round its numbers. @param {string} text */
export function jsonCode(text) {
  if (text.length > SHOWN_CHARACTERS || parsed(text) === undefined) return el("pre", "code", longText("", text));
  const code = el("pre", "code");
  let depth = 0;
  const lineBreak = () => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  for (const [token, string, colon] of text.matchAll(JSON_TOKEN)) {
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") depth -= 1;
    if (colon) code.append(el("span", "json-key", string), ": ");
    else if (string) code.append(el("span", "json-string", string));
    else if ("{[,".includes(token)) code.append(token + lineBreak());
    else if ("}]".includes(token)) code.append(lineBreak() + token);
    else code.append(el("span", "json-atom", token));
  }
  return code;
}
