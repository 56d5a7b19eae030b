// The dialog in which a person acts on one task. Force is a step of its own, offered only after a refusal.

import { actionButtons, forceFields, noteField } from "./actions.js";
import { addressOf, go } from "./address.js";
import { Refusal, path, post } from "./api.js";
import { Dialog, field, submitButton } from "./dialog.js";
import { html } from "./dom.js";
import { attemptsOf, inline, note, tenantTag } from "./parts.js";
import { sentence } from "./words.js";

/** @import { Action } from "./actions.js" */
/** @import { Task } from "./shapes.js" */

const STALE =
  "There has been a send, a run or a decision that you had not seen, and it may have worked. Read the timeline again before you decide.";

/** It is about the task as it was on the screen when its button was pressed. */
class Decision extends Dialog {
  /**
   * @param {Action} action
   * @param {Task} task
   */
  constructor(action, task) {
    super();
    this.action = action;
    this.task = task;
    this.show(
      action.label,
      [
        this.subject(),
        html("p", {}, action.meaning),
        action.name === "confirm" &&
          field(task.delivery ? "The supplier's reference" : "Its result", { name: "reference" }),
        noteField(action),
      ],
      submitButton(action.label),
      (fields) => this.run(fields),
    );
  }

  subject() {
    return inline(html("code", {}, this.task.id), tenantTag(this.task.tenant));
  }

  /** @param {object} fields */
  async run(fields) {
    const { action, task } = this;
    const attempt = Math.max(0, ...attemptsOf(task).map(({ number }) => number));
    const body = action.verb === "resolve" ? { ...fields, action: action.name, attempt } : fields;
    try {
      this.granted(await post(path`tasks/${task.id}/${action.verb}`, { tenant: task.tenant }, body));
    } catch (error) {
      const { code, message } = Refusal.from(error);
      if (code !== "stale" && code !== "unsafe") throw error;
      this.tell(
        `${action.label}: refused as ${code}`,
        [
          note(
            "Unknown",
            html("strong", {}, "Nothing was changed."),
            code === "stale" ? STALE : sentence(message),
          ),
        ],
        code === "unsafe" && html("button", { class: "danger", name: "consider-force" }, "Force…"),
        () => this.considerForce(),
      );
    }
  }

  /** @param {Task} now */
  granted(now) {
    const { verb } = this.action;
    if (verb === "cancel" && now.finished_at && now.state !== "Cancelled")
      return this.tell("Cancel: too late", [
        note("Unknown", `The task had ${now.state.toLowerCase()} already.`),
      ]);
    this.dialog.close();
    if (verb === "retry" && this.page?.isConnected) go(addressOf(this.task.tenant, "tasks", now.id));
  }

  considerForce() {
    const title = `Force ${this.action.name}`;
    const remark =
      attemptsOf(this.task).some(({ reason, force }) => reason === "resend" && force) &&
      html("p", {}, "A resend of this task was forced before, and that one may have worked.");
    this.show(
      title,
      [this.subject(), ...forceFields(this.action, 1, remark)],
      submitButton(title, "force"),
      (fields) => this.run({ ...fields, force: true }),
    );
  }
}

/** @param {Task} task */
export function taskButtons(task) {
  return actionButtons(
    task,
    (action) => new Decision(action, task),
    ({ name }) => name !== "retry" || !task.retried_as,
  );
}
