// Finds the tasks that a filter selects and changes them, a few at a time.

import { Refusal, changeTask, listTasks } from "./api.js";
import { attemptsOf } from "./parts.js";

/** @import { Action } from "./actions.js" */
/** @import { Query, Task } from "./api.js" */

/**
 * @typedef {{id: string, attempt: number}} Seen A task, and its highest attempt number when it was read.
 * @typedef {{accepted: number, refusals: Map<string, {refusal: Refusal, tasks: Seen[]}>, untried: number}} Outcome
 */

/** A browser has six connections to a host, and the live figures need one. */
const AT_ONCE = 5;

/** After one of these the daemon is in trouble, and nobody knows whether the request took effect. */
export const DOUBTFUL_CODES = ["unreachable", "commit_unknown"];
const STOPPING_CODES = [...DOUBTFUL_CODES, "store_unavailable", "stopping"];

/**
 * @param {Task} task
 * @returns {Seen}
 */
export function asSeen(task) {
  return { id: task.id, attempt: Math.max(0, ...attemptsOf(task).map(({ number }) => number)) };
}

/**
 * The tasks come oldest first. Those that the action leaves out are counted by why.
 * @param {Action} action
 * @param {Query} filter
 * @param {(task: Task) => boolean} keep Narrows it where the API has no filter.
 * @param {AbortSignal} signal
 * @param {(found: number) => void} onProgress
 */
export async function findTasks(action, filter, keep, signal, onProgress) {
  /** @type {Seen[]} */
  const tasks = [];
  /** @type {Map<string, number>} */
  const leftOut = new Map();
  /** @type {string | undefined} */
  let cursor;
  do {
    const page = await listTasks({ ...filter, limit: "1000", cursor });
    for (const task of page.tasks.filter(keep)) {
      const why = action.whyLeftOut?.(task, filter);
      if (why) leftOut.set(why, (leftOut.get(why) ?? 0) + 1);
      else tasks.push(asSeen(task));
    }
    onProgress(tasks.length);
    cursor = page.next ?? undefined;
  } while (cursor && !signal.aborted);
  return { tasks: tasks.reverse(), leftOut };
}

/**
 * Nobody has read the timelines behind a filter, so force never names an attempt there: the daemon then refuses
 * a task whose resend was forced before. Asking without force first finds any that has moved on in another way.
 * @param {Seen} task
 * @param {string} verb
 * @param {{force?: boolean}} body
 * @param {boolean} filtered
 */
async function changeOne({ id, attempt }, verb, body, filtered) {
  if (verb !== "resolve") return changeTask(id, verb, body);
  if (!filtered || !body.force) return changeTask(id, verb, { ...body, attempt });
  return changeTask(id, verb, { ...body, force: false, attempt }).catch((error) => {
    if (Refusal.from(error).code !== "unsafe") throw error;
    return changeTask(id, verb, body);
  });
}

/**
 * Repeats no request, since each resend permits another send. Retries go one by one, to keep their order.
 * @param {Seen[]} tasks
 * @param {{verb: string, body: object, filtered: boolean}} change
 * @param {AbortSignal} signal
 * @param {(done: number) => void} onProgress
 * @returns {Promise<Outcome>}
 */
export async function changeAll(tasks, { verb, body, filtered }, signal, onProgress) {
  /** @type {Outcome["refusals"]} */
  const refusals = new Map();
  let taken = 0;
  let accepted = 0;
  let troubled = false;

  async function work() {
    while (taken < tasks.length && !signal.aborted && !troubled) {
      const task = tasks[taken++];
      try {
        await changeOne(task, verb, body, filtered);
        accepted++;
      } catch (error) {
        const refusal = Refusal.from(error);
        const key = refusal.code === "unsafe" ? refusal.message : refusal.code;
        const alike = refusals.get(key) ?? { refusal, tasks: [] };
        alike.tasks.push(task);
        refusals.set(key, alike);
        troubled ||= STOPPING_CODES.includes(refusal.code);
      }
      onProgress(taken);
    }
  }

  await Promise.all(Array.from({ length: verb === "retry" ? 1 : AT_ONCE }, work));
  return { accepted, refusals, untried: tasks.length - taken };
}
