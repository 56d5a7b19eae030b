// What an id stands for: one task, which it then shows, or the whole story of an order.

import { addressOf, searchAddress } from "./address.js";
import { ifMissing, readTask } from "./api.js";
import { fill, html } from "./dom.js";
import { card, inline, nothing, statePill, targetOf, taskLink, tenantTag } from "./parts.js";
import { MOST_TASKS, readOrder, standing, withRetries } from "./story.js";
import { readEach, tenantsIn } from "./tenants.js";
import { timeline } from "./timeline.js";

/** @import { Task } from "./shapes.js" */

/**
 * The tasks with this id, their retries, and those with this order id.
 * @param {string} scope
 * @param {string} id
 */
async function search(scope, id) {
  /** @param {string} tenant */
  async function named(tenant) {
    const found = await readTask(tenant, id).catch(ifMissing);
    return found ? withRetries(found.task) : [];
  }
  // In a path, the browser takes these two for steps. No task has such an id.
  const [byId, order] = await Promise.all([
    id === "." || id === ".." ? [] : readEach(tenantsIn(scope), named),
    readOrder(scope, id),
  ]);
  const all = [...byId.flat(), ...order.tasks];
  const tasks = [...new Map(all.map((task) => [JSON.stringify([task.tenant, task.id]), task])).values()];
  return { tasks: tasks.sort((a, b) => b.created_at.localeCompare(a.created_at)), more: order.next !== null };
}

/** @param {Task} task */
function taskCard(task) {
  const title = inline(
    taskLink(task.tenant, task.id, true),
    tenantTag(task.tenant),
    statePill(task),
    targetOf(task),
  );
  return card(title, timeline(task));
}

/** @type {import("./main.js").Page} */
export function findPage(root, { name, tenant }) {
  let isFirst = true;
  return async () => {
    const { tasks, more } = await search(tenant, name);

    if (isFirst && tasks.length === 1 && root.isConnected)
      return location.replace(addressOf(tasks[0].tenant, "tasks", tasks[0].id));
    isFirst = false;
    fill(
      root,
      html("h1", { class: "id" }, name),
      tasks.length > 0
        ? card("How it stands now", standing(tasks))
        : nothing("No task has this id or order id."),
      more &&
        html(
          "a",
          { href: searchAddress(tenant, { order_id: name }) },
          `These are the latest ${MOST_TASKS}. List all.`,
        ),
      html("div", { class: "columns" }, ...tasks.map(taskCard)),
    );
  };
}
