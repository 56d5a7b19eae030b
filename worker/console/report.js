// The bulk actions that were started, and what each of them did to its tasks.

import { ACTIONS } from "./actions.js";
import { addressOf } from "./address.js";
import { get, path, post } from "./api.js";
import { planBulk, scopeWords } from "./bulk.js";
import { changeButton } from "./change.js";
import { fill, html } from "./dom.js";
import {
  card,
  definitions,
  inline,
  note,
  nothing,
  pager,
  pill,
  table,
  taskLink,
  tenantTag,
  time,
} from "./parts.js";
import { ALL } from "./session.js";
import { count, counted, explain } from "./words.js";

/** @import { Bulk, BulkGroup, BulkHead, BulkTask } from "./shapes.js" */

/** @param {BulkHead} bulk */
function titleOf({ action, force, total }) {
  const label = force ? `Force ${action}` : ACTIONS.find(({ name }) => name === action)?.label;
  return `${label}: ${counted(total, "task")}`;
}

/** @param {BulkHead} bulk */
function progressPill({ state }) {
  return state === "running" ? pill("Running") : pill(state[0].toUpperCase() + state.slice(1), "Queued");
}

/**
 * Green is only for what turned out as the person meant it to.
 * @param {string} action
 * @param {BulkGroup} group
 */
function toneOf(action, { outcome, state, under_way }) {
  if (outcome === "pending" || outcome === "skipped") return "Cancelled";
  if (outcome !== "done") return outcome === "refused" ? "Failed" : "Unknown";
  if (under_way) return "Running";
  if (action === "cancel") return state === "Cancelled" ? "Succeeded" : "Unknown";
  return action === "abandon" || action === "reject" ? "Succeeded" : (state ?? "Cancelled");
}

/**
 * @param {BulkTask} task
 * @param {boolean} isForAll
 */
function linksOf({ tenant, id, retried_as }, isForAll) {
  return html(
    "span",
    {},
    isForAll && tenantTag(tenant),
    taskLink(tenant, id),
    retried_as && html("span", {}, " as ", taskLink(tenant, retried_as)),
  );
}

/**
 * @param {Bulk} bulk
 * @param {BulkGroup} group
 */
function groupNote(bulk, group) {
  const all = addressOf(bulk.tenant ?? ALL, "actions", bulk.id, { group: group.key });
  return note(
    toneOf(bulk.action, group),
    html("strong", {}, `${count(group.count)} ${group.text}`),
    explain(group.reason ?? undefined) && html("p", {}, explain(group.reason ?? undefined)),
    inline(
      ...group.sample.map((task) => linksOf(task, bulk.tenant === null)),
      group.count > group.sample.length &&
        html("a", { href: all, class: "all" }, `List all ${count(group.count)}`),
    ),
  );
}

/** @param {Bulk} bulk */
function buttons(bulk) {
  const { id, state } = bulk;
  const tenant = bulk.tenant ?? ALL;
  const action = ACTIONS.find(({ name }) => name === bulk.action);
  const mayForce =
    !bulk.force && bulk.groups.some(({ outcome, code }) => outcome === "refused" && code === "unsafe");
  const force = () => action && planBulk(action, tenant, {}, { unsafeIn: id });

  if (state === "running" || state === "stopped")
    return changeButton({
      name: state === "running" ? "stop" : "start",
      label: state === "running" ? "Stop" : "Go on",
      title: `${state === "running" ? "Stop" : "Go on with"} action ${id}`,
      meaning: "What has been done stays done. A stopped action can go on later.",
      act: () =>
        post(path`bulk/${id}/${state === "running" ? "stop" : "start"}`, { tenant }).then(() => undefined),
    });
  return (
    mayForce &&
    action?.verb === "resolve" &&
    html("button", { class: "danger", name: "consider-force", click: force }, "Force the unsafe ones…")
  );
}

/** @type {import("./main.js").Page} */
export function reportPage(root, { name: id, tenant, query }) {
  const pageAt = (/** @type {string | undefined} */ first) =>
    addressOf(tenant, "actions", id, { ...query, first });

  /** One group's tasks. */
  async function list() {
    /** @type {{tasks: (BulkTask & {text: string})[], next: number | null}} */
    const { tasks, next } = await get(path`bulk/${id}/tasks`, { ...query, tenant });
    fill(
      root,
      html("h1", {}, html("a", { href: addressOf(tenant, "actions", id) }, `Action ${id}`)),
      card(
        tasks[0]?.text ?? "These tasks have all moved on",
        inline(...tasks.map((task) => linksOf(task, tenant === ALL))),
        pager(pageAt, query.first, next?.toString()),
      ),
    );
  }

  async function sumUp() {
    /** @type {Bulk} */
    const bulk = await get(path`bulk/${id}`, { tenant });
    fill(
      root,
      html(
        "header",
        {},
        html("h1", {}, titleOf(bulk)),
        html("span", { class: "grow" }, progressPill(bulk)),
        buttons(bulk),
      ),
      card(
        `Action ${id}`,
        definitions([
          ["Scope", scopeWords(bulk)],
          ["By", inline(bulk.actor, time(bulk.created_at))],
          ["Note", bulk.note],
        ]),
        bulk.pending > 0 &&
          html("progress", { max: bulk.total, value: bulk.total - bulk.pending, "aria-label": "Progress" }),
      ),
      html("div", { class: "stack", id: "report" }, ...bulk.groups.map((group) => groupNote(bulk, group))),
    );
  }

  return query.group ? list : sumUp;
}

/** @type {import("./main.js").Page} */
export function reportsPage(root, { tenant }) {
  return async () => {
    /** @type {{actions: BulkHead[]}} */
    const { actions } = await get("bulk", { tenant });
    const rows = actions.map((bulk) => [
      html("a", { href: addressOf(bulk.tenant ?? ALL, "actions", bulk.id), "data-row": true }, titleOf(bulk)),
      progressPill(bulk),
      scopeWords(bulk),
      bulk.actor,
      time(bulk.created_at),
    ]);
    fill(
      root,
      html("h1", {}, "Actions"),
      html(
        "p",
        { class: "muted" },
        "What people did to many tasks at once, here or with the client, in the last week.",
      ),
      html(
        "section",
        { class: "card" },
        rows.length > 0
          ? table(["Action", "State", "Scope", "By", "Planned"], rows)
          : nothing("There is none."),
      ),
    );
  };
}
