// The dialog that plans and starts an action on many tasks. The daemon carries it out, and report.js shows that.

import { actionButtons, forceFields, noteField } from "./actions.js";
import { addressOf, go } from "./address.js";
import { Refusal, labelText, path, post } from "./api.js";
import { Dialog, phraseField, submitButton } from "./dialog.js";
import { html } from "./dom.js";
import { inline, note, taskLink } from "./parts.js";
import { ALL } from "./session.js";
import { count, counted, localTime, sentence } from "./words.js";

/** @import { Action } from "./actions.js" */
/** @import { Child } from "./dom.js" */
/** @import { Bulk, BulkGroup, BulkHead, Query } from "./shapes.js" */

/** @type {Record<string, (value: string) => string>} */
const FILTER_WORDS = {
  to: (value) => `supplier ${value}`,
  reason: (value) => (value === "none" ? "no reason" : `reason ${value}`),
  needs_person: () => "needs a person",
  since: (value) => `created since ${localTime(value)}`,
  finished_since: (value) => `finished since ${localTime(value)}`,
  cursor: () => "older than an earlier part",
  ids: () => "named by id",
  unsafe_in: (value) => `refused as unsafe in action ${value}`,
};

/** @param {string} pair As in a query. */
function filterWords(pair) {
  const [[name, value]] = new URLSearchParams(pair);
  const [key, ...rest] = pair.slice("label=".length).replaceAll("+", " ").split(":");
  if (name === "label" && rest.length > 0)
    return `label ${labelText([decodeURIComponent(key), decodeURIComponent(rest.join(":"))])}`;
  return FILTER_WORDS[name]?.(value) ?? `${name.replace("_", " ")} ${value}`;
}

/**
 * Which tasks it is about, as the daemon understood that.
 * @param {BulkHead} bulk
 */
export function scopeWords({ scope, tenant }) {
  const pairs = scope.split("&").filter(Boolean);
  const isWide = !/(^|&)(to|command|queue|endpoint|order_id|ids|unsafe_in)\b/.test(scope);
  const parts = [tenant ? `tenant ${tenant}` : "all tenants", ...pairs.map(filterWords)];
  return [...parts, ...(isWide ? ["any supplier, command, queue or endpoint"] : [])].join(", ");
}

/**
 * @param {BulkGroup} group
 * @param {string} title
 */
function previewOf(group, title) {
  const more = group.count - group.sample.length;
  return note(
    group.outcome === "pending" ? "Running" : "Cancelled",
    html("strong", {}, title),
    inline(
      ...group.sample.map(({ tenant, id, retried_as }) => taskLink(tenant, retried_as ?? id)),
      more > 0 && `and ${count(more)} more`,
    ),
  );
}

/**
 * @param {Action} action
 * @param {string} tenant
 * @param {Query} filter
 * @param {{remark?: Child, unsafeIn?: string}} [more] With `unsafeIn`, it forces what that action had refused.
 */
export async function planBulk(action, tenant, filter, { remark, unsafeIn } = {}) {
  const dialog = new Dialog();
  const force = unsafeIn !== undefined;
  const label = force ? `Force ${action.name}` : action.label;
  /** @type {Bulk} */
  let plan;

  dialog.show(label, [html("p", { role: "status" }, "Finding the tasks…")]);
  try {
    plan = await post("bulk", { ...filter, tenant }, { action: action.name, force, unsafe_in: unsafeIn });
  } catch (error) {
    return dialog.show(label, [
      note("Failed", "Nothing was changed. ", sentence(Refusal.from(error).message)),
    ]);
  }

  const { id, pending, groups, next } = plan;
  const title = `${label}: ${counted(pending, "task")}`;
  const isFinal = ["confirm", "abandon", "reject", "cancel"].includes(action.name);
  const fields = force
    ? forceFields(action, pending)
    : [noteField(action), isFinal && pending > 1 && phraseField(`${action.name} ${pending}`)];
  dialog.show(
    title,
    [
      html("p", { id: "scope-words" }, html("strong", {}, "Scope: "), `${scopeWords(plan)}.`),
      remark,
      html("p", {}, pending > 0 ? action.meaning : "There is nothing to do."),
      ...groups.map((group) =>
        previewOf(group, `${count(group.count)} ${group.text.replace("still to do, and ", "")}`),
      ),
      next &&
        note(
          "Unknown",
          `These are the newest ${count(plan.total)}. Older tasks match too, and are left alone.`,
        ),
      ...(pending > 0 ? fields : []),
    ],
    pending > 0 && submitButton(title, force ? "force" : "go"),
    async ({ note }) => {
      await post(path`bulk/${id}/start`, { tenant }, { note });
      if (dialog.page?.isConnected) go(addressOf(plan.tenant ?? ALL, "actions", id));
    },
  );
}

/**
 * @param {string} tenant
 * @param {Query & import("./actions.js").Sort} filter
 * @param {(action: Action) => boolean} [offered]
 */
export function bulkButtons(tenant, filter, offered) {
  const buttons = actionButtons(filter, (action) => planBulk(action, tenant, filter), offered);
  // A button that comes to stand for other tasks is a new one.
  buttons.dataset.key = JSON.stringify([tenant, filter]);
  return buttons;
}
