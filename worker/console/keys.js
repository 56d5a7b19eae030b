// Keyboard shortcuts: digits for the pages, / to find a task, j and k to move through a list.

import { byId } from "./dom.js";

/** @param {number} step */
function moveInList(step) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-row]")]);
  rows[rows.findIndex((row) => row === document.activeElement) + step]?.focus();
}

/** @type {Map<string, () => void>} */
const SHORTCUTS = new Map([
  ["/", () => byId("find-id", HTMLInputElement).focus()],
  ["j", () => moveInList(1)],
  ["k", () => moveInList(-1)],
]);
document
  .querySelectorAll("nav a")
  .forEach((tab, i) => SHORTCUTS.set(`${i + 1}`, () => tab instanceof HTMLElement && tab.click()));

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const shortcut = SHORTCUTS.get(event.key);
  const busy = document.querySelector("input:focus, select:focus, dialog[open]");
  if (!shortcut || busy || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  shortcut();
}
