// One endpoint: its health, its deliveries with the receiver's replies, a test event and replay.

import { addressOf, searchAddress } from "./address.js";
import { get, listTasks, path, post } from "./api.js";
import { changeButton } from "./change.js";
import { field } from "./dialog.js";
import { fill, html } from "./dom.js";
import { endpointPauseButton, health, lastFailure } from "./endpoints.js";
import {
  attemptsOf,
  card,
  definitions,
  inline,
  nothing,
  pager,
  statePill,
  table,
  taskLink,
  tenantTag,
  time,
} from "./parts.js";
import { ALL } from "./session.js";
import { count, explain, localTime, momentFrom } from "./words.js";

/** @import { Endpoint, Task } from "./shapes.js" */

const DELIVERIES_SHOWN = "25";

/** @type {Record<string, string>} */
const DISABLED_BY = { gone: "The receiver answered 410 Gone.", failing: "It had failed for too long." };

/** @param {string} prefix */
function newId(prefix) {
  return `${prefix}-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;
}

/**
 * The dialog holds the id, so a request that is repeated after a lost answer makes one task.
 * @param {string} prefix
 */
const idField = (prefix) => html("input", { type: "hidden", name: "id", value: newId(prefix) });

/**
 * @param {Endpoint} endpoint
 * @param {string} tenant
 */
function testButton({ name }, tenant) {
  return changeButton({
    name: "test",
    label: "Send a test",
    title: `Send a test event to ${name}`,
    meaning: "The event goes to this endpoint alone, signed like any other.",
    fields: () => [field("Type", { name: "type", value: "taskwell.test" }), idField("test")],
    act: (typed) => post(path`endpoints/${name}/test`, { tenant }, typed).then(() => undefined),
  });
}

/**
 * @param {Endpoint} endpoint
 * @param {string} tenant
 */
function replayButton({ name }, tenant) {
  return changeButton({
    name: "replay",
    label: "Replay",
    title: `Replay events to ${name}`,
    meaning: "Sends the events of that time again, unless they have arrived or are still on their way.",
    fields: () => [
      field("Since", {
        name: "since",
        required: true,
        placeholder: `2h, or ${localTime(new Date().toISOString()).slice(0, 16)}`,
      }),
      field("Until (optional)", { name: "until" }),
      html(
        "label",
        { class: "choice" },
        html("input", { type: "checkbox", name: "all" }),
        "Also those that have arrived",
      ),
      idField("replay"),
    ],
    act: async ({ id, since, until, all }) => {
      const body = {
        id,
        since: momentFrom(since),
        until: until && momentFrom(until),
        all: all !== undefined,
      };
      await post(path`endpoints/${name}/replay`, { tenant }, body);
      return html(
        "span",
        {},
        "The task ",
        taskLink(tenant, id),
        " is making the deliveries. Its result is their number.",
      );
    },
  });
}

/** @param {Task} task */
function deliveryRow(task) {
  const sends = attemptsOf(task).filter(({ action }) => action === "send");
  const { status, reason, response } = sends.at(-1) ?? {};
  return [
    taskLink(task.tenant, task.id, true),
    html("code", {}, task.type),
    statePill(task),
    count(sends.at(-1)?.number ?? 0),
    inline(
      status ? `HTTP ${status}` : explain(reason ?? task.error?.code ?? task.reason),
      response && html("code", { class: "clip muted", title: response }, response),
    ),
    time(task.created_at),
  ];
}

/**
 * @param {Endpoint} endpoint
 * @param {string} tenant
 */
function facts(endpoint, tenant) {
  const { url, account, events, header_names, disabled_at, disabled_reason = "", failing_since } = endpoint;
  return definitions([
    ["URL", html("code", {}, url)],
    ["Account", account && html("a", { href: addressOf(tenant, "endpoints", "", { account }) }, account)],
    ["Events", inline(...events.map((pattern) => html("code", {}, pattern)))],
    ["Headers", header_names.join(", ")],
    ["Rate", endpoint.rate],
    [
      "Disabled",
      disabled_at &&
        inline(
          time(disabled_at),
          DISABLED_BY[disabled_reason],
          "Note since when it has failed. Then resume it, and replay from that time.",
        ),
    ],
    ["Failing since", failing_since && time(failing_since)],
    ["Last failure", lastFailure(endpoint)],
  ]);
}

/** @type {import("./main.js").Page} */
export function endpointPage(root, { name, tenant, query: { cursor } }) {
  return async () => {
    if (tenant === ALL) return location.replace("#/endpoints");
    /** @type {Endpoint} */
    const endpoint = await get(path`endpoints/${name}`, { tenant });
    const { tasks, next } = await listTasks(tenant, { endpoint: name, cursor, limit: DELIVERIES_SHOWN });
    const isEnabled = endpoint.state !== "disabled";

    fill(
      root,
      html(
        "header",
        {},
        html("h1", {}, name),
        html("span", { class: "grow" }, inline(tenantTag(tenant), health(endpoint))),
        html(
          "div",
          { class: "buttons" },
          isEnabled && testButton(endpoint, tenant),
          isEnabled && replayButton(endpoint, tenant),
          endpointPauseButton(endpoint, tenant),
        ),
      ),
      card("Endpoint", facts(endpoint, tenant)),
      card(
        inline(
          "Deliveries",
          html("a", { href: searchAddress(tenant, { endpoint: name, state: "Failed" }) }, "Only the failed"),
        ),
        tasks.length > 0
          ? table(
              ["Delivery", "Type", "State", "#Attempts", "Latest reply", "Created"],
              tasks.map(deliveryRow),
            )
          : nothing("There is none."),
        pager((cursor) => addressOf(tenant, "endpoints", name, { cursor }), cursor, next),
      ),
    );
  };
}
