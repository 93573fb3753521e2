// A list box of any length, of which only the rows in view exist.
import { el, fill } from "./dom.js";

const ROW_HEIGHT = 24;
/** Browsers limit the height of an element, so a longer list scrolls in proportion. */
const MAX_HEIGHT = 8e6;

export class List {
  /** @type {number[]} */
  items = [];
  /** The place among the items of the chosen one, or -1. */
  current = -1;

  /**
   * @param {HTMLElement} box
   * @param {(items: number[]) => HTMLElement[]} draw makes the rows in view
   * @param {(item: number) => void} pick
   */
  constructor(box, draw, pick) {
    this.box = box;
    this.draw = draw;
    this.pick = pick;
    this.sheet = box.appendChild(el("div", ""));
    Object.assign(box, { className: "list", role: "listbox", tabIndex: 0 });
    box.addEventListener("scroll", () => this.render());
    box.addEventListener("keydown", (key) => this.press(key));
    box.addEventListener("click", ({ target }) => {
      const row = /** @type {Element} */ (target).closest("[role=option]");
      if (row) this.moveTo(Number(row.ariaPosInSet) - 1);
    });
    new ResizeObserver(() => this.render()).observe(box);
  }

  /** @param {number[]} items */
  setItems(items) {
    this.items = items;
    this.sheet.style.height = `${Math.min(items.length * ROW_HEIGHT, MAX_HEIGHT)}px`;
    this.box.scrollTop = 0;
  }

  /** Marks a row as the chosen one, and brings it into view. @param {number} place */
  show(place) {
    this.current = place;
    const [view, scale] = [this.box.clientHeight, this.scale()];
    const top = place * ROW_HEIGHT - this.box.scrollTop * scale;
    if (place >= 0 && (top < 0 || top > view - ROW_HEIGHT)) {
      const isNear = top >= -ROW_HEIGHT && top <= view;
      const wanted = !isNear ? view / 2 : top < 0 ? 0 : view - ROW_HEIGHT;
      this.box.scrollTop = (place * ROW_HEIGHT - wanted) / scale;
    }
    this.render();
  }

  /** @param {number} place */
  moveTo(place) {
    const item = this.items[Math.max(0, Math.min(place, this.items.length - 1))];
    if (item !== undefined) this.pick(item);
  }

  /** @param {KeyboardEvent} key */
  press(key) {
    const page = Math.floor(this.box.clientHeight / ROW_HEIGHT);
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    if (!Object.hasOwn(steps, key.key)) return;
    key.preventDefault();
    this.moveTo(this.current + steps[/** @type {keyof typeof steps} */ (key.key)]);
  }

  /** How many pixels of rows pass for each pixel that is scrolled. */
  scale() {
    const view = this.box.clientHeight;
    return Math.max(1, (this.items.length * ROW_HEIGHT - view) / (MAX_HEIGHT - view));
  }

  render() {
    const { box, items } = this;
    const offset = box.scrollTop * this.scale();
    const first = Math.max(0, Math.floor(offset / ROW_HEIGHT));
    const rows = this.draw(items.slice(first, Math.ceil((offset + box.clientHeight) / ROW_HEIGHT)));
    box.removeAttribute("aria-activedescendant");
    rows.forEach((row, at) => {
      const place = first + at;
      const ariaSelected = `${place === this.current}`;
      Object.assign(row, { role: "option", ariaSelected, ariaPosInSet: place + 1, ariaSetSize: items.length });
      row.id = `${box.id}-${items[place]}`;
      row.style.top = `${box.scrollTop + place * ROW_HEIGHT - offset}px`;
      if (place === this.current) box.setAttribute("aria-activedescendant", row.id);
    });
    fill(this.sheet, rows);
  }
}
