// The tenant's token: asked for when the daemon wants one, and kept for this tab only.

import { byId } from "./dom.js";

const KEY = "taskwell-token";
const dialog = byId("sign-in", HTMLDialogElement);
const input = byId("token", HTMLInputElement);
const signOut = byId("sign-out", HTMLButtonElement);

/** @type {(() => void)[]} */
const waiting = [];

export function currentToken() {
  return sessionStorage.getItem(KEY);
}

/**
 * Settles once there is another token to try.
 * @param {string | null} refused
 * @returns {Promise<void>}
 */
export async function replaceToken(refused) {
  if (currentToken() !== refused) return;
  byId("sign-in-refused", HTMLElement).hidden = refused === null;
  if (!dialog.open) dialog.showModal();
  return new Promise((resume) => waiting.push(resume));
}

byId("sign-in-form", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(KEY, input.value.trim());
  input.value = "";
  signOut.hidden = false;
  dialog.close();
  waiting.splice(0).forEach((resume) => resume());
});

// Nothing works without a token, so Escape does not get rid of the question.
dialog.addEventListener("close", () => {
  if (waiting.length > 0 && !dialog.open) dialog.showModal();
});

signOut.hidden = currentToken() === null;
signOut.addEventListener("click", () => {
  sessionStorage.removeItem(KEY);
  location.reload();
});
