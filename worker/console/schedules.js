// The schedules, with their last and next ticks.

import { addressOf } from "./address.js";
import { get } from "./api.js";
import { pauseButton } from "./change.js";
import { fill, html } from "./dom.js";
import { inline, nothing, pager, pill, table, targetOf, time } from "./parts.js";
import { tenantSections } from "./tenants.js";

/** @import { Schedule } from "./shapes.js" */

const TICKS_SHOWN = 3;

/**
 * @param {Schedule} schedule
 * @param {string} tenant
 */
function lastTick({ last, last_skipped }, tenant) {
  return html(
    "div",
    {},
    last
      ? inline(
          last.state
            ? html("a", { href: addressOf(tenant, "tasks", last.id) }, time(last.tick))
            : time(last.tick),
          last.state && pill(last.state),
        )
      : html("span", { class: "muted" }, "None yet"),
    last_skipped &&
      html("p", { class: "muted" }, "Skipped at ", time(last_skipped), ", as that task was still open"),
  );
}

/**
 * @param {Schedule} schedule
 * @param {string} tenant
 */
function row(schedule, tenant) {
  const { name, cron, time_zone, every, task, paused, next } = schedule;
  return [
    html("strong", { class: "id" }, name),
    cron ? inline(html("code", {}, cron), html("span", { class: "muted" }, time_zone)) : `Every ${every}`,
    inline(task.kind ?? "echo", html("span", { class: "muted" }, targetOf(task) ?? task.type)),
    lastTick(schedule, tenant),
    paused
      ? pill("Paused", "Cancelled")
      : html("div", { class: "ticks" }, ...next.slice(0, TICKS_SHOWN).map((tick) => time(tick))),
    pauseButton("schedule", schedule, tenant),
  ];
}

/** @type {import("./main.js").Page} */
export function schedulesPage(root, address) {
  const { cursor } = address.query;

  /** @param {string} tenant */
  async function read(tenant) {
    /** @type {{schedules: Schedule[], next?: string}} */
    const { schedules, next } = await get("schedules", { tenant, cursor });
    const rows = schedules.map((schedule) => row(schedule, tenant));
    if (rows.length === 0) return [];
    return [
      table(["Schedule", "When", "Task", "Last tick", "Next ticks", ""], rows),
      pager((cursor) => addressOf(tenant, "schedules", "", { cursor }), cursor, next),
    ];
  }

  return async () =>
    fill(
      root,
      html("h1", {}, "Schedules"),
      html("p", { class: "muted" }, "Each tick makes one task. Times are in your own time zone."),
      ...(await tenantSections(address, read, nothing("There is no schedule."))),
    );
}
