// How an order stands, when several tasks are about it: retries, or deliveries to several suppliers.

import { ifMissing, listTasks, readTask } from "./api.js";
import { html } from "./dom.js";
import { inline, note, statePill, targetOf, taskLink, tenantTag } from "./parts.js";
import { outcomeWords } from "./timeline.js";

/** @import { Task } from "./shapes.js" */

export const MOST_TASKS = 100;

/**
 * The tasks of an order, newest first.
 * @param {string} tenant
 * @param {string} order_id
 */
export function readOrder(tenant, order_id) {
  return listTasks(tenant, { order_id, limit: `${MOST_TASKS}` });
}

/**
 * The task's retries, newest first, and then itself.
 * @param {Task} task
 * @returns {Promise<Task[]>}
 */
export async function withRetries(task) {
  const retry = task.retried_as
    ? await readTask(task.tenant ?? "", task.retried_as).catch(ifMissing)
    : undefined;
  return [...(retry ? await withRetries(retry.task) : []), task];
}

/**
 * A line for each task that no retry has replaced.
 * @param {Task[]} tasks
 */
export function standing(tasks) {
  const lines = tasks
    .filter((task) => !task.retried_as)
    .map((task) =>
      note(
        task.state,
        inline(
          statePill(task),
          html("strong", {}, targetOf(task) ?? task.kind),
          tenantTag(task.tenant),
          outcomeWords(task),
          task.delivery?.contradicted && "A later callback contradicted that.",
          task.delivery?.reference && html("code", { title: "Its reference" }, task.delivery.reference),
          html("span", { class: "muted" }, "by the task ", taskLink(task.tenant, task.id)),
        ),
      ),
    );
  return html("div", { class: "stack tight", id: "standing" }, ...lines);
}
