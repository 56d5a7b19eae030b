// The first page: slots, throughput, suppliers and open work.

import { chart, totalOf } from "./chart.js";
import { fill, html } from "./dom.js";
import { live } from "./live.js";
import {
  card,
  filterOf,
  nothing,
  pill,
  searchAddress,
  sum,
  table,
  taskAddress,
  unconfigured,
} from "./parts.js";
import { pauseButton } from "./pause.js";
import { count, counted, explain } from "./words.js";

/** @import { Group, Status, Supplier } from "./api.js" */

/** With more slots than this they are too small for ids. */
const MOST_NAMED_SLOTS = 32;

/**
 * @param {Group[]} groups
 * @param {string} state
 */
function countIn(groups, state) {
  return sum(groups, (group) => (group.state === state ? group.count : 0));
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

/**
 * @param {Status} status
 * @param {Group[] | undefined} groups
 */
function figures(status, groups) {
  const recent = live.rates.slice(-3);
  const forPerson = sum(groups ?? [], (group) => group.needs_person);
  return [
    figure("Slots in use", `${status.active} of ${status.max_active}`, searchAddress({ state: "Running" })),
    figure(
      "Tasks a second",
      recent.length > 0 ? count(sum(recent, totalOf) / recent.length) : "–",
      searchAddress({}),
    ),
    figure("Queued", groups ? count(countIn(groups, "Queued")) : "–", searchAddress({ state: "Queued" })),
    figure("Unknown", groups ? count(countIn(groups, "Unknown")) : "–", searchAddress({ state: "Unknown" })),
    figure(
      "Need a person",
      groups ? count(forPerson) : "–",
      "#/reconcile",
      forPerson > 0 ? "unknown urgent" : "",
    ),
  ];
}

/** @param {Status} status */
function slots(status) {
  const named = status.max_active <= MOST_NAMED_SLOTS;
  const cells = Array.from({ length: status.max_active }, (_, i) => {
    const { id, pid } = status.slots[i] ?? {};
    if (!id) return html("span", { class: i < status.active ? "busy" : undefined });
    return html("a", { class: "busy", href: taskAddress(id), title: `${id}, on worker ${pid}` }, named && id);
  });
  return html("div", { class: named ? "slots" : "slots many" }, ...cells);
}

/** @param {Supplier} supplier */
function health(supplier) {
  if (supplier.paused) return pill("Paused", "Cancelled");
  if (supplier.down) return pill("Down", "Failed");
  return supplier.active >= supplier.max_concurrent ? pill("Busy", "Running") : pill("Up", "Succeeded");
}

/**
 * @param {Supplier[]} all
 * @param {Group[]} groups
 * @param {boolean} admin
 */
function suppliers(all, groups, admin) {
  if (all.length === 0) return nothing("No supplier is configured.");
  const rows = all.map((supplier) => {
    const own = groups.filter((group) => group.to === supplier.name);
    return [
      html("a", { href: searchAddress({ to: supplier.name }) }, supplier.name),
      health(supplier),
      `${supplier.active} of ${supplier.max_concurrent}`,
      count(countIn(own, "Queued")),
      count(countIn(own, "Unknown")),
      ...(admin ? [pauseButton("supplier", supplier.name, supplier.paused ? "resume" : "pause")] : []),
    ];
  });
  return table(["Supplier", "Health", "#Slots", "#Queued", "#Unknown", ...(admin ? [""] : [])], rows);
}

/**
 * The commands that have open tasks. The API does not say which are paused, so each has both buttons.
 * @param {Group[]} groups
 */
function commandsCard(groups) {
  const names = new Set(
    groups.flatMap(({ command, configured }) => (command && configured !== false ? command : [])),
  );
  const rows = [...names]
    .sort()
    .map((name) => [
      name,
      html(
        "div",
        { class: "buttons end" },
        pauseButton("command", name, "pause"),
        pauseButton("command", name, "resume"),
      ),
    ]);
  return rows.length > 0 && card("Commands with open tasks", table(["Command", ""], rows));
}

/** @param {Group[]} groups */
function openWork(groups) {
  if (groups.length === 0) return nothing("No task is open.");
  const rows = groups.map((group) => [
    html("a", { href: searchAddress(filterOf(group)) }, group.to ?? group.command ?? group.kind),
    html("span", {}, pill(group.state), " ", unconfigured(group)),
    html("code", { title: explain(group.reason) }, group.reason),
    count(group.count),
  ]);
  return table(["For", "State", "Reason", "#Tasks"], rows);
}

/** @type {import("./main.js").Page} */
export function overviewPage(root) {
  const [top, middle, bottom] = ["figures", "columns wide-first", "columns"].map((name) =>
    html("div", { class: name }),
  );
  root.append(html("h1", { class: "unseen" }, "Overview"), top, middle, bottom);

  return () => {
    const { status, groups } = live;
    if (!status) return;
    const admin = status.finished !== undefined; // No other caller is told the totals.
    fill(top, ...figures(status, groups));
    fill(
      middle,
      card(
        "Outcomes a second",
        status.finished ? chart(live.rates) : nothing("Only an admin sees the daemon's throughput."),
      ),
      card(`Slots, on ${counted(status.workers.length, "worker")}`, slots(status)),
    );
    fill(
      bottom,
      card("Suppliers", suppliers(status.suppliers ?? [], groups ?? [], admin)),
      groups && card("Open tasks", openWork(groups)),
      admin && commandsCard(groups ?? []),
    );
  };
}
