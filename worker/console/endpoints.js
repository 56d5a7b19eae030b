// The endpoints, of all accounts or of one, with their health.

import { addressOf, go } from "./address.js";
import { Refusal, get } from "./api.js";
import { pauseButton } from "./change.js";
import { field } from "./dialog.js";
import { fill, html } from "./dom.js";
import { inline, nothing, pager, pill, table, time } from "./parts.js";
import { ALL } from "./session.js";
import { tenantSections } from "./tenants.js";

/** @import { Endpoint } from "./shapes.js" */

/** @param {Endpoint} endpoint */
export function health({ state, failing_since }) {
  if (state === "disabled") return pill("Disabled", "Failed");
  return inline(
    state === "paused" && pill("Paused", "Cancelled"),
    failing_since ? pill("Failing", "Unknown") : state === "enabled" && pill("Healthy", "Succeeded"),
  );
}

/** @param {Endpoint} endpoint */
export function lastFailure({ last_failure }) {
  return last_failure && inline(html("code", {}, last_failure.reason), time(last_failure.at));
}

/**
 * @param {Endpoint} endpoint
 * @param {string} tenant
 */
export function endpointPauseButton({ name, state }, tenant) {
  return pauseButton("endpoint", { name, paused: state !== "enabled" }, tenant);
}

/**
 * @param {Endpoint} endpoint
 * @param {string} tenant
 */
function row(endpoint, tenant) {
  const { name, account, url } = endpoint;
  return [
    html("a", { href: addressOf(tenant, "endpoints", name), "data-row": true }, name),
    account && html("a", { href: addressOf(tenant, "endpoints", "", { account }) }, account),
    html("span", { class: "clip muted", title: url }, url),
    health(endpoint),
    lastFailure(endpoint),
    endpointPauseButton(endpoint, tenant),
  ];
}

/** @type {import("./main.js").Page} */
export function endpointsPage(root, address) {
  const { tenant: scope, query } = address;
  const { account, cursor } = query;
  const results = html("div", { class: "stack" });
  const form = html(
    "form",
    { class: "filters" },
    field("Account", { name: "account", value: account?.toString() }),
    html("button", { class: "primary" }, "Search"),
  );

  /** @param {string} tenant */
  async function read(tenant) {
    /** @type {{endpoints: Endpoint[], next?: string}} */
    const { endpoints, next } = await get("endpoints", { tenant, account, cursor }).catch((error) => {
      if (scope === ALL && Refusal.from(error).code === "not_allowed") return { endpoints: [] };
      throw error;
    });
    const rows = endpoints.map((endpoint) => row(endpoint, tenant));
    if (rows.length === 0) return [];
    return [
      table(["Endpoint", "Account", "URL", "Health", "Last failure", ""], rows),
      pager((cursor) => addressOf(tenant, "endpoints", "", { account, cursor }), cursor, next),
    ];
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    go(addressOf(scope, "endpoints", "", { account: `${new FormData(form).get("account")}`.trim() }));
  });
  root.append(html("header", {}, html("h1", { class: "grow" }, "Endpoints"), form), results);
  return async () =>
    fill(results, ...(await tenantSections(address, read, nothing("There is no such endpoint."))));
}
