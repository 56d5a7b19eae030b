// The dialog in which a person acts on tasks: a preview, the work, its outcome, and force as a step of its own.

import { ACTIONS } from "./actions.js";
import { Refusal } from "./api.js";
import { DOUBTFUL_CODES, changeAll, findTasks } from "./bulk.js";
import { Dialog } from "./dialog.js";
import { html } from "./dom.js";
import { count, counted, sentence } from "./words.js";

/** @import { Action } from "./actions.js" */
/** @import { Query, Task } from "./api.js" */
/** @import { Outcome, Seen } from "./bulk.js" */
/** @import { Child } from "./dom.js" */

/** @typedef {(Seen & {forcedBefore: boolean}) | {filter: Query, keep?: (task: Task) => boolean}} Target */

const SAMPLE_IDS = 4;
const REDRAW_MS = 200;
const STALE =
  "Nothing was changed. There has been a send, a run or a decision that you have not seen here, and it may have worked. Open the task, read its timeline, and decide there.";

/** @param {Seen[]} tasks */
function sample(tasks) {
  const more = tasks.length - SAMPLE_IDS;
  const shown = tasks.slice(0, SAMPLE_IDS).map(({ id }) => html("code", {}, id));
  return html("p", { class: "sample" }, ...shown, more > 0 && `and ${count(more)} more`);
}

/**
 * A field that keeps its form from being sent until the phrase is typed.
 * @param {string} phrase
 */
function phraseField(phrase) {
  const input = html("input", {
    name: "phrase",
    required: true,
    pattern: phrase,
    title: phrase,
    autocomplete: "off",
  });
  return html("label", {}, html("span", {}, "Type ", html("code", {}, phrase), " to go on"), input);
}

/** @param {{refusal: Refusal, tasks: Seen[]}} alike */
function refusalNote({ refusal, tasks }) {
  if (refusal.code === "stale")
    return html(
      "div",
      { class: "note unknown" },
      html("strong", {}, `${counted(tasks.length, "task")} skipped as stale`),
      html("p", {}, STALE),
      sample(tasks),
    );
  const doubtful = DOUBTFUL_CODES.includes(refusal.code);
  const verdict = doubtful ? "may or may not have been changed" : `refused as ${refusal.code}`;
  return html(
    "div",
    { class: `note ${refusal.code === "unsafe" ? "unknown" : "failed"}` },
    html("strong", {}, `${counted(tasks.length, "task")} ${verdict}`),
    html("p", {}, sentence(refusal.message), doubtful && " Look at their timelines before you repeat this."),
    sample(tasks),
  );
}

class Decision extends Dialog {
  /**
   * @param {Action} action
   * @param {Target} target
   */
  constructor(action, target) {
    super();
    this.action = action;
    this.target = target;
  }

  async begin() {
    const { action, target } = this;
    if ("id" in target) return this.preview([target], []);
    const found = html("p", { role: "status" }, "Finding the tasks…");
    const showCount = (/** @type {number} */ number) => {
      found.textContent = `Finding the tasks… ${count(number)}`;
    };
    this.show(action.label, [found], [this.closer("Close")]);
    try {
      const { filter, keep = () => true } = target;
      const { tasks, leftOut } = await findTasks(action, filter, keep, this.closed.signal, showCount);
      const notes = [...leftOut].map(([why, number]) =>
        html("div", { class: "note cancelled" }, `Skips ${counted(number, "task")}: ${why}.`),
      );
      if (tasks.length > 0) this.preview(tasks, notes);
      else if (notes.length > 0) found.replaceWith(html("p", {}, "No task is left."), ...notes);
      else found.textContent = "No task matches any more.";
    } catch (error) {
      found.textContent = sentence(Refusal.from(error).message);
    }
  }

  /**
   * From here on the tasks are fixed: what was previewed is all that can be changed.
   * @param {Seen[]} tasks
   * @param {Child[]} notes
   */
  preview(tasks, notes) {
    const { name, verb, label, meaning } = this.action;
    const alone = tasks.length === 1;
    this.show(
      `${label}: ${counted(tasks.length, "task")}`,
      [
        html("p", {}, meaning),
        sample(tasks),
        ...notes,
        name === "confirm" &&
          alone &&
          html("label", {}, "The supplier's reference", html("input", { name: "reference" })),
        verb === "resolve" &&
          html("label", {}, "Note for the record (optional)", html("input", { name: "note" })),
        (name === "confirm" || name === "cancel") && !alone && phraseField(`${name} ${tasks.length}`),
      ],
      [
        this.closer("Close"),
        html("button", { class: "primary", name: "go" }, `${label}: ${counted(tasks.length, "task")}`),
      ],
      (fields) => this.run(tasks, verb === "resolve" ? { action: name, ...fields } : {}),
    );
  }

  /**
   * @param {Seen[]} tasks
   * @param {object} body
   */
  async run(tasks, body) {
    const stopped = new AbortController();
    const bar = html("progress", { max: tasks.length, value: 0, "aria-label": "Progress" });
    const text = html("p", { class: "muted" }, "Starting…");
    let done = 0;
    const redraw = setInterval(() => {
      bar.value = done;
      text.textContent = `${count(done)} of ${count(tasks.length)}`;
    }, REDRAW_MS);

    this.show(
      this.action.label,
      [bar, text],
      [html("button", { type: "button", click: () => stopped.abort() }, "Stop")],
    );
    this.closed.signal.addEventListener("abort", () => stopped.abort());
    const change = { verb: this.action.verb, body, filtered: "filter" in this.target };
    const outcome = await changeAll(tasks, change, stopped.signal, (number) => (done = number));
    clearInterval(redraw);
    if (tasks.length === 1 && outcome.accepted === 1 && this.action.verb !== "retry") this.dialog.close();
    else this.report(outcome);
  }

  /** @param {Outcome} outcome */
  report({ accepted, refusals, untried }) {
    const groups = [...refusals.values()];
    const unsafe = groups.flatMap(({ refusal, tasks }) => (refusal.code === "unsafe" ? tasks : []));
    this.show(
      `${this.action.label}: outcome`,
      [
        accepted > 0 &&
          html(
            "div",
            { class: "note succeeded" },
            html("strong", {}, `${counted(accepted, "task")} accepted`),
          ),
        ...groups.map(refusalNote),
        untried > 0 &&
          html("div", { class: "note cancelled" }, `Stopped before the last ${counted(untried, "task")}.`),
        unsafe.length > 0 &&
          html(
            "p",
            {},
            "What was refused is unchanged. Only the supplier can tell you whether it is safe after all.",
          ),
      ],
      [
        this.closer("Close"),
        unsafe.length > 0 && html("button", { class: "danger", name: "consider-force" }, "Force…"),
      ],
      () => this.considerForce(unsafe),
    );
  }

  /** @param {Seen[]} tasks */
  considerForce(tasks) {
    const { name, risk } = this.action;
    this.show(
      `Force ${name}: ${counted(tasks.length, "task")}`,
      [
        html(
          "div",
          { class: "note failed" },
          html("strong", {}, risk),
          html("p", {}, "Go on only if you know that it has not taken effect and never will."),
          "id" in this.target &&
            this.target.forcedBefore &&
            html("p", {}, "A resend of this task was forced before, and that one may have worked."),
        ),
        sample(tasks),
        this.action.verb === "resolve" &&
          html(
            "label",
            {},
            "How do you know? This is kept with each task.",
            html("input", { name: "note", required: true, pattern: ".*\\S.*" }),
          ),
        phraseField(`force ${tasks.length}`),
      ],
      [this.closer("Close"), html("button", { class: "primary danger", name: "force" }, `Force ${name}`)],
      (fields) => this.run(tasks, { action: name, ...fields, force: true }),
    );
  }
}

/**
 * A button for each action that fits tasks of this state and kind.
 * @param {{state: string, kind?: string}} tasks
 * @param {Target} target
 * @param {(action: Action) => boolean} [offered]
 */
export function actionButtons({ state, kind }, target, offered = () => true) {
  const buttons = ACTIONS.filter((action) => action.fits(state, kind) && offered(action)).map((action) =>
    html(
      "button",
      {
        type: "button",
        name: action.name,
        title: action.meaning,
        "data-key": `${action.name} ${JSON.stringify(target)}`,
        click: () => new Decision(action, target).begin(),
      },
      action.label,
    ),
  );
  return html("div", { class: "buttons" }, ...buttons);
}
