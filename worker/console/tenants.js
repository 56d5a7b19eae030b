// Reads and shows what the API gives for one tenant at a time.

import { addressOf } from "./address.js";
import { html } from "./dom.js";
import { ALL, session } from "./session.js";

/** @import { Address } from "./address.js" */
/** @import { Child } from "./dom.js" */

const READ_AT_ONCE = 12;

/** A page of tenants ends once it has reached either. */
const ENOUGH_SHOWN = 12;
const ENOUGH_READ = 240;

/** @param {string} scope */
export function tenantsIn(scope) {
  return scope === ALL ? session.tenants : [scope];
}

/**
 * A few at a time, since a request that waits in the browser uses up its time-out.
 * @template T
 * @param {string[]} tenants
 * @param {(tenant: string) => Promise<T>} read
 * @param {(sofar: T[]) => boolean} [isEnough]
 */
export async function readEach(tenants, read, isEnough = () => false) {
  /** @type {T[]} */
  const values = [];
  while (values.length < tenants.length && !isEnough(values))
    values.push(...(await Promise.all(tenants.slice(values.length, values.length + READ_AT_ONCE).map(read))));
  return values;
}

/**
 * A card for each tenant that has something to show, from the one that the address names, and links to the rest.
 * @param {Address} address
 * @param {(tenant: string) => Promise<Child[]>} read
 * @param {Child} ifNone
 */
export async function tenantSections({ tab, tenant: scope, query }, read, ifNone) {
  const all = tenantsIn(scope);
  const first = Math.max(0, all.indexOf(`${query.from}`));
  /** @param {string} tenant */
  async function section(tenant) {
    const content = await read(tenant);
    const title = tenant !== session.scope && html("h2", {}, `Tenant ${tenant}`);
    return content.length > 0 && html("section", { class: "card" }, title, ...content);
  }
  /** @type {(text: string, from?: string) => Child} */
  const link = (text, from) => html("a", { href: addressOf(scope, tab, "", { ...query, from }) }, text);

  const sections = await readEach(
    all.slice(first),
    section,
    (sofar) => sofar.length >= ENOUGH_READ || sofar.filter(Boolean).length >= ENOUGH_SHOWN,
  );
  const end = first + sections.length;
  return [
    ...(sections.some(Boolean) ? sections.filter(Boolean) : [ifNone]),
    sections.length < all.length &&
      html(
        "div",
        { class: "buttons pager", id: "tenants" },
        html("span", { class: "muted" }, `Tenants ${first + 1} to ${end} of ${all.length}`),
        first > 0 && link("First tenants"),
        end < all.length && link("Next tenants", all[end]),
      ),
  ];
}
