// Turns, messages, calls and tasks as bars. Events carry no time, so the axis counts events.
import { data, marksOf, nearest, toneOf } from "./data.js";
import { byId, el, fill, styled } from "./dom.js";
import { List } from "./list.js";
import { choosePart, chosen, follow } from "./selection.js";

const LANE_KINDS = ["turn", "message", "call", "task"];
/** With more lanes than this, the axis covers only those in view. */
const MAX_UNZOOMED = 60;
const MAX_LANE_DEPTH = 8;
const MAX_FLAGS = 400;
const TICK_SPACING = 90;

/** @type {number[]} */
const depths = [];

/** The parts that have a lane, each followed by those inside it. */
function lanesInOrder() {
  const parts = [...data.parts.keys()].filter((part) => LANE_KINDS.includes(data.parts[part].kind));
  const inside = Map.groupBy(parts.reverse(), (part) => data.parts[part].parent);
  const lanes = [];
  const stack = inside.get(null) ?? [];
  for (let part = stack.pop(); part !== undefined; part = stack.pop()) {
    const { parent } = data.parts[part];
    depths[part] = parent === null ? 0 : Math.min(depths[parent] + 1, MAX_LANE_DEPTH);
    lanes.push(part);
    for (const child of inside.get(part) ?? []) stack.push(child);
  }
  return lanes;
}

/** @param {number} start @param {number} end @param {(event: number) => number} along */
function drawRuler(start, end, along) {
  const rough = Math.max(1, (end - start) / (byId("ruler").clientWidth / TICK_SPACING + 1));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((it) => it * power >= rough) ?? 10);
  const marks = [];
  for (let event = Math.ceil(start / step) * step; event < end - step / 3; event += step) {
    marks.push(styled(el("span", "tick", `seq ${data.events[event].seq ?? "–"}`), { from: along(event) }));
  }
  const flagged = new Set();
  for (const [event, [mark]] of marksOf) {
    const spot = Math.floor(along(event) * MAX_FLAGS);
    if (event < start || event >= end || flagged.has(spot)) continue;
    flagged.add(spot);
    marks.push(styled(el("span", `flag ${toneOf(mark)}`), { from: along(event + 0.5) }));
  }
  fill(byId("ruler"), marks);
}

/** @param {number[]} lanes @param {boolean} isZoomed */
function drawLanes(lanes, isZoomed) {
  const parts = lanes.map((lane) => data.parts[lane]);
  const start = isZoomed ? Math.min(...parts.map((part) => part.first)) : 0;
  const end = isZoomed ? Math.max(...parts.map((part) => part.last)) + 1 : data.events.length;
  const along = (/** @type {number} */ event) => (event - start) / (end - start);
  drawRuler(start, end, along);
  const hasCursor = chosen.event >= start && chosen.event < end;
  return parts.map(({ kind, label, first, last, tone }, at) => el("div", kind,
    styled(el("span", "lane clip", el("b", "", kind), label), { depth: depths[lanes[at]] }),
    el("span", "track",
      styled(el("span", `span ${tone === "good" ? "" : tone}`), { from: along(first), to: along(last + 1) }),
      hasCursor && styled(el("span", "cursor"), { from: along(chosen.event + 0.5) }))));
}

export function startTimeline() {
  const lanes = lanesInOrder();
  const places = new Map(lanes.map((part, place) => [part, place]));
  const isLong = lanes.length > MAX_UNZOOMED;
  const list = new List(byId("timeline"), (shown) => drawLanes(shown, isLong && shown.length > 0), choosePart);
  list.setItems(lanes);
  follow(() => list.show(places.get(nearest(chosen.part, places) ?? -1) ?? -1));
}
