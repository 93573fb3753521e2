// What the reducer and the checker said. An event, frame or part goes by its index in its list.
import { byId } from "./dom.js";

/**
 * @typedef {"changed" | "unchanged" | "parked" | "discarded" | "dropped" | "ignored"} Step
 * @typedef {"plain" | "good" | "wary" | "bad"} Tone
 * @typedef {{text: string, type: string, seq: number | null, step: Step, part?: number,
 *   line?: number, frame?: number}} Entry
 * @typedef {{text: string, name: string, line: number, offset: number}} Frame
 * @typedef {{kind: string, label: string, parent: number | null, first: number, last: number,
 *   tone: Tone}} Part
 * @typedef {{kind: string, tone: Tone, depth: number, title: string, tags: string[], body: string,
 *   part: number | null}} Row
 * @typedef {{event: number, rule: string, level: "MUST" | "SHOULD", message: string,
 *   effect: Step | null, earlier: [number, string] | null, line: number | null}} Mark
 * @typedef {{name: string, format: string | null, problem: string | null, events: Entry[],
 *   frames: Frame[], marks: Mark[], rules: Record<string, string>, parked: number | null,
 *   transcript: Row[], session: Row[], parts: Part[]}} Data
 */

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent ?? "");

/** The marks of each event that has any, the gravest first. */
export const marksOf = Map.groupBy(data.marks, (mark) => mark.event);

/** @param {Mark} mark @returns {Tone} */
export function toneOf(mark) {
  return mark.level === "MUST" && mark.effect !== "ignored" ? "bad" : "wary";
}

/** The first of a part and those around it that `has` knows.
 * @param {number | null | undefined} part @param {{has: (part: number) => boolean}} known */
export function nearest(part, known) {
  let at = part ?? null;
  while (at !== null && !known.has(at)) at = data.parts[at].parent;
  return at;
}
