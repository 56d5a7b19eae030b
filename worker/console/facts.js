// The list of a task's facts.

import { addressOf, searchAddress } from "./address.js";
import { labelText } from "./api.js";
import { html } from "./dom.js";
import { definitions, inline, taskLink, time } from "./parts.js";
import { outcomeWords } from "./timeline.js";
import { explain } from "./words.js";

/** @import { Query, Task, TaskPage } from "./shapes.js" */

/** @type {Record<string, string>} */
const CONDITIONS = { succeeded: "succeeds", failed: "fails", finished: "ends" };

/** @param {string | undefined} text */
const code = (text) => text && html("code", {}, text);

/** @param {string | undefined} reason */
const explained = (reason) => reason && html("span", {}, code(reason), " ", explain(reason));

/**
 * A job's own report of how far it is. A share is drawn as a bar too.
 * @param {Task} task
 */
export function progressOf({ progress }) {
  if (progress === undefined) return undefined;
  const { done, total, percent } = Object(progress);
  const share = typeof percent === "number" ? percent / 100 : done / total;
  return inline(
    share >= 0 && share <= 1 && html("progress", { value: share, "aria-label": "Progress" }),
    code(typeof progress === "string" ? progress : JSON.stringify(progress)),
  );
}

/** @param {Task} task */
function conditionsOf({ after = [], tenant }) {
  const entries = Array.isArray(after) ? after.map((id) => [id, "succeeded"]) : Object.entries(after);
  return entries.map(([id, condition]) =>
    html("span", {}, taskLink(tenant, id), ` ${CONDITIONS[condition]}`),
  );
}

/**
 * @param {Task} task
 * @param {TaskPage} dependents
 */
export function facts(task, dependents) {
  const { tenant, id, delivery, to, command, queue, endpoint, account, order_id } = task;
  /** @type {(text: string | undefined, href: string) => import("./dom.js").Child} */
  const link = (text, href) => text && html("a", { href }, text);
  /** @type {(text: string | undefined, filter: Query) => import("./dom.js").Child} */
  const search = (text, filter) => link(text, searchAddress(tenant, filter));
  const other = (/** @type {string | undefined} */ id) => id && taskLink(tenant, id);
  const list = (/** @type {import("./dom.js").Child[]} */ items) => items.some(Boolean) && inline(...items);
  const labels = Object.entries(task.labels ?? {}).map(labelText);

  return definitions([
    ["Kind", task.idempotent ? `${task.kind}, idempotent` : (task.kind ?? "echo")],
    ["Text", task.text],
    ["Supplier", search(to, { to })],
    ["Order id", link(order_id, addressOf(tenant, "find", order_id))],
    ["Params", list(Object.entries(task.params ?? {}).map((pair) => code(pair.join(": "))))],
    ["Command", search(command, { command })],
    ["Queue", link(queue, addressOf(tenant, "queues", queue))],
    ["Worker", task.worker],
    ["Progress", progressOf(task)],
    ["Lease ends", task.lease_ends_at && time(task.lease_ends_at)],
    ["Type", code(task.type)],
    ["Account", link(account, addressOf(tenant, "endpoints", "", { account }))],
    ["Endpoint", link(endpoint, addressOf(tenant, "endpoints", endpoint))],
    ["Event", other(task.event)],
    ["Deliveries", task.kind === "event" && search("List them", { kind: "webhook", parent: id })],
    ["Outcome", delivery && html("span", {}, `${outcomeWords(task)} `, code(delivery.outcome))],
    ["Reason", explained(task.reason ?? delivery?.reason)],
    ["Cause", explained(delivery?.cause)],
    [
      "Conflict",
      delivery?.contradicted &&
        "After the task ended, a callback from the supplier contradicted this outcome.",
    ],
    ["Reference", code(delivery?.reference)],
    ["Result", !delivery && task.result && html("pre", {}, task.result)],
    ["Error", task.error && html("span", {}, code(task.error.code), " ", task.error.message)],
    ["Runs if", list(conditionsOf(task))],
    ["Sequence", code(task.sequence)],
    ["Waiting for", list((task.waiting_for ?? []).map(other))],
    [
      "Followed by",
      list([
        ...dependents.tasks.map((next) => other(next.id)),
        dependents.next && search("List all", { after: id }),
      ]),
    ],
    ["Retry of", other(task.retry_of)],
    ["Retried as", other(task.retried_as)],
    ["Labels", list(labels.map((label) => search(label, { label })))],
    ["Priority", task.priority ? `${task.priority}` : ""],
    [
      "Notifies",
      task.finished_at ? link(task.notify, addressOf(tenant, "tasks", `${id}~notify`)) : task.notify,
    ],
    ["Key", code(delivery?.key)],
    ["Request id", code(task.request_id)],
    ["Traceparent", code(task.traceparent)],
  ]);
}
