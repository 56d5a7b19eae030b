// Counts, times and reason codes as people read them.

/** @type {Record<string, string>} */
const REASONS = {
  absent: "The supplier says that it does not have the order.",
  accepted: "The supplier acknowledged the order and has not finished it.",
  connect_failed: "No connection could be made. Nothing was sent.",
  disconnected: "The connection broke before the reply came.",
  dns_failed: "The supplier's name did not resolve. Nothing was sent.",
  interrupted: "A crash or a stop cut it off.",
  key_expired: "The supplier no longer remembers the key, so its “not found” proves nothing.",
  malformed: "The reply could not be understood.",
  mismatch: "The reply was about another order.",
  read_timeout: "No reply came in time.",
  supplier_removed: "The supplier is no longer in the settings.",
  tls_failed: "The TLS handshake failed. Nothing was sent.",
  too_large: "The reply was larger than 1 MiB.",
  truncated: "The reply was cut short.",
  withdrawn: "The precheck or the settings withdrew the delivery.",
};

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
