// One task: its facts, its flow, its payload and its timeline.

import { addressOf } from "./address.js";
import { get, listTasks, path, readTask } from "./api.js";
import { taskButtons } from "./decide.js";
import { fill, html } from "./dom.js";
import { facts } from "./facts.js";
import { centreFlow, flowPicture } from "./flow.js";
import { card, inline, pill, statePill, tenantTag } from "./parts.js";
import { payloadOf } from "./payload.js";
import { ALL } from "./session.js";
import { readOrder, standing, withRetries } from "./story.js";
import { timeline } from "./timeline.js";

/** @import { Flow, Task } from "./shapes.js" */

const DEPENDENTS_SHOWN = "10";

/** In characters. A browser takes a second or more to lay out the largest payloads. */
const PAYLOAD_SHOWN = 20_000;

/**
 * This task may not be the last word on its order.
 * @param {Task} task
 */
async function storyCard(task) {
  const { tenant = "", order_id, id } = task;
  const tasks = order_id ? (await readOrder(tenant, order_id)).tasks : await withRetries(task);
  return (
    tasks.some((other) => other.id !== id && !other.retried_as) &&
    card(
      order_id ? "How this order stands now" : "How its retry stands now",
      standing(tasks),
      html("a", { href: addressOf(tenant, "find", order_id ?? id) }, "The whole story"),
    )
  );
}

/** @param {Task} task */
async function flowCard({ tenant = "", id }) {
  /** @type {Flow} */
  const flow = await get(path`tasks/${id}/flow`, { tenant });
  return (
    flow.tasks.length > 1 &&
    card(flow.complete ? "Flow" : `Flow: ${flow.tasks.length} of its tasks`, flowPicture(flow, tenant, id))
  );
}

/**
 * @param {string} source
 * @param {number} most
 * @param {() => void} showAll
 */
function payloadCard(source, most, showAll) {
  const payload = payloadOf(source, most);
  return (
    payload !== "" &&
    card(
      payload.length > most ? "Payload: its start" : "Payload",
      html("pre", { id: "payload", tabindex: 0 }, payload.slice(0, most)),
      payload.length > most && html("button", { name: "whole", click: showAll }, "Show all"),
    )
  );
}

/** @type {import("./main.js").Page} */
export function taskPage(root, { name: id, tenant }) {
  let payloadShown = PAYLOAD_SHOWN;
  function showAll() {
    payloadShown = Infinity;
    root.dispatchEvent(new Event("decided"));
  }

  return async () => {
    if (tenant === ALL) return location.replace(addressOf(ALL, "find", id));
    const { task, source } = await readTask(tenant, id);
    const [dependents, story] = await Promise.all([
      listTasks(tenant, { after: id, limit: DEPENDENTS_SHOWN }),
      storyCard(task),
    ]);
    const flow = (task.after !== undefined || dependents.tasks.length > 0) && (await flowCard(task));
    const hadFlow = root.querySelector(".flow") !== null;

    fill(
      root,
      html(
        "header",
        {},
        html("h1", { class: "id" }, task.id),
        html(
          "span",
          { class: "grow" },
          inline(
            tenantTag(tenant),
            statePill(task),
            task.cancel_requested && !task.finished_at && pill("Cancel requested", "Cancelled"),
          ),
        ),
        taskButtons(task),
      ),
      html("div", { class: "stack" }, story),
      html("div", { class: "stack" }, flow),
      html(
        "div",
        { class: "columns" },
        html(
          "div",
          { class: "stack" },
          card("Task", facts(task, dependents)),
          payloadCard(source, payloadShown, showAll),
        ),
        card("Timeline", timeline(task)),
      ),
    );
    if (!hadFlow) centreFlow(root);
  };
}
