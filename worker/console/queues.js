// The queues of jobs, and one queue with its workers and the jobs that they hold.

import { addressOf, searchAddress } from "./address.js";
import { get, listTasks } from "./api.js";
import { pauseButton } from "./change.js";
import { taskButtons } from "./decide.js";
import { fill, html } from "./dom.js";
import { progressOf } from "./facts.js";
import { attemptsOf, card, inline, nothing, pill, table, taskLink, tenantTag, time } from "./parts.js";
import { ALL } from "./session.js";
import { tenantSections } from "./tenants.js";
import { count, duration, explain } from "./words.js";

/** @import { Queue, Task, TaskPage } from "./shapes.js" */

const HEADINGS = ["#Ready", "#Queued", "#Oldest", "#Running", "#In doubt", "#Workers"];
const JOBS_SHOWN = "20";

/**
 * @param {string} tenant
 * @returns {Promise<{queues: Queue[], complete: boolean}>}
 */
const readQueues = (tenant) => get("queues", { tenant });

/** @param {Queue} queue */
function health({ paused, ready, workers }) {
  return paused
    ? pill("Paused", "Cancelled")
    : ready > 0 && workers.length === 0 && pill("No workers", "Failed");
}

/**
 * @param {Queue} queue
 * @param {string} tenant
 */
function figures({ name, ready, queued, oldest_age_ms, running, unknown, workers }, tenant) {
  /** @type {(number: number, state: string) => HTMLElement} */
  const listed = (number, state) =>
    html("a", { href: searchAddress(tenant, { queue: name, state }) }, count(number));
  return [
    count(ready),
    listed(queued, "Queued"),
    ready > 0 ? duration(oldest_age_ms) : "–",
    listed(running, "Running"),
    listed(unknown, "Unknown"),
    count(workers.length),
  ];
}

/** @type {import("./main.js").Page} */
export function queuesPage(root, address) {
  /** @param {string} tenant */
  async function read(tenant) {
    const { queues, complete } = await readQueues(tenant);
    const rows = queues.map((queue) => [
      inline(
        html("a", { href: addressOf(tenant, "queues", queue.name), "data-row": true }, queue.name),
        health(queue),
      ),
      ...figures(queue, tenant),
      pauseButton("queue", queue, tenant),
    ]);
    if (rows.length === 0) return [];
    return [
      table(["Queue", ...HEADINGS, ""], rows),
      !complete && nothing(`These are the first ${count(rows.length)}.`),
    ];
  }

  return async () =>
    fill(
      root,
      html("h1", {}, "Queues"),
      html(
        "p",
        { class: "muted" },
        "A job is ready when a worker could take it now. Oldest is the longest such wait.",
      ),
      ...(await tenantSections(address, read, nothing("No queue has open jobs or workers."))),
    );
}

/** @param {Task} job */
const runsOf = (job) => attemptsOf(job).filter(({ action }) => action === "run");

/** @param {Task} job */
function runningRow(job) {
  const started = runsOf(job).at(-1)?.started_at;
  return [
    taskLink(job.tenant, job.id, true),
    job.worker,
    progressOf(job),
    count(runsOf(job).length),
    started && time(started),
  ];
}

/** @param {Task} job */
function doubtRow(job) {
  const buttons = taskButtons(job);
  buttons.dataset.key = job.id;
  return [taskLink(job.tenant, job.id, true), runsOf(job).at(-1)?.worker, explain(job.reason), buttons];
}

/** @type {import("./main.js").Page} */
export function queuePage(root, { name, tenant }) {
  const jobsIn = (/** @type {string} */ state) =>
    listTasks(tenant, { queue: name, state, limit: JOBS_SHOWN });
  /** @type {(page: TaskPage, state: string) => import("./dom.js").Child} */
  const more = ({ next }, state) =>
    next && html("a", { href: searchAddress(tenant, { queue: name, state }) }, "List all");

  return async () => {
    if (tenant === ALL) return location.replace("#/queues");
    const [{ queues, complete }, running, unknown] = await Promise.all([
      readQueues(tenant),
      jobsIn("Running"),
      jobsIn("Unknown"),
    ]);
    const queue = queues.find((one) => one.name === name);
    const isKnown = queue !== undefined || complete;
    const workers = (queue?.workers ?? []).map((worker) => [
      worker.name,
      count(worker.running),
      time(worker.seen_at),
    ]);

    fill(
      root,
      html(
        "header",
        {},
        html("h1", {}, `Queue ${name}`),
        html("span", { class: "grow" }, inline(tenantTag(tenant), queue && health(queue))),
        html("a", { href: searchAddress(tenant, { queue: name }) }, "All its jobs"),
        pauseButton("queue", queue ?? { name, paused: false }, tenant),
      ),
      html(
        "section",
        { class: "card" },
        queue
          ? table(HEADINGS, [figures(queue, tenant)])
          : nothing(isKnown ? "It is idle." : `Only the first ${count(queues.length)} queues have figures.`),
      ),
      html(
        "div",
        { class: "stack" },
        unknown.tasks.length > 0 &&
          card(
            "In doubt",
            table(["Job", "Last worker", "Why", ""], unknown.tasks.map(doubtRow)),
            more(unknown, "Unknown"),
          ),
      ),
      card(
        "Running",
        running.tasks.length > 0
          ? table(["Job", "Worker", "Progress", "#Attempt", "Taken"], running.tasks.map(runningRow))
          : nothing("No job is running."),
        more(running, "Running"),
      ),
      isKnown &&
        card(
          "Workers",
          workers.length > 0 ? table(["Worker", "#Running", "Last seen"], workers) : nothing("None lately."),
        ),
    );
  };
}
