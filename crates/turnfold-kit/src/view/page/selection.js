// The chosen event, which every pane follows.
import { data } from "./data.js";

/** `part` is what the event fed, or the part through which it was chosen. */
export const chosen = { event: 0, part: /** @type {number | undefined} */ (undefined) };

/** @type {(() => void)[]} */
const followers = [];

/** @param {() => void} follower */
export function follow(follower) {
  followers.push(follower);
}

/** @param {number} event */
export function choose(event, part = data.events[event]?.part) {
  if (!data.events[event]) return;
  Object.assign(chosen, { event, part });
  for (const follower of followers) follower();
}

/** @param {number} part */
export function choosePart(part) {
  choose(data.parts[part].first, part);
}
