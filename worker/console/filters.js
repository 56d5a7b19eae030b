// The form above the list of tasks.

import { go, searchAddress } from "./address.js";
import { field } from "./dialog.js";
import { html } from "./dom.js";

/** @import { Query } from "./shapes.js" */

export const NEEDS_PERSON = "Needs a person";
const STATES = ["Queued", "Running", "Unknown", NEEDS_PERSON, "Succeeded", "Failed", "Cancelled"];
const KINDS = ["deliver", "command", "job", "event", "webhook", "replay", "echo", "fail", "wait"];
const RARER = Object.entries({
  command: "Command",
  queue: "Queue",
  endpoint: "Endpoint",
  account: "Account",
  after: "Waits for the task",
  parent: "Made from the task",
});

/** @param {HTMLFormElement} form */
export function typedFilter(form) {
  const data = new FormData(form);
  return Object.fromEntries(
    [...data.keys()].map((name) => [name, data.getAll(name).map((value) => `${value}`.trim())]),
  );
}

/**
 * @param {string} tenant
 * @param {Query} filter
 */
export function filterForm(tenant, filter) {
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
        ...choices.map((value) =>
          html("option", { selected: `${filter[name]}`.toLowerCase() === value.toLowerCase() }, value),
        ),
      ),
    );
  /** @type {(title: string, name: string, placeholder?: string) => HTMLElement} */
  const text = (title, name, placeholder) =>
    field(title, { name, value: filter[name]?.toString(), placeholder });
  const labels = [filter.label ?? [], ""].flat();

  const form = html(
    "form",
    { class: "card" },
    html(
      "div",
      { class: "filters" },
      choice("State", "state", STATES),
      choice("Kind", "kind", KINDS),
      text("Supplier", "to"),
      text("Order id", "order_id"),
      text("Reason", "reason"),
      ...labels.map((value) => field("Label", { name: "label", value, placeholder: "key: value" })),
      text("Created since", "since", "2d, or a date"),
      text("Finished since", "finished_since", "1h, or a date"),
      html("button", { class: "primary" }, "Search"),
    ),
    html(
      "details",
      { open: RARER.some(([name]) => filter[name]) },
      html("summary", {}, "More filters"),
      html("div", { class: "filters" }, ...RARER.map(([name, title]) => text(title, name))),
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    go(searchAddress(tenant, typedFilter(form)));
  });
  return form;
}
