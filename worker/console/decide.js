// The dialog in which a person acts on tasks: a preview, the work, its outcome, and force as a step of its own.

import { ACTIONS } from "./actions.js";
import { Refusal } from "./api.js";
import { DOUBTFUL_CODES, changeAll, findIds } from "./bulk.js";
import { html } from "./dom.js";
import { count, counted, sentence } from "./words.js";

/** @import { Action } from "./actions.js" */
/** @import { Query, Task } from "./api.js" */
/** @import { Outcome } from "./bulk.js" */
/** @import { Child } from "./dom.js" */

/** @typedef {{id: string} | {filter: Query, keep?: (task: Task) => boolean}} Target */

const SAMPLE_IDS = 4;
const REDRAW_MS = 200;

/** @param {string[]} ids */
function sample(ids) {
  const more = ids.length - SAMPLE_IDS;
  const shown = ids.slice(0, SAMPLE_IDS).map((id) => html("code", {}, id));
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

/** @param {{refusal: Refusal, ids: string[]}} alike */
function refusalNote({ refusal, ids }) {
  const doubtful = DOUBTFUL_CODES.includes(refusal.code);
  const verdict = doubtful ? "may or may not have been changed" : `refused as ${refusal.code}`;
  return html(
    "div",
    { class: `note ${refusal.code === "unsafe" ? "unknown" : "failed"}` },
    html("strong", {}, `${counted(ids.length, "task")} ${verdict}`),
    html("p", {}, sentence(refusal.message), doubtful && " Look at their timelines before you repeat this."),
    sample(ids),
  );
}

class Decision {
  dialog = html("dialog", { id: "decision", "aria-labelledby": "decision-title" });
  closed = new AbortController();

  /** @param {Action} action */
  constructor(action) {
    this.action = action;
    this.dialog.addEventListener("close", () => {
      this.closed.abort();
      this.dialog.remove();
      document.querySelector(".page")?.dispatchEvent(new Event("decided"));
    });
    document.body.append(this.dialog);
    this.dialog.showModal();
  }

  /**
   * @param {string} title
   * @param {Child[]} content
   * @param {Child[]} buttons
   * @param {(fields: Record<string, string>) => void} [onSubmit]
   */
  show(title, content, buttons, onSubmit) {
    const form = html(
      "form",
      { class: "stack" },
      html("h2", { id: "decision-title" }, title),
      ...content,
      html("div", { class: "buttons end" }, ...buttons),
    );
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const typed = [...new FormData(form)].map(([name, value]) => [name, `${value}`.trim()]);
      onSubmit?.(Object.fromEntries(typed.filter(([name, value]) => value && name !== "phrase")));
    });
    this.dialog.replaceChildren(form);
    /** @type {HTMLElement | null} */ (form.querySelector("input, button"))?.focus();
  }

  /** @param {string} label */
  closer(label) {
    return html("button", { type: "button", name: "close", click: () => this.dialog.close() }, label);
  }

  /** @param {Target} target */
  async begin(target) {
    if ("id" in target) return this.preview([target.id]);
    const found = html("p", { role: "status" }, "Finding the tasks…");
    this.show(this.action.label, [found], [this.closer("Close")]);
    try {
      const ids = await findIds(target.filter, target.keep ?? (() => true), this.closed.signal, (number) => {
        found.textContent = `Finding the tasks… ${count(number)}`;
      });
      if (ids.length > 0) this.preview(ids);
      else found.textContent = "No task matches any more.";
    } catch (error) {
      found.textContent = sentence(Refusal.from(error).message);
    }
  }

  /**
   * From here on the ids are fixed: what was previewed is all that can be changed.
   * @param {string[]} ids
   */
  preview(ids) {
    const { name, verb, label, meaning } = this.action;
    const alone = ids.length === 1;
    this.show(
      `${label}: ${counted(ids.length, "task")}`,
      [
        html("p", {}, meaning),
        sample(ids),
        name === "confirm" &&
          alone &&
          html("label", {}, "The supplier's reference", html("input", { name: "reference" })),
        verb === "resolve" &&
          html("label", {}, "Note for the record (optional)", html("input", { name: "note" })),
        (name === "confirm" || name === "cancel") && !alone && phraseField(`${name} ${ids.length}`),
      ],
      [
        this.closer("Close"),
        html("button", { class: "primary", name: "go" }, `${label}: ${counted(ids.length, "task")}`),
      ],
      (fields) => this.run(ids, verb === "resolve" ? { action: name, ...fields } : {}),
    );
  }

  /**
   * @param {string[]} ids
   * @param {object} body
   */
  async run(ids, body) {
    const stopped = new AbortController();
    const bar = html("progress", { max: ids.length, value: 0, "aria-label": "Progress" });
    const text = html("p", { class: "muted" }, "Starting…");
    let done = 0;
    const redraw = setInterval(() => {
      bar.value = done;
      text.textContent = `${count(done)} of ${count(ids.length)}`;
    }, REDRAW_MS);

    this.show(
      this.action.label,
      [bar, text],
      [html("button", { type: "button", click: () => stopped.abort() }, "Stop")],
    );
    this.closed.signal.addEventListener("abort", () => stopped.abort());
    const outcome = await changeAll(ids, this.action.verb, body, stopped.signal, (number) => (done = number));
    clearInterval(redraw);
    if (ids.length === 1 && outcome.accepted === 1 && this.action.verb !== "retry") this.dialog.close();
    else this.report(outcome);
  }

  /** @param {Outcome} outcome */
  report({ accepted, refusals, untried }) {
    const groups = [...refusals.values()];
    const unsafe = groups.flatMap(({ refusal, ids }) => (refusal.code === "unsafe" ? ids : []));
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

  /** @param {string[]} ids */
  considerForce(ids) {
    const { name, risk } = this.action;
    this.show(
      `Force ${name}: ${counted(ids.length, "task")}`,
      [
        html(
          "div",
          { class: "note failed" },
          html("strong", {}, risk),
          html("p", {}, "Go on only if you know that it has not taken effect and never will."),
        ),
        sample(ids),
        html(
          "label",
          {},
          "How do you know? This is kept with each task.",
          html("input", { name: "note", required: true, pattern: ".*\\S.*" }),
        ),
        phraseField(`force ${ids.length}`),
      ],
      [this.closer("Close"), html("button", { class: "primary danger", name: "force" }, `Force ${name}`)],
      (fields) => this.run(ids, { action: name, ...fields, force: true }),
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
        click: () => new Decision(action).begin(target),
      },
      action.label,
    ),
  );
  return html("div", { class: "buttons" }, ...buttons);
}
