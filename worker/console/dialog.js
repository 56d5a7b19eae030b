// A modal dialog that shows one form after another. The page gets a `decided` event when it closes.

import { Refusal } from "./api.js";
import { fill, html } from "./dom.js";
import { note } from "./parts.js";
import { sentence } from "./words.js";

/** @import { Child } from "./dom.js" */
/** @typedef {Record<string, string>} Fields What was typed, without what is empty. */

addEventListener("hashchange", () =>
  /** @type {HTMLDialogElement | null} */ (document.querySelector("#decision"))?.close(),
);

export class Dialog {
  dialog = html("dialog", { id: "decision", "aria-labelledby": "decision-title" });
  page = document.querySelector(".page");

  constructor() {
    this.dialog.addEventListener("close", () => {
      if (this.dialog.open) return;
      this.dialog.remove();
      this.page?.dispatchEvent(new Event("decided"));
    });
    this.open();
  }

  /**
   * If `onSubmit` is refused, the form says why and keeps what was typed.
   * @param {string} title
   * @param {Child[]} content
   * @param {Child} [button] Beside Close.
   * @param {(fields: Fields) => unknown} [onSubmit]
   */
  show(title, content, button, onSubmit) {
    const heading = html("h2", { id: "decision-title", tabindex: -1 }, title);
    const refused = html("div", { role: "alert", class: "refused" });
    const closer = html(
      "button",
      { type: "button", name: "close", click: () => this.dialog.close() },
      "Close",
    );
    const buttons = html("div", { class: "buttons end" }, closer, button);
    const form = html("form", { class: "stack" }, heading, ...content, refused, buttons);

    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (form.ariaBusy) return;
      const typed = [...new FormData(form)].map(([name, value]) => [name, `${value}`.trim()]);
      form.ariaBusy = "true";
      try {
        await onSubmit?.(Object.fromEntries(typed.filter(([name, value]) => value && name !== "phrase")));
      } catch (error) {
        const { message, isDoubtful } = Refusal.from(error);
        const verdict = isDoubtful ? "This may or may not have been done." : "Nothing was changed.";
        fill(refused, note("Failed", html("strong", {}, verdict), sentence(message)));
        this.open();
      }
      form.ariaBusy = null;
    });
    this.dialog.replaceChildren(form);
    // Never a button, which a second Enter would press.
    (form.querySelector("input") ?? heading).focus();
  }

  /**
   * Tells what came of a request, even to somebody who pressed Escape while it was under way.
   * @type {Dialog["show"]}
   */
  tell(...form) {
    this.open();
    this.show(...form);
  }

  open() {
    if (this.dialog.open || !this.page?.isConnected) return;
    document.body.append(this.dialog);
    this.dialog.showModal();
  }
}

/**
 * @param {string} label
 * @param {string} [name]
 */
export function submitButton(label, name = "go") {
  return html("button", { class: name === "go" ? "primary" : "primary danger", name }, label);
}

/**
 * @param {string} title
 * @param {import("./dom.js").Attributes} attributes
 */
export function field(title, attributes) {
  return html("label", {}, title, html("input", { spellcheck: "false", autocomplete: "off", ...attributes }));
}

/**
 * A field that keeps its form from being sent until the phrase is typed.
 * @param {string} phrase
 */
export function phraseField(phrase) {
  return field(`Type “${phrase}” to go on`, {
    name: "phrase",
    required: true,
    pattern: phrase,
    title: phrase,
  });
}
