// What a person can do to tasks, and what each choice means.

import { field, phraseField } from "./dialog.js";
import { html } from "./dom.js";
import { live } from "./live.js";
import { note } from "./parts.js";

/** @import { Target } from "./shapes.js" */

/**
 * @typedef {Target & {state?: string, kind?: string}} Sort What some tasks are known to have in common.
 * @typedef {object} Action
 * @property {string} name
 * @property {"cancel" | "resolve" | "retry"} verb
 * @property {string} label
 * @property {string} meaning
 * @property {string} [risk] What can go wrong if it is forced.
 * @property {(sort: Sort) => boolean} fits
 */

/** @param {Sort} sort */
const isUnknown = ({ state }) => state === "Unknown";

/** @param {Sort} sort */
const mayBeOrder = ({ kind = "deliver", command, queue, endpoint }) =>
  kind === "deliver" && !command && !queue && !endpoint;

/** @param {Sort} sort */
const mayHaveQuery = ({ to }) =>
  live.status?.suppliers.some(({ name, can_query }) => can_query && name === (to ?? name)) ?? false;

/** @type {Action[]} The safest first. */
export const ACTIONS = [
  {
    name: "query",
    verb: "resolve",
    label: "Ask again",
    meaning:
      "Asks the supplier now what became of the order. An order that it has is confirmed. This cannot order twice.",
    fits: (sort) => isUnknown(sort) && mayBeOrder(sort) && mayHaveQuery(sort),
  },
  {
    name: "resend",
    verb: "resolve",
    label: "Resend",
    meaning:
      "Permits one more send under the same key, or one more run of a command or job. It is refused where that could take effect twice.",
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
    risk: "If it does take effect, taskwell's record will still say that it did not.",
    fits: isUnknown,
  },
  {
    name: "reject",
    verb: "resolve",
    label: "Reject",
    meaning:
      "Records on your word that the supplier refused the order. It is refused while a send may still land, and cannot be undone.",
    risk: "If the supplier does fill the order, taskwell's record will say that it was rejected, and a retry would order it again.",
    fits: (sort) => isUnknown(sort) && mayBeOrder(sort),
  },
  {
    name: "retry",
    verb: "retry",
    label: "Retry",
    meaning: "Submits the same draft as a new task, whose id ends in ~retry. Asking twice makes one task.",
    risk: "A retry may order a second time, or bring about what another task has made up for.",
    fits: ({ state }) => state === "Failed" || state === "Cancelled",
  },
  {
    name: "cancel",
    verb: "cancel",
    label: "Cancel",
    meaning:
      "Stops what has not happened yet. An order that may have reached the supplier stays Unknown until it answers.",
    fits: (sort) => sort.state === "Queued" || sort.state === "Running" || isUnknown(sort),
  },
];

/**
 * A button for each action that fits.
 * @param {Sort} sort
 * @param {(action: Action) => void} begin
 * @param {(action: Action) => boolean} [offered]
 */
export function actionButtons(sort, begin, offered = () => true) {
  const runs = Boolean(sort.command ?? sort.queue);
  const worded = ACTIONS.map((action) =>
    runs && action.name === "resend" ? { ...action, label: "Run again" } : action,
  );
  const buttons = worded
    .filter((action) => action.fits(sort) && offered(action))
    .map((action) =>
      html(
        "button",
        {
          type: "button",
          name: action.name,
          title: action.meaning,
          "data-key": action.name,
          click: () => begin(action),
        },
        action.label,
      ),
    );
  return html("div", { class: "buttons" }, ...buttons);
}

/** @param {Action} action */
export function noteField({ verb }) {
  return verb === "resolve" && field("Note for the record (optional)", { name: "note" });
}

/**
 * The warning and the fields that stand before force.
 * @param {Action} action
 * @param {number} tasks
 * @param {import("./dom.js").Child} [remark]
 */
export function forceFields({ verb, risk }, tasks, remark) {
  return [
    note(
      "Failed",
      html("strong", {}, risk),
      html("p", {}, "Go on only if you know that this will not happen."),
      remark,
    ),
    verb === "resolve" &&
      field("How do you know? This is kept with the task.", {
        name: "note",
        required: true,
        pattern: ".*\\S.*",
      }),
    phraseField(`force ${tasks}`),
  ];
}
