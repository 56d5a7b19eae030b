// The tenant's token: asked for when the daemon wants one, and kept for this tab only.
// A new token starts the console afresh, so nothing of one tenant is left for the next.

import { byId } from "./dom.js";

const KEY = "taskwell-token";
const dialog = byId("sign-in", HTMLDialogElement);
const signOut = byId("sign-out", HTMLButtonElement);

/** It stays the same for as long as this page lives. */
const token = sessionStorage.getItem(KEY);

export function currentToken() {
  return token;
}

/** @returns {Promise<never>} */
export function askForToken() {
  if (!dialog.open) {
    document.body.replaceChildren(dialog);
    document.title = "taskwell";
    byId("sign-in-refused", HTMLElement).hidden = token === null;
    dialog.showModal();
  }
  return new Promise(() => {});
}

byId("sign-in-form", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(KEY, byId("token", HTMLInputElement).value.trim());
  location.reload();
});

// Nothing works without a token, so Escape does not get rid of the question.
dialog.addEventListener("close", () => dialog.showModal());

signOut.hidden = token === null;
signOut.addEventListener("click", () => {
  sessionStorage.clear();
  location.replace(location.pathname);
});

// Back may bring a page from memory that was signed in as somebody else.
addEventListener("pageshow", (event) => event.persisted && location.reload());
