// The reconciliation queue: Unknown tasks by target and reason, with what can be done about them.

import { searchAddress } from "./address.js";
import { bulkButtons } from "./bulk.js";
import { fill, html } from "./dom.js";
import { live } from "./live.js";
import { filterOf, grouped, nothing, pill, sum, targetOf, tenantTag, unconfigured } from "./parts.js";
import { session } from "./session.js";
import { count, counted, explain } from "./words.js";

/** @import { Group } from "./shapes.js" */

const MOST_LANES = 100;

const STEPS = [
  ["Ask again", "Always safe. Orders that the supplier has are confirmed and leave this page."],
  ["Resend or abandon the rest", "taskwell refuses wherever that could order twice or be proved wrong."],
  ["Force only on the supplier's word", "It is offered after a refusal, and recorded with your note."],
];

/** @param {Group} group */
function reasonRow(group) {
  const { tenant = "", reason } = group;
  const waiting = group.count - group.needs_person;
  return html(
    "div",
    { class: "reason", "data-reason": reason },
    html(
      "a",
      { class: "tally", href: searchAddress(tenant, filterOf(group)), title: "List them" },
      count(group.count),
    ),
    html(
      "div",
      {},
      html("p", {}, html("code", {}, reason ?? "no reason"), " ", explain(reason)),
      html(
        "p",
        { class: "muted" },
        waiting > 0
          ? `${count(group.needs_person)} for a person; taskwell will come back to ${count(waiting)} by itself`
          : "Waiting for a person",
      ),
    ),
    bulkButtons(tenant, filterOf(group), (action) => action.verb === "resolve"),
  );
}

/** @param {Group[]} groups All of one tenant, and one supplier, command or queue. */
function laneCard(groups) {
  const [{ tenant = "", kind, to, command, queue }] = groups;
  const supplier = live.status?.suppliers.find(({ name }) => name === to);
  const tasks = sum(groups, (group) => group.count);
  const asksAll = groups.length > 1 && supplier?.can_query;
  return html(
    "section",
    { class: "card" },
    html(
      "header",
      {},
      html("h2", {}, to ?? (command ? `Command ${command}` : queue ? `Queue ${queue}` : kind)),
      tenantTag(tenant),
      unconfigured(groups[0]),
      supplier?.down && pill("Down", "Failed"),
      supplier?.paused && pill("Paused", "Cancelled"),
      html("span", { class: "muted grow" }, `${counted(tasks, to ? "order" : "run")} in doubt`),
      asksAll && html("span", { class: "muted" }, "All of them:"),
      asksAll && bulkButtons(tenant, { state: "Unknown", to }, (action) => action.name === "query"),
    ),
    ...groups.map(reasonRow),
  );
}

/** @param {Group[]} groups */
function laneCards(groups) {
  // In the daemon's order, by name, and not by count: buttons must not change places under the pointer.
  const inDoubt = groups.filter(({ state }) => state === "Unknown");
  const lanes = [...grouped(inDoubt, (group) => `${group.tenant}/${group.kind}/${targetOf(group)}`).values()];
  const rest = sum(lanes.slice(MOST_LANES).flat(), (group) => group.count);
  const all = searchAddress(session.scope, { state: "Unknown" });

  if (lanes.length === 0) return [html("p", { class: "card nothing clear" }, "Nothing is in doubt.")];
  return [
    ...lanes.slice(0, MOST_LANES).map(laneCard),
    rest > 0 && html("a", { href: all }, `And ${count(rest)} more in doubt. List all`),
  ];
}

/** @type {import("./main.js").Page} */
export function reconcilePage(root) {
  const lanes = html("div", { class: "stack" });
  root.append(
    html("h1", {}, "Reconcile"),
    html("p", { class: "muted" }, "These tasks may or may not have taken effect. taskwell does not guess."),
    html(
      "ol",
      { class: "steps" },
      ...STEPS.map(([title, text]) => html("li", {}, html("strong", {}, title), text)),
    ),
    lanes,
  );
  return () =>
    fill(
      lanes,
      ...(live.groups ? laneCards(live.groups) : [nothing("The open tasks are not known just now.")]),
    );
}
