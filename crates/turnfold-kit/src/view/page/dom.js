// Building elements. A string only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function el(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  fill(element, children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function inputById(id) {
  return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {string} className @param {() => void} action @param {...Child} children */
export function button(className, action, ...children) {
  const element = el("button", className, ...children);
  element.addEventListener("click", (click) => {
    click.stopPropagation();
    action();
  });
  return element;
}

/** Hands numbers to the style sheet. @param {HTMLElement} element @param {Record<string, number>} numbers */
export function styled(element, numbers) {
  for (const [name, value] of Object.entries(numbers)) element.style.setProperty(`--${name}`, `${value}`);
  return element;
}

/** @param {string[]} texts */
export function tags(texts) {
  return el("span", "tags", ...texts.map((text) => el("span", "", text)));
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
