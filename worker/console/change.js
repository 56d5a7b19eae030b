// Buttons that ask first and then make one request, such as those that pause and resume.

import { path, post } from "./api.js";
import { Dialog, submitButton } from "./dialog.js";
import { html } from "./dom.js";

/** @import { Child } from "./dom.js" */

/**
 * @typedef {object} Change
 * @property {string} name
 * @property {string} label
 * @property {string} title
 * @property {string} meaning
 * @property {() => Child[]} [fields]
 * @property {(fields: import("./dialog.js").Fields) => Promise<Child>} act Gives what there is to tell, if anything.
 */

/** @param {Change} change */
export function changeButton({ name, label, title, meaning, fields = () => [], act }) {
  function ask() {
    const dialog = new Dialog();
    dialog.show(title, [html("p", {}, meaning), ...fields()], submitButton(label), async (typed) => {
      const outcome = await act(typed);
      if (outcome) dialog.tell(title, [html("p", { role: "status" }, outcome)]);
      else dialog.dialog.close();
    });
  }
  return html("button", { type: "button", name, "data-key": title, click: ask }, label);
}

const SHARED = [
  "Its tasks are still accepted, and wait until it is resumed: for every tenant, on every host.",
  "Its waiting tasks go on: for every tenant, on every host.",
];

/** What a pause and a resume mean. */
const MEANINGS = {
  supplier: SHARED,
  command: SHARED,
  queue: [
    "Workers get no jobs from it until it is resumed. Running jobs go on.",
    "Workers get its jobs again.",
  ],
  schedule: ["Its ticks make no tasks until it is resumed.", "Its ticks make tasks again."],
  endpoint: [
    "Its deliveries wait until it is resumed.",
    "Deliveries to it go on. What it missed while it was disabled takes a replay.",
  ],
};

/**
 * @param {keyof MEANINGS} sort
 * @param {{name: string, paused: boolean}} thing
 * @param {string} [tenant] Suppliers and commands have none.
 */
export function pauseButton(sort, { name, paused }, tenant) {
  const [verb, label] = paused ? ["resume", "Resume"] : ["pause", "Pause"];
  return changeButton({
    name: verb,
    label,
    title: `${label} the ${sort} ${name}${tenant ? ` of ${tenant}` : ""}`,
    meaning: MEANINGS[sort][Number(paused)],
    act: async () => {
      const now = await post(path`${sort}s/${name}/${verb}`, { tenant });
      return paused && now.paused && "It is still paused, because the settings say paused = yes.";
    },
  });
}
