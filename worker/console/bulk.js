// Finds the tasks that a filter selects and changes them, a few at a time.

import { Refusal, changeTask, listTasks } from "./api.js";

/** @import { Query, Task } from "./api.js" */

/** @typedef {{accepted: number, refusals: Map<string, {refusal: Refusal, ids: string[]}>, untried: number}} Outcome */

/** A browser has six connections to a host, and the live figures need one. */
const AT_ONCE = 5;

/** After one of these the daemon is in trouble, and nobody knows whether the request took effect. */
export const DOUBTFUL_CODES = ["unreachable", "commit_unknown"];
const STOPPING_CODES = [...DOUBTFUL_CODES, "store_unavailable", "stopping"];

/**
 * @param {Query} filter
 * @param {(task: Task) => boolean} keep Narrows it where the API has no filter.
 * @param {AbortSignal} signal
 * @param {(found: number) => void} onProgress
 */
export async function findIds(filter, keep, signal, onProgress) {
  /** @type {string[]} */
  const ids = [];
  /** @type {string | undefined} */
  let cursor;
  do {
    const page = await listTasks({ ...filter, limit: "1000", cursor });
    ids.push(...page.tasks.filter(keep).map((task) => task.id));
    onProgress(ids.length);
    cursor = page.next ?? undefined;
  } while (cursor && !signal.aborted);
  return ids;
}

/**
 * Makes one request for each task and never repeats it, since each resend permits another send.
 * @param {string[]} ids
 * @param {string} verb
 * @param {object} body
 * @param {AbortSignal} signal
 * @param {(done: number) => void} onProgress
 * @returns {Promise<Outcome>}
 */
export async function changeAll(ids, verb, body, signal, onProgress) {
  /** @type {Outcome["refusals"]} */
  const refusals = new Map();
  let taken = 0;
  let accepted = 0;
  let troubled = false;

  async function work() {
    while (taken < ids.length && !signal.aborted && !troubled) {
      const id = ids[taken++];
      try {
        await changeTask(id, verb, body);
        accepted++;
      } catch (error) {
        const refusal = Refusal.from(error);
        const key = refusal.code === "unsafe" ? refusal.message : refusal.code;
        const alike = refusals.get(key) ?? { refusal, ids: [] };
        alike.ids.push(id);
        refusals.set(key, alike);
        troubled ||= STOPPING_CODES.includes(refusal.code);
      }
      onProgress(taken);
    }
  }

  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return { accepted, refusals, untried: ids.length - taken };
}
