// The part of the address after the #: a page, the name of a thing on it, and a query.

import { queryString } from "./api.js";
import { session } from "./session.js";

/** @import { Query } from "./shapes.js" */

/** @typedef {{tab: string, name: string, tenant: string, query: Query}} Address */

/** @returns {Address} */
export function currentAddress() {
  const [, tab = "", name = "", search] = /^#\/([a-z]*)\/?([^?]*)(.*)/s.exec(location.hash) ?? [];
  const given = new URLSearchParams(search);
  const { tenant, ...query } = Object.fromEntries(given);
  return {
    tab,
    // Unlike decodeURIComponent, this bears a stray %.
    name: new URLSearchParams(`name=${name.replace(/[+&]/g, encodeURIComponent)}`).get("name") ?? "",
    tenant: tenant || session.scope,
    query: given.has("label") ? { ...query, label: given.getAll("label") } : query,
  };
}

/**
 * @param {string | undefined} tenant
 * @param {string} tab
 * @param {string} [name]
 * @param {Query} [query]
 */
export function addressOf(tenant, tab, name = "", query = {}) {
  const search = queryString({ ...query, tenant: tenant === session.scope ? undefined : tenant });
  return `#/${tab}${name && `/${encodeURIComponent(name)}`}${search}`;
}

/**
 * @param {string | undefined} tenant
 * @param {Query} filter
 */
export function searchAddress(tenant, filter) {
  return addressOf(tenant, "tasks", "", filter);
}

/**
 * Shows that page afresh, even if it is the one on the screen.
 * @param {string} address
 */
export function go(address) {
  if (new URL(address, location.href).href === location.href)
    dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = address;
}
