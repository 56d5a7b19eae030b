// What a person can do to tasks, and what each choice means.

/** @import { Query, Task } from "./api.js" */

/**
 * @typedef {object} Action
 * @property {string} name
 * @property {"cancel" | "resolve" | "retry"} verb
 * @property {string} label
 * @property {string} meaning
 * @property {string} [risk] What can go wrong if it is forced.
 * @property {(state: string, kind?: string) => boolean} fits
 * @property {(task: Task, filter: Query) => string | undefined} [whyLeftOut] For what a filter should not take.
 */

/** Somebody decided against these tasks, so a filter takes them only if it names their reason. */
const DECIDED = ["rejected", "withdrawn", "abandoned"];

/** @type {NonNullable<Action["whyLeftOut"]>} */
function whyNotRetried(task, filter) {
  if (task.retried_as) return "retried already";
  const reason = DECIDED.find((code) => code === task.error?.code || code === task.delivery?.reason);
  return reason && reason !== filter.reason ? `${reason} (search for that reason to take them)` : undefined;
}

/** @param {string} state */
const isUnknown = (state) => state === "Unknown";

/** @type {Action[]} The safest first. */
export const ACTIONS = [
  {
    name: "query",
    verb: "resolve",
    label: "Ask again",
    meaning:
      "Asks the supplier now what became of the order. An order that it has is confirmed. This cannot order twice.",
    fits: (state, kind) => isUnknown(state) && kind !== "command",
  },
  {
    name: "resend",
    verb: "resolve",
    label: "Resend",
    meaning:
      "Permits one more send under the same key, or one more run of a command. It is refused where that could take effect twice.",
    risk: "If the first attempt did take effect, or still does, it will have happened twice.",
    fits: isUnknown,
  },
  {
    name: "confirm",
    verb: "resolve",
    label: "Confirm",
    meaning:
      "Records on your word that it took effect. taskwell does not check this, and it cannot be undone.",
    fits: isUnknown,
  },
  {
    name: "abandon",
    verb: "resolve",
    label: "Abandon",
    meaning:
      "Closes the task as having had no effect. It is refused while a send may still land, and cannot be undone.",
    risk: "If the supplier does fill the order, taskwell's record will say that it was not delivered.",
    fits: isUnknown,
  },
  {
    name: "reject",
    verb: "resolve",
    label: "Reject",
    meaning:
      "Records on your word that the supplier refused the order. It is refused while a send may still land, and cannot be undone.",
    risk: "If the supplier does fill the order, taskwell's record will say that it was rejected, and a retry would order it again.",
    fits: (state, kind) => isUnknown(state) && kind !== "command",
  },
  {
    name: "retry",
    verb: "retry",
    label: "Retry",
    meaning: "Submits the same draft as a new task, whose id ends in ~retry. Asking twice makes one task.",
    risk: "A callback said that the supplier has the order, so a retry may order it a second time.",
    fits: (state) => state === "Failed" || state === "Cancelled",
    whyLeftOut: whyNotRetried,
  },
  {
    name: "cancel",
    verb: "cancel",
    label: "Cancel",
    meaning:
      "Stops what has not happened yet. An order that may have reached the supplier stays Unknown until it answers.",
    fits: (state) => state === "Queued" || state === "Running" || isUnknown(state),
  },
];
