// What the daemon is doing now, whichever page is shown. What could not be read is undefined, never old or zero.

import { get } from "./api.js";
import { session } from "./session.js";

/** @import { Group, Status, Totals } from "./shapes.js" */

export const HISTORY_SECONDS = 90;
const DAEMON_FORGOTTEN_MS = 15_000;

/** @type {(keyof Totals)[]} */
export const OUTCOMES = ["succeeded", "unknown", "failed", "cancelled"];

export const live = {
  /** @type {Status | undefined} */
  status: undefined,
  /** @type {Group[] | undefined} */
  groups: undefined,
  /** @type {Totals[]} Tasks a second, oldest first. */
  rates: [],
  /** @type {Map<string, {status: Status, totals: Totals, rates?: Totals, readAt: number}>} Those that have answered lately. */
  daemons: new Map(),
};

let recordedAt = 0;

/** @param {(outcome: keyof Totals) => number} valueOf */
function totalsBy(valueOf) {
  return /** @type {Totals} */ (Object.fromEntries(OUTCOMES.map((outcome) => [outcome, valueOf(outcome)])));
}

/**
 * Each daemon counts for itself, and any of them may answer.
 * @param {string} daemon
 * @param {Totals} totals
 * @param {Status} status
 */
function recordRates(daemon, totals, status) {
  const now = performance.now();
  const before = live.daemons.get(daemon);
  const rates =
    before &&
    totalsBy((name) => (Math.max(0, totals[name] - before.totals[name]) * 1000) / (now - before.readAt));

  live.daemons.set(daemon, { status, totals, rates, readAt: now });
  for (const [name, { readAt }] of live.daemons)
    if (now - readAt > DAEMON_FORGOTTEN_MS) live.daemons.delete(name);
  if (rates) {
    const all = totalsBy((name) =>
      [...live.daemons.values()].reduce((sum, one) => sum + (one.rates?.[name] ?? 0), 0),
    );
    const bars = Math.min(HISTORY_SECONDS, Math.max(1, Math.round((now - recordedAt) / 1000)));
    live.rates = [...live.rates, ...Array(bars).fill(all)].slice(-HISTORY_SECONDS);
  }
  recordedAt = now;
}

export async function readStatus() {
  /** @type {Status} */
  const status = await get("status", {});
  if (status.daemon && status.finished) recordRates(status.daemon, status.finished, status);
  return (live.status = status);
}

/** The latest status of each daemon that has answered lately, by name. Only an admin can tell them apart. */
export function statuses() {
  if (!live.status?.daemon) return live.status ? [live.status] : [];
  return [...live.daemons].sort(([a], [b]) => a.localeCompare(b)).map(([, { status }]) => status);
}

export async function readGroups() {
  /** @type {{open: Group[]}} */
  const { open } = await get("summary", { tenant: session.scope });
  live.groups = open.map((group) => ({ tenant: session.scope, ...group }));
}
