// Counts, times and reason codes as people read them.

/** @type {Record<string, string>} The client prints the same. */
const REASONS = await (await fetch(new URL("reasons.json", import.meta.url))).json();

/**
 * A sentence, or nothing for a code that has none.
 * @param {string | undefined} reason
 */
export function explain(reason = "") {
  if (reason.startsWith("http_")) return `The supplier answered with HTTP ${reason.slice("http_".length)}.`;
  return Object.hasOwn(REASONS, reason) ? REASONS[reason] : "";
}

/** @param {number} number */
export function count(number) {
  return Math.round(number).toLocaleString("en-US");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {string} fragment */
export function sentence(fragment) {
  return `${fragment.charAt(0).toUpperCase()}${fragment.slice(1)}.`;
}

/**
 * Local time, as 2027-01-31 09:00:00.000.
 * @param {string} moment
 */
export function localTime(moment) {
  const date = new Date(moment);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000)
    .toISOString()
    .replace("T", " ")
    .slice(0, -1);
}
