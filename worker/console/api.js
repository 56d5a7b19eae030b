// The public API, and the shapes of its replies.

import { currentToken, replaceToken } from "./token.js";

/**
 * @typedef {{number: number, action: string, started_at: string, duration_ms?: number, sent?: boolean,
 *   status?: number, signal?: number, reason?: string, actor?: string, note?: string, force?: boolean,
 *   response?: string, location?: string}} Attempt
 * @typedef {{key: string, outcome: string, reason?: string, cause?: string, reference?: string,
 *   contradicted?: boolean, attempts: Attempt[]}} Delivery
 * @typedef {{id: string, kind?: string, state: string, text?: string, to?: string, command?: string,
 *   order_id?: string, notify?: string, priority?: number, labels?: Record<string, string>, result?: string,
 *   error?: {code: string, message?: string}, request_id?: string, created_at: string, finished_at?: string,
 *   next_run_at?: string, cancel_requested?: boolean, delivery?: Delivery, attempts?: Attempt[],
 *   retry_of?: string, retried_as?: string, params?: Record<string, string>, traceparent?: string}} Task
 * @typedef {{tasks: Task[], next: string | null}} TaskPage
 * @typedef {{kind: string, to?: string, command?: string, state: string, reason?: string, count: number,
 *   needs_person: number, configured?: boolean}} Group
 * @typedef {{name: string, active: number, max_concurrent: number, paused: boolean, down: boolean}} Supplier
 * @typedef {{succeeded: number, failed: number, cancelled: number, unknown: number}} Totals
 * @typedef {{active: number, max_active: number, workers: {pid: number}[],
 *   slots: {id: string, pid: number}[], suppliers?: Supplier[], finished?: Totals}} Status
 * @typedef {Record<string, string | undefined>} Query
 */

const TIMEOUT_MS = 30_000;

/** An admin opens /?tenant=NAME to act for that tenant. */
const tenant = new URLSearchParams(location.search).get("tenant") ?? undefined;

/** A request that was not granted. The code is the API's, or `unreachable` if the daemon did not answer. */
export class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }

  /** @param {unknown} error */
  static from(error) {
    return error instanceof Refusal ? error : new Refusal("unreachable", "the daemon did not answer");
  }
}

/**
 * With its `?`, and without empty values.
 * @param {Query} query
 */
export function queryString(query) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value ? `${name}=${encodeURIComponent(value)}` : [],
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

/**
 * @param {string} path
 * @param {Query} query
 * @param {object} [body] Makes it a POST.
 * @param {boolean} [forTenant]
 * @returns {Promise<string>}
 */
async function request(path, query, body, forTenant = true) {
  for (;;) {
    const token = currentToken();
    const reply = await fetch(path + queryString({ ...query, tenant: forTenant ? tenant : undefined }), {
      method: body ? "POST" : "GET",
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      body: body && JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const text = await reply.text();
    if (reply.ok) return text;
    if (reply.status !== 401) {
      const problem = JSON.parse(text);
      throw new Refusal(problem.code, problem.detail);
    }
    await replaceToken(token);
  }
}

/** @returns {Promise<Status>} */
export async function readStatus() {
  return JSON.parse(await request("status", {}));
}

/** @returns {Promise<Group[]>} */
export async function readSummary() {
  return JSON.parse(await request("summary", {})).open;
}

/**
 * @param {Query} query
 * @returns {Promise<TaskPage>}
 */
export async function listTasks(query) {
  return JSON.parse(await request("tasks", query));
}

/**
 * The source comes too, since parsing rounds the payload's numbers.
 * @param {string} id
 * @returns {Promise<{task: Task, source: string}>}
 */
export async function readTask(id) {
  const source = await request(`tasks/${encodeURIComponent(id)}`, {});
  return { task: JSON.parse(source), source };
}

/**
 * @param {string} id
 * @param {string} verb cancel, resolve or retry
 * @param {object} body
 * @returns {Promise<Task>}
 */
export async function changeTask(id, verb, body) {
  return JSON.parse(await request(`tasks/${encodeURIComponent(id)}/${verb}`, {}, body));
}

/**
 * Returns whether it is paused now, which the settings can keep it.
 * @param {"supplier" | "command"} sort
 * @param {string} name
 * @param {"pause" | "resume"} verb
 * @returns {Promise<boolean>}
 */
export async function changePause(sort, name, verb) {
  return JSON.parse(await request(`${sort}s/${encodeURIComponent(name)}/${verb}`, {}, {}, false)).paused;
}
