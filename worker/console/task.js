// One task: its facts, its payload and its timeline.

import { Refusal, readTask } from "./api.js";
import { asSeen } from "./bulk.js";
import { actionButtons } from "./decide.js";
import { fill, html } from "./dom.js";
import { attemptsOf, card, needsPerson, nothing, pill, searchAddress, taskAddress, time } from "./parts.js";
import { payloadOf } from "./payload.js";
import { explain, sentence } from "./words.js";

/** @import { Attempt, Task } from "./api.js" */
/** @import { Child } from "./dom.js" */

/** @type {Record<string, string>} */
const DEEDS = {
  send: "Sent the order",
  query: "Asked the supplier",
  control: "Asked for an order that the supplier is known to have, to test the look-up",
  precheck: "Asked whether to go on",
  callback: "The supplier called back",
  run: "Ran the command",
};

/** @param {Task} task */
function facts(task) {
  const { delivery, to, order_id } = task;
  const code = (/** @type {string | undefined} */ text) => text && html("code", {}, text);
  const link = (/** @type {string | undefined} */ id) => id && html("a", { href: taskAddress(id) }, id);
  const labels = Object.entries(task.labels ?? {}).map((pair) =>
    html("a", { href: searchAddress({ label: pair.join(":") }) }, pair.join(": ")),
  );
  const params = Object.entries(task.params ?? {}).map((pair) => html("code", {}, pair.join(": ")));
  /** @type {[string, Child][]} */
  const rows = [
    ["Kind", task.kind ?? "echo"],
    ["Text", task.text],
    ["Supplier", to && html("a", { href: searchAddress({ to }) }, to)],
    ["Order id", order_id && html("a", { href: searchAddress({ order_id }) }, order_id)],
    ["Params", params.length > 0 && html("span", { class: "sample" }, ...params)],
    ["Command", task.command],
    ["Outcome", delivery?.outcome],
    ["Reason", delivery?.reason && html("span", {}, code(delivery.reason), " ", explain(delivery.reason))],
    ["Cause", delivery?.cause && html("span", {}, code(delivery.cause), " ", explain(delivery.cause))],
    [
      "Conflict",
      delivery?.contradicted && "After the task ended, a callback from the supplier contradicted this outcome.",
    ],
    ["Reference", code(delivery?.reference)],
    ["Result", !delivery && task.result && html("pre", {}, task.result)],
    ["Error", task.error && html("span", {}, code(task.error.code), " ", task.error.message)],
    ["Retry of", link(task.retry_of)],
    ["Retried as", link(task.retried_as)],
    ["Labels", labels.length > 0 && html("span", { class: "sample" }, ...labels)],
    ["Priority", task.priority ? `${task.priority}` : ""],
    [
      "Notifies",
      task.notify && task.finished_at
        ? html("a", { href: taskAddress(`${task.id}~notify`) }, task.notify)
        : task.notify,
    ],
    ["Key", code(delivery?.key)],
    ["Request id", code(task.request_id)],
    ["Traceparent", code(task.traceparent)],
  ];
  return html(
    "dl",
    {},
    ...rows.flatMap(([title, value]) => (value ? [html("dt", {}, title), html("dd", {}, value)] : [])),
  );
}

/**
 * @param {string} tone
 * @param {string} title
 * @param {string | undefined} moment
 * @param {Child[]} remarks
 */
function event(tone, title, moment, ...remarks) {
  return html(
    "li",
    { class: tone.toLowerCase() },
    html("div", {}, html("strong", {}, title), moment && time(moment, true)),
    ...remarks.map((remark) => remark && html("p", { class: "muted" }, remark)),
  );
}

/** @param {Attempt} attempt */
function attemptEvent(attempt) {
  const { action, started_at, duration_ms, sent, status, signal, reason, actor, note, force } = attempt;
  if (action === "resolve")
    return event(
      "Running",
      `${actor ?? "Somebody"} chose ${reason}${force ? ", by force" : ""}`,
      started_at,
      note,
    );

  const measures = [
    action === "run" ? status !== undefined && `exit ${status}` : status && `HTTP ${status}`,
    signal && `signal ${signal}`,
    duration_ms !== undefined && `${duration_ms} ms`,
    reason,
  ];
  const title = sent === false && action === "send" ? "Could not send" : (DEEDS[action] ?? action);
  return event(
    explain(reason) ? "Unknown" : "Queued",
    title,
    started_at,
    measures.filter(Boolean).join(" · "),
    explain(reason),
    attempt.location && html("span", {}, "Points to ", html("code", {}, attempt.location)),
    attempt.response && html("code", { class: "response" }, attempt.response),
  );
}

/** @param {Task} task */
function timeline(task) {
  return html(
    "ol",
    { class: "timeline" },
    event("Queued", "Accepted", task.created_at),
    ...attemptsOf(task).map(attemptEvent),
    task.finished_at && event(task.state, task.state, task.finished_at),
    task.next_run_at && event("Queued ahead", "Due next", task.next_run_at),
    needsPerson(task) && event("Unknown ahead", "Waiting for a person", undefined),
  );
}

/** @type {import("./main.js").Page} */
export function taskPage(root, argument) {
  const id = decodeURIComponent(argument);
  const [head, left, right] = [html("header"), html("div", { class: "stack" }), html("div")];
  let finished = false;

  root.append(head, html("div", { class: "columns" }, left, right));
  root.addEventListener("decided", () => (finished = false));
  return async () => {
    if (finished) return;
    try {
      const { task, source } = await readTask(id);
      const payload = payloadOf(source);
      const forcedBefore = attemptsOf(task).some(({ reason, force }) => reason === "resend" && force);
      finished = task.finished_at !== undefined;
      fill(
        head,
        html("h1", { class: "id" }, task.id),
        html(
          "span",
          { class: "grow" },
          pill(task.state),
          " ",
          task.cancel_requested && !finished && pill("Cancel requested", "Cancelled"),
        ),
        actionButtons(
          task,
          { ...asSeen(task), forcedBefore },
          ({ name }) => name !== "retry" || !task.retried_as,
        ),
      );
      fill(
        left,
        card("Task", facts(task)),
        payload !== "" && card("Payload", html("pre", { id: "payload", tabindex: 0 }, payload)),
      );
      fill(right, card("Timeline", timeline(task)));
    } catch (error) {
      const refusal = Refusal.from(error);
      if (refusal.code === "not_found") fill(head, nothing(sentence(refusal.message)));
      else throw refusal;
    }
  };
}
