// The first page: slots, throughput, suppliers and open work.

import { addressOf, searchAddress } from "./address.js";
import { get } from "./api.js";
import { pauseButton } from "./change.js";
import { chart, totalOf } from "./chart.js";
import { fill, html } from "./dom.js";
import { live, statuses } from "./live.js";
import {
  card,
  filterOf,
  grouped,
  inline,
  nothing,
  pill,
  sum,
  table,
  targetOf,
  taskLink,
  tenantTag,
  time,
  unconfigured,
} from "./parts.js";
import { session } from "./session.js";
import { readEach } from "./tenants.js";
import { count, counted, explain } from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Group, Sequence, Status, Supplier } from "./shapes.js" */

/** With more slots than this they are too small for ids. */
const MOST_NAMED_SLOTS = 32;
const SEQUENCES_READ_MS = 10_000;
const MOST_SEQUENCES = 10;
const MOST_GROUPS = 100;
const UNKNOWN = "–";

/** @param {Group[]} groups */
const tasksIn = (groups) => sum(groups, (group) => group.count);

/**
 * @param {string} state
 * @param {Group[] | undefined} groups
 */
function countOpen(state, groups) {
  return groups ? count(tasksIn(groups.filter((group) => group.state === state))) : UNKNOWN;
}

/**
 * @param {string} title
 * @param {string} value
 * @param {string} href
 * @param {string} [tone]
 */
function figure(title, value, href, tone = "") {
  return html(
    "a",
    { class: `card figure ${tone}`, href },
    html("span", {}, title),
    html("strong", {}, value),
  );
}

function figures() {
  const { status, groups } = live;
  const recent = status ? live.rates.slice(-3) : [];
  const forPerson = sum(groups ?? [], (group) => group.needs_person);
  const inState = (/** @type {string} */ state) =>
    figure(state, countOpen(state, groups), searchAddress(session.scope, { state }));
  return [
    session.admin &&
      figure(
        "Tasks a second",
        recent.length > 0 ? count(sum(recent, totalOf) / recent.length) : UNKNOWN,
        "#/tasks",
      ),
    inState("Running"),
    inState("Queued"),
    inState("Unknown"),
    figure(
      "Need a person",
      groups ? count(forPerson) : UNKNOWN,
      "#/reconcile",
      forPerson > 0 ? "unknown urgent" : "",
    ),
  ];
}

/** @param {Status} status */
function slots(status) {
  const named = status.max_active <= MOST_NAMED_SLOTS;
  const cells = Array.from({ length: status.max_active }, (_, i) => {
    const { id, tenant, pid } = status.slots[i] ?? {};
    if (!id) return html("span", { class: i < status.active ? "busy" : undefined });
    const title = `${id} of ${tenant}, on worker ${pid}`;
    return html("a", { class: "busy", href: addressOf(tenant, "tasks", id), title }, named && id);
  });
  return html("div", { class: named ? "slots" : "slots many" }, ...cells);
}

/** @param {Status[]} daemons */
function slotsCard(daemons) {
  const inUse = `${sum(daemons, ({ active }) => active)} of ${sum(daemons, ({ max_active }) => max_active)} in use`;
  const where =
    daemons.length > 1 ? counted(daemons.length, "daemon") : counted(daemons[0].workers.length, "worker");
  return card(
    `Slots: ${inUse}, on ${where}`,
    ...daemons.flatMap((status) => [
      daemons.length > 1 && html("p", { class: "muted" }, status.daemon),
      slots(status),
    ]),
  );
}

/**
 * Each daemon judges a supplier by its own calls. The worst that any has found counts.
 * @param {Status[]} daemons
 */
function suppliersOf(daemons) {
  /** @type {Map<string, Supplier>} */
  const byName = new Map();
  const paused = new Set(live.status?.suppliers.flatMap(({ name, paused }) => (paused ? name : [])));
  for (const supplier of daemons.flatMap((status) => status.suppliers)) {
    const other = byName.get(supplier.name);
    byName.set(supplier.name, {
      ...supplier,
      active: supplier.active + (other?.active ?? 0),
      max_concurrent: supplier.max_concurrent + (other?.max_concurrent ?? 0),
      down: supplier.down || Boolean(other?.down),
      was_down: supplier.was_down || other?.was_down,
      paused: paused.has(supplier.name),
    });
  }
  return [...byName.values()];
}

/** @param {Supplier} supplier */
function health({ paused, down, was_down, active, max_concurrent }) {
  const isWell = !paused && !down && !was_down;
  return inline(
    paused && pill("Paused", "Cancelled"),
    down && pill("Down", "Failed"),
    was_down && !down && pill("Was down; not called since", "Queued"),
    isWell && (active >= max_concurrent ? pill("Busy", "Running") : pill("Up", "Succeeded")),
  );
}

/**
 * Each one that the settings have, and each that they lack but that has open tasks.
 * @template {{name: string, active: number, paused: boolean}} T
 * @param {"supplier" | "command"} sort
 * @param {T[]} configured
 * @param {(target: T) => Child} healthOf
 */
function targetsCard(sort, configured, healthOf) {
  const [word, title] = sort === "supplier" ? /** @type {const} */ (["to", "Supplier"]) : [sort, "Command"];
  const open = grouped(live.groups ?? [], (group) => group[word]);
  const names = new Set([...configured.map(({ name }) => name), ...open.keys()]);
  const byName = new Map(configured.map((target) => [target.name, target]));
  const rows = [...names].map((name) => {
    const target = byName.get(name);
    const groups = live.groups && (open.get(name) ?? []);
    return [
      html("a", { href: searchAddress(session.scope, { [word]: name }) }, name),
      target ? healthOf(target) : pill("Not configured", "Failed"),
      count(target?.active ?? 0),
      countOpen("Queued", groups),
      countOpen("Unknown", groups),
      session.admin && target && pauseButton(sort, target),
    ];
  });
  return (
    rows.length > 0 && card(`${title}s`, table([title, "Health", "#Slots", "#Queued", "#Unknown", ""], rows))
  );
}

/** @param {Group[] | undefined} groups */
function openWork(groups) {
  if (!groups) return nothing("They are not known just now.");
  if (groups.length === 0) return nothing("No task is open.");
  const ranked = [...groups].sort((a, b) => b.needs_person - a.needs_person || b.count - a.count);
  const rest = ranked.slice(MOST_GROUPS);
  const shown = new Set(ranked.slice(0, MOST_GROUPS));
  // In the daemon's order, so that rows keep their places.
  const rows = groups
    .filter((group) => shown.has(group))
    .map((group) => [
      inline(
        html("a", { href: searchAddress(group.tenant, filterOf(group)) }, targetOf(group) ?? group.kind),
        tenantTag(group.tenant),
      ),
      inline(pill(group.state), unconfigured(group)),
      group.reason && html("code", { title: explain(group.reason) }, group.reason),
      count(group.count),
    ]);
  return html(
    "div",
    {},
    table(["For", "State", "Reason", "#Tasks"], rows),
    rest.length > 0 &&
      nothing(`And ${counted(tasksIn(rest), "task")} in ${counted(rest.length, "other group")}.`),
  );
}

/** @param {string} tenant */
async function readSequences(tenant) {
  /** @type {{sequences: Sequence[]}} */
  const { sequences } = await get("sequences", { tenant });
  return sequences.map((sequence) => ({ tenant, ...sequence }));
}

/** @param {Group[]} blocked */
async function sequencesCard(blocked) {
  const tenants = new Set(blocked.flatMap(({ tenant }) => tenant ?? []));
  const rows = (await readEach([...tenants], readSequences))
    .flat()
    .sort((a, b) => a.since.localeCompare(b.since))
    .slice(0, MOST_SEQUENCES)
    .map(({ tenant, name, first, state, blocked, since }) => [
      inline(name, tenantTag(tenant)),
      inline(taskLink(tenant, first), pill(state)),
      count(blocked),
      time(since),
    ]);
  return (
    rows.length > 0 &&
    card("Sequences that have waited longest", table(["Sequence", "Waits for", "#Held back", "Since"], rows))
  );
}

/** @type {import("./main.js").Page} */
export function overviewPage(root) {
  const [top, middle, bottom, sequences] = ["figures", "columns wide-first", "columns", "stack"].map((name) =>
    html("div", { class: name }),
  );
  let sequencesReadAt = -Infinity;

  root.append(html("h1", { class: "unseen" }, "Overview"), top, middle, bottom, sequences);
  return () => {
    const { status, groups } = live;
    fill(top, ...figures());
    fill(
      middle,
      session.admin && card("Outcomes a second, of all tenants", chart(live.rates)),
      status ? slotsCard(statuses()) : card("Slots and suppliers", nothing("They are not known just now.")),
    );
    fill(
      bottom,
      card("Open tasks", openWork(groups)),
      status &&
        html(
          "div",
          { class: "stack" },
          targetsCard("supplier", suppliersOf(statuses()), health),
          targetsCard("command", status.commands, ({ paused }) => paused && pill("Paused", "Cancelled")),
        ),
    );
    const blocked = groups?.filter(({ reason }) => reason === "blocked") ?? [];
    if (blocked.length === 0) fill(sequences);
    else if (performance.now() - sequencesReadAt > SEQUENCES_READ_MS) {
      sequencesReadAt = performance.now();
      sequencesCard(blocked).then(
        (content) => fill(sequences, content),
        () => fill(sequences, card("Sequences", nothing("They are not known just now."))),
      );
    }
  };
}
