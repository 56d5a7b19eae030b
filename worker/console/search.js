// The list of tasks. The address holds its filters and its page, so it can be shared, reloaded and gone back to.

import { actionButtons } from "./actions.js";
import { searchAddress } from "./address.js";
import { listTasks } from "./api.js";
import { planBulk } from "./bulk.js";
import { fill, html } from "./dom.js";
import { NEEDS_PERSON, filterForm, typedFilter } from "./filters.js";
import {
  inline,
  note,
  nothing,
  pager,
  statePill,
  table,
  targetOf,
  taskLink,
  tenantTag,
  time,
} from "./parts.js";
import { counted, localTime, momentFrom } from "./words.js";

/** @import { Query, Task } from "./shapes.js" */

const DETAIL_MAX_LENGTH = 200;
const UNSEARCHED = "You have changed the filters without searching, so that change does not count here.";

/** @param {Task} task */
function row(task) {
  const detail =
    task.result ??
    task.error?.message ??
    (task.waiting_for?.length ? `waits for ${task.waiting_for.join(", ")}` : undefined) ??
    task.delivery?.reason ??
    task.reason ??
    task.text ??
    task.type;
  return [
    inline(taskLink(task.tenant, task.id, true), tenantTag(task.tenant)),
    inline(statePill(task), task.retried_as && html("span", { class: "muted" }, "retried")),
    task.kind ?? "echo",
    targetOf(task),
    detail && html("span", { class: "clip muted" }, detail.slice(0, DETAIL_MAX_LENGTH)),
    time(task.created_at),
    task.finished_at && time(task.finished_at),
  ];
}

/**
 * The API's filter for what the address asks. "1h" is counted back from now, once.
 * @param {Query} asked
 * @returns {Query & {state?: string}}
 */
function filterFor(asked) {
  const state = asked.state?.toString().replace(/^./, (first) => first.toUpperCase());
  return {
    ...asked,
    ...(state === NEEDS_PERSON ? { state: "Unknown", needs_person: "true" } : { state }),
    since: asked.since && momentFrom(`${asked.since}`),
    finished_since: asked.finished_since && momentFrom(`${asked.finished_since}`),
  };
}

/**
 * It is read once and then after each action, so that rows stay where they are while somebody reads them.
 * @type {import("./main.js").Page}
 */
export function searchPage(root, { tenant, query: { cursor, ...asked } }) {
  if (asked.needs_person) Object.assign(asked, { state: NEEDS_PERSON, needs_person: undefined });
  const filter = filterFor(asked);
  const form = filterForm(tenant, asked);
  const typed = () => JSON.stringify(typedFilter(form));
  const searched = typed();
  const results = html("section", { class: "card", id: "results", hidden: true });
  const failed = searchAddress(tenant, { state: "Failed", finished_since: "1h" });
  let isRead = false;

  root.append(
    html(
      "header",
      {},
      html("h1", {}, "Tasks"),
      html("span", { class: "grow" }, tenantTag(tenant)),
      html("a", { href: failed }, "Failed in the last hour"),
    ),
    form,
    results,
  );
  root.addEventListener("decided", () => (isRead = false));
  return async () => {
    if (isRead) return;
    const {
      tasks,
      next,
      count = 0,
      count_capped,
    } = await listTasks(tenant, { ...filter, cursor, count: "true" });
    const matches = `${count_capped ? "More than " : ""}${counted(count, "task")}`;
    const readAt = localTime(new Date().toISOString()).slice(11);

    isRead = true;
    results.hidden = false;
    fill(
      results,
      html(
        "header",
        {},
        html(
          "span",
          { class: "grow" },
          html("strong", {}, matches),
          html("span", { class: "muted" }, ` at ${readAt}`),
        ),
        count > 0 &&
          actionButtons(filter, (action) =>
            planBulk(action, tenant, filter, { remark: typed() !== searched && note("Unknown", UNSEARCHED) }),
          ),
      ),
      tasks.length > 0
        ? table(["Task", "State", "Kind", "For", "Detail", "Created", "Finished"], tasks.map(row))
        : nothing(cursor ? "No older task matches." : "No task matches."),
      pager((cursor) => searchAddress(tenant, { ...asked, cursor }), cursor, next),
    );
  };
}
