// The header, the tabs and the keys, and the start of every pane.
import { data, marksOf, toneOf } from "./data.js";
import { startDetails } from "./details.js";
import { button, byId, counted, el, fill, tags } from "./dom.js";
import { startEvents, stepEvent } from "./events.js";
import { startFindings, stepFinding } from "./findings.js";
import { choose, chosen } from "./selection.js";
import { startTimeline } from "./timeline.js";
import { startRows } from "./transcript.js";

const TABS = ["transcript", "session", "findings"];

/** @param {string} shown */
function showTab(shown) {
  for (const name of TABS) {
    byId(name).hidden = name !== shown;
    Object.assign(byId(`${name}-tab`), { ariaSelected: `${name === shown}`, tabIndex: name === shown ? 0 : -1 });
  }
}

/** Shows a tab with the chosen part in view. @param {string} name */
function openTab(name) {
  showTab(name);
  byId(`${name}-tab`).focus();
  choose(chosen.event, chosen.part);
}

function startTabs() {
  TABS.forEach((name, at) => {
    byId(`${name}-tab`).addEventListener("click", () => openTab(name));
    byId(`${name}-tab`).addEventListener("keydown", ({ key }) => {
      if (key === "ArrowRight") openTab(TABS[(at + 1) % TABS.length]);
      if (key === "ArrowLeft") openTab(TABS[(at + TABS.length - 1) % TABS.length]);
    });
  });
  if (data.marks.length > 0) byId("findings-tab").append(el("span", "pill", data.marks.length.toLocaleString("en")));
  showTab("transcript");
}

function drawHeader() {
  document.title = `${data.name} · turnfold`;
  byId("name").textContent = data.name;
  const turns = data.transcript.filter((row) => row.kind === "ending").length;
  const facts = [data.format ?? "", counted(turns, "turn"), `session ${data.session[0].tags[0]}`];
  fill(byId("facts"), [tags(facts.filter(Boolean))]);
  const errors = data.marks.filter((mark) => toneOf(mark) === "bad").length;
  const warnings = data.marks.length - errors;
  fill(byId("verdict"), [
    errors > 0 && button("pill bad", () => openTab("findings"), counted(errors, "error")),
    warnings > 0 && button("pill wary", () => openTab("findings"), counted(warnings, "warning")),
    data.marks.length === 0 && el("span", "pill good", "no findings"),
  ]);
}

function drawAlerts() {
  const { parked, problem } = data;
  if (problem) byId("alerts").append(el("p", "alert", el("b", "", "The input was not read to its end. "), problem));
  if (parked === null) return;
  const rule = marksOf.get(parked)?.find((mark) => mark.effect === "parked")?.rule;
  const later = data.events.slice(parked).filter((event) => event.step === "discarded").length;
  const place = el("b", "", `Parked at seq ${data.events[parked].seq} by ${rule}. `);
  const loss = later > 0 && `The fold lacks the ${counted(later, "event")} after it.`;
  byId("alerts").append(button("alert", () => choose(parked), place, loss));
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

const SHORTCUTS = new Map([
  ["j", () => stepEvent(1)],
  ["k", () => stepEvent(-1)],
  ["n", () => stepFinding(1)],
  ["p", () => stepFinding(-1)],
  ["/", () => byId("search").focus()],
  ["t", switchTheme],
  ["?", () => void byId("keys").togglePopover()],
]);
TABS.forEach((name, at) => SHORTCUTS.set(`${at + 1}`, () => openTab(name)));

document.addEventListener("keydown", (key) => {
  const isTyping = /** @type {Element} */ (key.target).matches("#search, select");
  const action = SHORTCUTS.get(key.key);
  if (!action || isTyping || key.ctrlKey || key.metaKey || key.altKey) return;
  key.preventDefault();
  action();
});
byId("theme").addEventListener("click", switchTheme);

drawHeader();
drawAlerts();
startTabs();
startEvents();
startTimeline();
startFindings();
const transcriptParts = startRows(byId("transcript"), data.transcript);
const sessionParts = startRows(byId("session"), data.session);
if (data.transcript.length === 0) byId("transcript").append(el("p", "empty", "The fold is empty."));
startDetails((part) => transcriptParts.has(part) || sessionParts.has(part));
choose(data.parked ?? data.marks.find((mark) => toneOf(mark) === "bad")?.event ?? 0);
byId("events").focus({ preventScroll: true });
