// Counts, times and reason codes as people read them.

/** @type {Record<string, string>} The client prints the same. */
const REASONS = await (await fetch(new URL("reasons.json", import.meta.url))).json();

/**
 * A sentence, or nothing for a code that has none.
 * @param {string | undefined} reason
 */
export function explain(reason = "") {
  if (reason.startsWith("http_")) return `The answer was HTTP ${reason.slice("http_".length)}.`;
  return Object.hasOwn(REASONS, reason) ? REASONS[reason] : "";
}

const DIGITS = new Intl.NumberFormat("en-US");

/** @param {number} number */
export function count(number) {
  return DIGITS.format(Math.round(number));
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

/** @type {Record<string, number>} */
const UNITS_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/**
 * In its largest unit, such as "3 h".
 * @param {number} ms
 */
export function duration(ms) {
  const [unit, size] = Object.entries(UNITS_MS).find(([, size]) => ms >= 2 * size) ?? ["s", 1000];
  return `${count(ms / size)} ${unit === "m" ? "min" : unit}`;
}

/** Only these words, or "3 months" would be taken for minutes. */
const AGO = /^(\d+(?:\.\d+)?) ?(d|days?|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)(?: ago)?$/i;

/**
 * An RFC 3339 time from a local one, or from how long ago, such as 90m. Other text stays, for the API to refuse.
 * @param {string} text
 */
export function momentFrom(text) {
  const [, number, unit] = AGO.exec(text) ?? [];
  const isLocal = /^\d{4}-\d\d-\d\d([ T][\d:.]+)?$/.test(text);
  const date = unit
    ? new Date(Date.now() - Number(number) * UNITS_MS[unit[0].toLowerCase()])
    : new Date(isLocal ? `${text.slice(0, 10)}T${text.slice(11) || "00:00"}` : NaN);
  return date.toJSON() ?? text;
}

/**
 * Local time, as 2027-01-31 09:00:00. What the browser cannot read, such as a leap second, stays as it is.
 * @param {string} moment The + of its offset may have become a space, in a URL.
 * @param {boolean} [precise] To the millisecond.
 */
export function localTime(moment, precise = false) {
  const date = new Date(moment.replace(/ (?=\d\d:\d\d$)/, "+"));
  /** @type {string | null} */
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toJSON();
  return local?.replace("T", " ").slice(0, precise ? -1 : -5) ?? moment;
}
