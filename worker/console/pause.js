// The buttons with which an admin pauses and resumes a supplier or a command.

import { Refusal, changePause } from "./api.js";
import { Dialog } from "./dialog.js";
import { html } from "./dom.js";
import { sentence } from "./words.js";

const VERBS = {
  pause: {
    label: "Pause",
    meaning: "Its tasks are still accepted, and wait until it is resumed: for every tenant, on every host.",
  },
  resume: { label: "Resume", meaning: "Its waiting tasks go on: for every tenant, on every host." },
};

/** @type {(...request: Parameters<typeof changePause>) => void} */
const ask = (sort, name, verb) => {
  const { label, meaning } = VERBS[verb];
  const title = `${label} the ${sort} ${name}`;
  const dialog = new Dialog();
  const say = (/** @type {string} */ text) =>
    dialog.show(title, [html("p", { role: "status" }, text)], [dialog.closer("Close")]);

  dialog.show(
    title,
    [html("p", {}, meaning)],
    [dialog.closer("Close"), html("button", { class: "primary", name: "go" }, label)],
    async () => {
      try {
        const paused = await changePause(sort, name, verb);
        if (verb === "pause") say("It is paused.");
        else
          say(
            paused ? "It is still paused, because the settings say paused = yes." : "It is no longer paused.",
          );
      } catch (error) {
        say(sentence(Refusal.from(error).message));
      }
    },
  );
};

/** @type {(...request: Parameters<typeof changePause>) => HTMLElement} */
export const pauseButton = (sort, name, verb) =>
  html(
    "button",
    { type: "button", name: verb, "data-key": `${verb} ${sort} ${name}`, click: () => ask(sort, name, verb) },
    VERBS[verb].label,
  );
