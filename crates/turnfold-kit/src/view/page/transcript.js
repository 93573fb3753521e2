// The rows of the transcript or the session. They are built a sheaf at a time, as they near the view.
import { longText } from "./code.js";
import { data, nearest } from "./data.js";
import { el, fill, styled, tags } from "./dom.js";
import { choosePart, chosen, follow } from "./selection.js";

const SHEAF = 40;
const GUESSED_ROW_HEIGHT = 36;
const MAX_ROW_DEPTH = 8;

/**
 * Fills `box` with an element for each item. Returns a function that gives the element of any one.
 * @template Item
 * @param {HTMLElement} box @param {Item[]} items @param {(item: Item) => HTMLElement} draw
 */
export function fillLazily(box, items, draw) {
  /** @type {HTMLElement[]} */
  const sheaves = [];
  /** @param {number} at */
  const build = (at) => {
    const sheaf = sheaves[at];
    if (!sheaf.firstChild) {
      fill(sheaf, items.slice(at * SHEAF, (at + 1) * SHEAF).map(draw));
      sheaf.style.height = "";
    }
    return sheaf;
  };
  const watcher = new IntersectionObserver((entries) => {
    for (const { isIntersecting, target } of entries) {
      if (isIntersecting) build(sheaves.indexOf(/** @type {HTMLElement} */ (target)));
    }
  }, { root: box, rootMargin: "600px" });
  for (let first = 0; first < items.length; first += SHEAF) {
    const sheaf = box.appendChild(el("div", ""));
    sheaf.style.height = `${Math.min(SHEAF, items.length - first) * GUESSED_ROW_HEIGHT}px`;
    sheaves.push(sheaf);
    watcher.observe(sheaf);
  }
  return (/** @type {number} */ index) => {
    // The neighbours too, or they would move the element once it is in view.
    const at = Math.floor(index / SHEAF);
    for (const near of [at - 1, at + 1]) if (sheaves[near]) build(near);
    return build(at).children[index % SHEAF];
  };
}

/** @param {import("./data.js").Row} row */
function drawRow({ kind, tone, depth, title, tags: facts, body, part }) {
  const element = el("div", `row is-${kind} ${tone}`,
    title && el("span", kind === "ending" ? "title pill" : "title", title),
    tags(facts),
    body && longText("body", body));
  element.classList.toggle("nested", depth > 0);
  if (part !== null) {
    element.dataset.part = `${part}`;
    element.addEventListener("click", () => getSelection()?.isCollapsed && choosePart(part));
  }
  return styled(element, { depth: Math.min(depth, MAX_ROW_DEPTH) });
}

/** Scrolls `box` alone, and only if no part of `row` shows. @param {HTMLElement} box @param {Element} row */
function reveal(box, row) {
  const [view, { top, bottom }] = [box.getBoundingClientRect(), row.getBoundingClientRect()];
  const margin = GUESSED_ROW_HEIGHT / 2;
  if (bottom < view.top + margin || top > view.bottom - margin) box.scrollTop += top - view.top - view.height / 3;
}

/**
 * Shows the rows, and keeps those of the chosen part lit. Returns the parts that have a row.
 * @param {HTMLElement} box @param {import("./data.js").Row[]} rows
 */
export function startRows(box, rows) {
  const elementOf = fillLazily(box, rows, drawRow);
  const rowsOf = Map.groupBy(rows.keys(), (index) => rows[index].part);
  follow(() => {
    for (const lit of box.querySelectorAll(".chosen")) lit.classList.remove("chosen");
    const part = nearest(chosen.part, rowsOf);
    const own = part === null ? undefined : rowsOf.get(part);
    if (part === null || !own) return;
    const [first, last] = [own[0], own[own.length - 1]].map(elementOf);
    for (const row of [first, last]) row.classList.add("chosen");
    reveal(box, chosen.event === data.parts[part].first ? first : last);
  });
  return rowsOf;
}
