// A modal dialog that shows one form after another. The page gets a `decided` event when it closes.

import { html } from "./dom.js";

/** @import { Child } from "./dom.js" */

export class Dialog {
  dialog = html("dialog", { id: "decision", "aria-labelledby": "decision-title" });
  closed = new AbortController();

  constructor() {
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
}
