// What the daemon is doing now: read once a second, whichever page is shown.

import { readStatus, readSummary } from "./api.js";

/** @import { Group, Status, Totals } from "./api.js" */

export const HISTORY_SECONDS = 90;

export const live = {
  /** @type {Status | undefined} */
  status: undefined,
  /** @type {Group[] | undefined} */
  groups: undefined,
  /** @type {Totals[]} Tasks a second, oldest first. */
  rates: [],
};

let readAt = 0;

/**
 * @param {Totals} before
 * @param {Totals} after
 * @param {number} seconds
 */
function recordRates(before, after, seconds) {
  // The totals start again from zero when the daemon does.
  const rate = (/** @type {keyof Totals} */ name) => Math.max(0, after[name] - before[name]) / seconds;
  const rates = {
    succeeded: rate("succeeded"),
    failed: rate("failed"),
    cancelled: rate("cancelled"),
    unknown: rate("unknown"),
  };
  const bars = Math.min(HISTORY_SECONDS, Math.max(1, Math.round(seconds)));
  live.rates = [...live.rates, ...Array(bars).fill(rates)].slice(-HISTORY_SECONDS);
}

/** The status is kept even if the summary, which needs the database, then fails. */
export async function readLive() {
  const status = await readStatus();
  const now = performance.now();
  if (live.status?.finished && status.finished)
    recordRates(live.status.finished, status.finished, (now - readAt) / 1000);
  live.status = status;
  readAt = now;
  live.groups = await readSummary();
}
