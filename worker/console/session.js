// Who is signed in, and whose tasks the console shows. An admin chooses that with /?tenant=NAME.

import { byId, fill, html } from "./dom.js";

/** @import { Status } from "./shapes.js" */

export const ALL = "*";
const KEY = "taskwell-tenant";

export const session = {
  admin: false,
  /** A tenant, or ALL. Empty until the daemon has answered. */
  scope: "",
  /** @type {string[]} Those that the caller may act for. */
  tenants: [],
};

/** @param {Status} status */
function showWho({ tenant, admin }) {
  const names = [...new Set([ALL, ...session.tenants, session.scope])];
  const change = (/** @type {Event} */ event) => {
    const { value } = /** @type {HTMLSelectElement} */ (event.target);
    const tab = /^#\/[a-z]+/.exec(location.hash)?.[0] ?? "";
    location.assign(`?tenant=${encodeURIComponent(value)}${tab}`);
  };
  fill(
    byId("who", HTMLElement),
    admin &&
      html(
        "select",
        { id: "scope", "aria-label": "Whose tasks are shown", change },
        ...names.map((name) =>
          html(
            "option",
            { value: name, selected: name === session.scope },
            name === ALL ? "All tenants" : name,
          ),
        ),
      ),
    html("span", { class: "muted" }, "Signed in as ", html("strong", {}, tenant), admin && " (admin)"),
  );
}

/**
 * False if the console is starting afresh, because this tab belonged to another tenant.
 * @param {Status} status
 */
export function takeIdentity(status) {
  const before = sessionStorage.getItem(KEY);
  sessionStorage.setItem(KEY, status.tenant);
  if ((before !== null && before !== status.tenant) || (session.scope && session.admin !== status.admin)) {
    document.body.replaceChildren();
    history.replaceState(null, "", location.pathname);
    location.reload();
    return false;
  }

  session.admin = status.admin;
  session.tenants = status.tenants ?? [status.tenant];
  session.scope ||=
    new URLSearchParams(location.search).get("tenant") || (session.tenants.length > 1 ? ALL : status.tenant);
  showWho(status);
  return true;
}
