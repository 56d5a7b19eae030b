// What has happened to a task, in plain words.

import { html } from "./dom.js";
import { attemptsOf, needsPerson, time } from "./parts.js";
import { counted, explain } from "./words.js";

/** @import { Child } from "./dom.js" */
/** @import { Attempt, Task } from "./shapes.js" */

/** @type {Record<string, string[]>} What was done, and what to say if no request left. */
const DEEDS = {
  send: ["Sent it", "Could not send it"],
  query: ["Asked the supplier", "Could not ask the supplier"],
  control: ["Tested the look-up on an order that the supplier has", "Could not test the look-up"],
  precheck: ["Asked whether to go on", "Could not ask whether to go on"],
  callback: ["The supplier called back"],
  run: ["Ran it", "Could not run it"],
};

/** @type {Record<string, string>} */
const DECISIONS = {
  query: "had the supplier asked again",
  resend: "allowed another send or run",
  confirm: "confirmed it",
  abandon: "abandoned it",
  reject: "recorded it as rejected",
};

/** @type {Record<string, string>} */
const OUTCOMES = {
  PENDING: "Nothing can have taken effect yet.",
  UNKNOWN: "A send may have taken effect.",
  CONFIRMED: "The receiver has it.",
  REJECTED: "The receiver refused it.",
  NOT_DELIVERED: "It was closed as not delivered.",
};

/** @param {Task} task */
export function outcomeWords({ delivery, kind, state }) {
  if (kind === "webhook" && state !== "Succeeded") return "The receiver has not confirmed it.";
  const words = delivery && (OUTCOMES[delivery.outcome] ?? delivery.outcome);
  return kind === "deliver" ? words?.replace("receiver", "supplier") : words;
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
  const { number, action, started_at, duration_ms, sent, status, signal, reason = "", worker } = attempt;
  if (action === "resolve") {
    const title = `${attempt.actor ?? "Somebody"} ${DECISIONS[reason] ?? reason}${attempt.force ? ", by force" : ""}`;
    return event("Running", `${number}. ${title}`, started_at, attempt.note);
  }

  const [done, undone = done] = DEEDS[action] ?? [action];
  const measures = [
    action === "run" ? status !== undefined && `exit ${status}` : status && `HTTP ${status}`,
    signal && `signal ${signal}`,
    duration_ms !== undefined && `${duration_ms} ms`,
    !reason.startsWith("http_") && reason,
  ];
  return event(
    reason ? "Unknown" : "Queued",
    `${number}. ${worker ? `The worker ${worker} took it` : sent === false ? undone : done}`,
    started_at,
    measures.filter(Boolean).join(" · "),
    !reason.startsWith("http_") && explain(reason),
    attempt.location && html("span", {}, "Points to ", html("code", {}, attempt.location)),
    ...[attempt.response, attempt.message].map((text) => text && html("code", { class: "response" }, text)),
  );
}

/**
 * @param {number} first
 * @param {number} last
 */
function gap(first, last) {
  const title = `${counted(last - first + 1, "attempt")} not kept: ${first === last ? first : `${first} to ${last}`}`;
  return event("Queued ahead", title, undefined, "Only the first and the latest are stored.");
}

/** @param {Task} task */
export function timeline(task) {
  const attempts = attemptsOf(task).flatMap((attempt, i, all) => {
    const expected = (all[i - 1]?.number ?? 0) + 1;
    return [attempt.number > expected && gap(expected, attempt.number - 1), attemptEvent(attempt)];
  });
  return html(
    "ol",
    { class: "timeline" },
    event("Queued", "Accepted", task.created_at),
    ...attempts,
    task.finished_at &&
      event(task.state, task.state, task.finished_at, outcomeWords(task), task.error?.message),
    task.reason === "blocked" && event("Queued ahead", "Waiting for other tasks", undefined),
    task.next_run_at && event("Queued ahead", "Due next", task.next_run_at),
    needsPerson(task) && event("Unknown ahead", "Waiting for a person", undefined),
    task.expires_at && event("Queued ahead", "Deadline", task.expires_at),
  );
}
