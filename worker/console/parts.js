// The pieces that several pages share.

import { queryString } from "./api.js";
import { html } from "./dom.js";
import { localTime } from "./words.js";

/** @import { Group, Query, Task } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @param {string} id */
export function taskAddress(id) {
  return `#/tasks/${encodeURIComponent(id)}`;
}

/** @param {Query} filter */
export function searchAddress(filter) {
  return `#/tasks${queryString(filter)}`;
}

/**
 * The narrowest filter that has all of a group's tasks.
 * @param {Group} group
 */
export function filterOf({ state, kind, to, reason }) {
  return { state, kind, to, reason };
}

/** @param {Task} task */
export function needsPerson(task) {
  return task.state === "Unknown" && !task.next_run_at;
}

/** @param {Task} task */
export function attemptsOf(task) {
  return task.delivery?.attempts ?? task.attempts ?? [];
}

/**
 * A mark for a group whose tenant, supplier, command or permission the settings lack.
 * @param {Group} group
 */
export function unconfigured(group) {
  const title = "This daemon's settings do not allow these tasks. They wait for a daemon whose settings do.";
  return group.configured === false && html("span", { class: "pill failed", title }, "Not configured");
}

/**
 * @param {string} text
 * @param {string} [tone] A state's name, for its colour.
 */
export function pill(text, tone = text) {
  return html("span", { class: `pill ${tone.toLowerCase()}` }, text);
}

/**
 * @param {string} moment
 * @param {boolean} [precise]
 */
export function time(moment, precise = false) {
  return html(
    "time",
    { datetime: moment, title: moment },
    localTime(moment).slice(0, precise ? undefined : -4),
  );
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function card(title, ...content) {
  return html("section", { class: "card" }, html("h2", {}, title), ...content);
}

/** @param {string} text */
export function nothing(text) {
  return html("p", { class: "nothing" }, text);
}

/**
 * @param {string[]} headings One that starts with `#` is over numbers.
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const classes = headings.map((heading) => (heading.startsWith("#") ? "number" : undefined));
  const head = headings.map((heading, i) =>
    html("th", { scope: "col", class: classes[i] }, heading.replace("#", "")),
  );
  const body = rows.map((row) =>
    html("tr", {}, ...row.map((cell, i) => html("td", { class: classes[i] }, cell))),
  );
  return html(
    "div",
    { class: "scroll" },
    html("table", {}, html("thead", {}, html("tr", {}, ...head)), html("tbody", {}, ...body)),
  );
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} valueOf
 */
export function sum(items, valueOf) {
  return items.reduce((total, item) => total + valueOf(item), 0);
}
