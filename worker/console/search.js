// The list of tasks, with its filters. The address holds them, so a search can be shared.

import { Refusal, listTasks } from "./api.js";
import { actionButtons } from "./decide.js";
import { fill, html } from "./dom.js";
import { needsPerson, nothing, pill, searchAddress, table, taskAddress, time } from "./parts.js";
import { localTime, sentence } from "./words.js";

/** @import { Query, Task } from "./api.js" */

const NEEDS_PERSON = "Needs a person";
const STATES = ["Queued", "Running", "Unknown", NEEDS_PERSON, "Succeeded", "Failed", "Cancelled"];
const KINDS = ["deliver", "command", "echo", "fail", "wait"];
const DETAIL_MAX_LENGTH = 200;

/** @param {Query} filter */
function filterForm(filter) {
  /** @type {(title: string, name: string, choices: string[]) => HTMLElement} */
  const choice = (title, name, choices) =>
    html(
      "label",
      {},
      title,
      html(
        "select",
        { name },
        html("option", { value: "" }, "Any"),
        ...choices.map((value) => html("option", { selected: filter[name] === value }, value)),
      ),
    );
  /** @type {(title: string, name: string, placeholder?: string) => HTMLElement} */
  const field = (title, name, placeholder) =>
    html("label", {}, title, html("input", { name, value: filter[name], placeholder, spellcheck: "false" }));
  const since = Date.parse(filter.since ?? "")
    ? localTime(filter.since ?? "").slice(0, "2027-01-31 09:00".length)
    : undefined;

  const form = html(
    "form",
    { class: "card filters" },
    choice("State", "state", STATES),
    choice("Kind", "kind", KINDS),
    field("Supplier", "to"),
    field("Order id", "order_id"),
    field("Reason", "reason"),
    field("Label", "label", "key:value"),
    html("label", {}, "Since", html("input", { name: "since", type: "datetime-local", value: since })),
    html("button", { class: "primary" }, "Search"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = Object.fromEntries(
      [...new FormData(form)].map(([name, value]) => [name, `${value}`.trim()]),
    );
    const address = searchAddress({ ...typed, since: typed.since && new Date(typed.since).toISOString() });
    if (address === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
    else location.hash = address;
  });
  return form;
}

/** @param {Task} task */
function row(task) {
  const detail = task.result ?? task.error?.message ?? task.delivery?.reason ?? task.text ?? "";
  return [
    html("a", { class: "id", href: taskAddress(task.id), "data-row": true }, task.id),
    pill(needsPerson(task) ? NEEDS_PERSON : task.state, task.state),
    task.kind ?? "echo",
    task.to ?? task.command,
    html("span", { class: "clip muted" }, detail.slice(0, DETAIL_MAX_LENGTH)),
    time(task.created_at),
  ];
}

/**
 * It is read once and then after each action, so that rows stay where they are while somebody reads them.
 * @type {import("./main.js").Page}
 */
export function searchPage(root, argument) {
  /** @type {Query} */
  const asked = Object.fromEntries(new URLSearchParams(argument));
  const filter = asked.state === NEEDS_PERSON ? { ...asked, state: "Unknown", needs_person: "true" } : asked;
  const { state } = filter;
  const results = html("section", { class: "card", id: "results" }, nothing("Searching…"));
  /** @type {Task[]} */
  let tasks = [];

  /** @param {string} [cursor] */
  async function load(cursor) {
    try {
      const { tasks: found, next } = await listTasks({ ...filter, cursor });
      const more =
        next &&
        html(
          "button",
          { class: "more", "data-key": "more", "data-next": next, click: () => load(next) },
          "Show older tasks",
        );
      tasks = cursor ? [...tasks, ...found.filter(({ id }) => !tasks.some((task) => task.id === id))] : found;
      if (tasks.length === 0) return fill(results, nothing("No task matches."));
      fill(
        results,
        state &&
          state !== "Succeeded" &&
          html(
            "header",
            {},
            html("span", { class: "muted grow" }, "For every task that matches:"),
            actionButtons({ state, kind: filter.kind }, { filter }),
          ),
        table(["Task", "State", "Kind", "For", "Detail", "Created"], tasks.map(row)),
        more,
      );
    } catch (error) {
      fill(
        results,
        html("p", { class: "nothing bad", role: "alert" }, sentence(Refusal.from(error).message)),
      );
    }
  }

  root.append(html("h1", {}, "Tasks"), filterForm(asked), results);
  root.addEventListener("decided", () => load());
  load();
  return () => {};
}
