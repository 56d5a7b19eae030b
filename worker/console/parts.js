// The pieces that several pages share.

import { addressOf } from "./address.js";
import { html } from "./dom.js";
import { ALL, session } from "./session.js";
import { localTime } from "./words.js";

/** @import { Group, Target, Task } from "./shapes.js" */
/** @import { Child } from "./dom.js" */

/** @param {Target} target */
export function targetOf({ to, command, queue, endpoint }) {
  return to ?? command ?? queue ?? endpoint;
}

/**
 * The filter for just a group's tasks.
 * @param {Group} group
 */
export function filterOf({ state, kind, to, command, queue, reason = "none" }) {
  return { state, kind, to, command, queue, reason: state === "Running" ? undefined : reason };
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
 * @param {string | undefined} tenant
 * @param {string} id
 * @param {boolean} [isRow] The keys j and k move to it.
 */
export function taskLink(tenant, id, isRow = false) {
  return html("a", { class: "id", href: addressOf(tenant, "tasks", id), "data-row": isRow }, id);
}

/**
 * Says whose something is, wherever that is not clear from the top of the page.
 * @param {string | null | undefined} tenant
 */
export function tenantTag(tenant) {
  const isClear = !tenant || tenant === ALL || tenant === session.scope;
  return !isClear && html("span", { class: "tag", title: "Tenant" }, tenant);
}

/** @param {Child[]} children */
export function inline(...children) {
  return html("span", { class: "inline" }, ...children);
}

/** @param {Task} task */
export function statePill(task) {
  return pill(
    needsPerson(task) ? "Needs a person" : task.reason === "blocked" ? "Blocked" : task.state,
    task.state,
  );
}

/**
 * @param {string} tone A state's name, for its colour.
 * @param {Child[]} content
 */
export function note(tone, ...content) {
  return html("div", { class: `note ${tone.toLowerCase()}` }, ...content);
}

/** @param {[string, Child][]} rows Those without a value are left out. */
export function definitions(rows) {
  return html(
    "dl",
    {},
    ...rows.flatMap(([title, value]) => (value ? [html("dt", {}, title), html("dd", {}, value)] : [])),
  );
}

/**
 * Links to the first page and the next, as far as they exist.
 * @param {(cursor?: string) => string} pageAt
 * @param {unknown} cursor
 * @param {string | null | undefined} next
 */
export function pager(pageAt, cursor, next) {
  return (
    Boolean(cursor || next) &&
    html(
      "div",
      { class: "buttons pager" },
      Boolean(cursor) && html("a", { href: pageAt(), rel: "first" }, "First page"),
      next && html("a", { href: pageAt(next), rel: "next" }, "Next page"),
    )
  );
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
  return html("time", { datetime: moment, title: moment }, localTime(moment, precise));
}

/**
 * @param {Child} title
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
    html(
      "tr",
      {},
      ...row.map((cell, i) =>
        html("td", { class: classes[i], "data-heading": headings[i].replace("#", "") }, cell),
      ),
    ),
  );
  return html(
    "div",
    { class: "scroll" },
    html("table", {}, html("thead", {}, html("tr", {}, ...head)), html("tbody", {}, ...body)),
  );
}

/**
 * In their order, and without those that have no key.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => string | undefined} keyOf
 */
export function grouped(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined && !groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} valueOf
 */
export function sum(items, valueOf) {
  return items.reduce((total, item) => total + valueOf(item), 0);
}
