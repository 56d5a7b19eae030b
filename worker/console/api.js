// Requests to the public API.

import { askForToken, currentToken } from "./token.js";

/** @import { Query, Task, TaskPage } from "./shapes.js" */

const READ_TIMEOUT_MS = 10_000;
const WRITE_TIMEOUT_MS = 30_000;

/** A request that was not granted. The code is the API's, or `unreachable` if the daemon did not answer. */
export class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   * @param {number} [status]
   */
  constructor(code, detail, status = 503) {
    super(detail);
    this.code = code;
    this.status = status;
  }

  /** @param {unknown} error */
  static from(error) {
    if (error instanceof Refusal) return error;
    reportError(error);
    return new Refusal("console_fault", `the console failed: ${error}`);
  }

  /** Whether a change may have been made all the same. */
  get isDoubtful() {
    return this.code === "unreachable" || this.code === "commit_unknown";
  }
}

/**
 * With its `?`, and without empty values.
 * @param {Query} query
 * @param {(name: string, value: string) => string} [encode]
 */
export function queryString(query, encode = (_, value) => encodeURIComponent(value)) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value ? `${encodeURIComponent(name)}=${encode(name, value)}` : [])),
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

/**
 * A label is written `key: value` or `key:value`, or as two JSON strings where that would be unclear.
 * @param {string} text
 * @returns {string[]}
 */
function splitLabel(text) {
  try {
    return Object.entries(JSON.parse(`{${text}}`))[0].map(String);
  } catch {
    return (/^(.*?): +(.*)$/s.exec(text) ?? /^(.*?):(.*)$/s.exec(text))?.slice(1) ?? [text];
  }
}

/** @param {[string, string]} label */
export function labelText(label) {
  const plain = label.join(": ");
  const isClear = `${splitLabel(plain.trim())}` === `${label}` && !/\p{Control}/u.test(plain);
  return isClear ? plain : label.map((part) => JSON.stringify(part)).join(": ");
}

/** @type {(name: string, value: string) => string} */
const encodeForApi = (name, value) =>
  (name === "label" ? splitLabel(value) : [value]).map(encodeURIComponent).join(":");

/**
 * A tag for paths, whose values it encodes.
 * @param {TemplateStringsArray} parts
 * @param {string[]} values
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/**
 * @param {string} text
 * @param {number} status
 */
function refusalIn(text, status) {
  try {
    const { code, detail } = JSON.parse(text);
    if (code && detail) return new Refusal(code, detail, status);
  } catch {
    // It is a proxy's own page.
  }
  return new Refusal("unreachable", `the daemon did not answer (HTTP ${status})`);
}

/**
 * One whose token is refused never settles, so nothing that waited is sent as whoever signs in next.
 * @param {string} where
 * @param {Query} query
 * @param {object} [body] Makes it a POST.
 * @returns {Promise<string>}
 */
async function request(where, query, body) {
  const token = currentToken();
  const { reply, text } = await fetch(where + queryString(query, encodeForApi), {
    method: body ? "POST" : "GET",
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(body ? WRITE_TIMEOUT_MS : READ_TIMEOUT_MS),
  })
    .then(async (reply) => ({ reply, text: await reply.text() }))
    .catch(() => Promise.reject(new Refusal("unreachable", "the daemon did not answer")));

  if (reply.status === 401) return askForToken();
  if (!reply.ok) throw refusalIn(text, reply.status);
  return text;
}

/**
 * @param {string} where
 * @param {Query} query
 */
export async function get(where, query) {
  return JSON.parse(await request(where, query));
}

/**
 * @param {string} where
 * @param {Query} query
 * @param {object} [body]
 */
export async function post(where, query, body = {}) {
  return JSON.parse(await request(where, query, body));
}

/**
 * Each task has its tenant.
 * @param {string} tenant
 * @param {Query} filter
 * @returns {Promise<TaskPage>}
 */
export async function listTasks(tenant, filter) {
  /** @type {TaskPage} */
  const page = await get("tasks", { ...filter, tenant });
  return { ...page, tasks: page.tasks.map((task) => ({ tenant, ...task })) };
}

/**
 * The source comes too, since parsing rounds the payload's numbers.
 * @param {string} tenant
 * @param {string} id
 * @returns {Promise<{task: Task, source: string}>}
 */
export async function readTask(tenant, id) {
  const source = await request(path`tasks/${id}`, { tenant });
  return { task: { ...JSON.parse(source), tenant }, source };
}

/**
 * For catch(): undefined if the thing does not exist. Any other refusal is passed on.
 * @param {unknown} error
 */
export function ifMissing(error) {
  if (error instanceof Refusal && error.code === "not_found") return undefined;
  throw error;
}
