// The reconciliation queue: Unknown tasks by supplier and reason, with what can be done about them.

import { actionButtons } from "./decide.js";
import { fill, html } from "./dom.js";
import { live } from "./live.js";
import { filterOf, pill, searchAddress, sum, unconfigured } from "./parts.js";
import { count, counted, explain } from "./words.js";

/** @import { Group, Task } from "./api.js" */

const STEPS = [
  ["Ask again", "Always safe. Orders that the supplier has are confirmed and leave this page."],
  ["Resend or abandon the rest", "taskwell refuses wherever that could order twice or be proved wrong."],
  ["Force only on the supplier's word", "It is offered after a refusal, and recorded with your note."],
];

/** @param {Group} group */
function reasonRow(group) {
  const waiting = group.count - group.needs_person;
  // The API has no filter for a command's name, or for having no reason.
  const keep = (/** @type {Task} */ task) =>
    task.command === group.command && (!task.delivery || task.delivery.reason === group.reason);
  const target = { filter: filterOf(group), keep, command: group.command };
  return html(
    "div",
    { class: "reason", "data-reason": group.reason },
    html(
      "a",
      { class: "tally", href: searchAddress(filterOf(group)), title: "List them" },
      count(group.count),
    ),
    html(
      "div",
      {},
      html("p", {}, html("code", {}, group.reason ?? "no reason"), " ", explain(group.reason)),
      html(
        "p",
        { class: "muted" },
        waiting > 0
          ? `${count(group.needs_person)} for a person; taskwell will come back to ${count(waiting)} by itself`
          : "Waiting for a person",
      ),
    ),
    actionButtons(group, target, (action) => action.verb === "resolve"),
  );
}

/** @param {Group[]} groups All of one supplier or command. */
function laneCard(groups) {
  const [{ kind, to, command }] = groups;
  const supplier = live.status?.suppliers?.find(({ name }) => name === to);
  const all = { filter: { state: "Unknown", to } };
  return html(
    "section",
    { class: "card" },
    html(
      "header",
      {},
      html("h2", {}, to ?? `Command ${command}`),
      unconfigured(groups[0]),
      supplier?.down && pill("Down", "Failed"),
      supplier?.paused && pill("Paused", "Cancelled"),
      html(
        "span",
        { class: "muted grow" },
        `${counted(
          sum(groups, (group) => group.count),
          to ? "order" : "run",
        )} in doubt`,
      ),
      groups.length > 1 && to && html("span", { class: "muted" }, "All of them:"),
      groups.length > 1 &&
        actionButtons({ state: "Unknown", kind }, all, (action) => action.name === "query"),
    ),
    ...groups.map(reasonRow),
  );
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

  return () => {
    if (!live.groups) return;
    /** @type {Map<string, Group[]>} */
    const byLane = new Map();
    const laneOf = (/** @type {Group} */ group) => `${group.kind}/${group.to ?? group.command}`;
    // By name, not by count: buttons must not change places under the pointer.
    const unknown = live.groups
      .filter((group) => group.state === "Unknown")
      .sort((a, b) => `${laneOf(a)} ${a.reason}`.localeCompare(`${laneOf(b)} ${b.reason}`));
    for (const group of unknown) byLane.set(laneOf(group), [...(byLane.get(laneOf(group)) ?? []), group]);
    fill(
      lanes,
      ...[...byLane.values()].map(laneCard),
      unknown.length === 0 && html("p", { class: "card nothing clear" }, "Nothing is in doubt."),
    );
  };
}
