// The chosen event: what became of it, its findings, its text and its native frame.
import { jsonCode } from "./code.js";
import { data, marksOf } from "./data.js";
import { button, byId, counted, el, fill, tags } from "./dom.js";
import { findingCard } from "./findings.js";
import { choosePart, chosen, follow } from "./selection.js";

const FATES = {
  changed: "It changed the fold.",
  unchanged: "It took its slot and left the result as it was.",
  parked: "It parked the reducer, which then folds nothing until a snapshot comes.",
  discarded: "It came while the reducer was parked, so it is not in the fold.",
  dropped: "It was dropped, so its content is not in the fold.",
  ignored: "It was ignored.",
};
const MAX_SILENT_FRAMES = 20;

/** @param {import("./data.js").Entry} event @param {(part: number) => boolean} isShown */
function fate({ step, part }, isShown) {
  if (part === undefined) return el("p", "faint", FATES[step]);
  const { kind, label } = data.parts[part];
  const name = kind === "message" || kind === "block" ? `the ${label} ${kind}` : `the ${kind} ${label}`;
  const link = button("link", () => choosePart(part), name.trim());
  const lead = step === "changed" ? "It fed " : "It belongs to ";
  return el("p", "faint", lead, link, isShown(part) ? "." : ", which is not in the final fold.");
}

/** @param {string} title @param {import("./data.js").Frame} frame */
function frameSection(title, { name, line, offset, text }) {
  const place = tags([name, `line ${line}`, `byte ${offset}`].filter(Boolean));
  return el("div", "frame", el("h3", "", title, place), jsonCode(text));
}

/** The frames between that of an event and that of the next, which made no event. @param {number} index */
function silentFrames(index) {
  const own = data.events[index].frame;
  if (own === undefined) return null;
  const silent = data.frames.slice(index === 0 ? 0 : own, data.events[index + 1]?.frame)
    .filter((frame) => frame !== data.frames[own]);
  const shown = silent.slice(0, MAX_SILENT_FRAMES).map((frame) => frameSection("Frame", frame));
  const summary = el("summary", "", `${counted(silent.length, "frame")} beside it made no event`);
  return silent.length > 0 && el("details", "", summary, ...shown);
}

/** @param {(part: number) => boolean} isShown whether a part has a row in the transcript or the session */
export function startDetails(isShown) {
  follow(() => {
    const event = data.events[chosen.event];
    const line = event.line === undefined ? "" : `, line ${event.line.toLocaleString("en")}`;
    byId("place").textContent = `event ${(chosen.event + 1).toLocaleString("en")}${line}`;
    const origin = event.frame === undefined
      ? data.format && el("p", "faint", "No frame made this event: it came from the end of the input.")
      : frameSection("Native frame", data.frames[event.frame]);
    fill(byId("details"), [
      el("h3", "", event.type || "Not an event"),
      fate(event, isShown),
      ...(marksOf.get(chosen.event) ?? []).map(findingCard),
      el("h3", "", "Event"),
      jsonCode(event.text),
      origin,
      silentFrames(chosen.event),
    ]);
    byId("details").scrollTop = 0;
  });
}
