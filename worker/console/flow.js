// A picture of a flow: a box for each task, to the right of all that it waits for.

import { addressOf } from "./address.js";
import { html, svg } from "./dom.js";

/** @import { Flow, FlowTask } from "./shapes.js" */

/** @typedef {{task: FlowTask, column: number, x: number, y: number}} Box */

const WIDTH = 176;
const HEIGHT = 50;
const COLUMN_GAP = 84;
const ROW_GAP = 18;
const MARGIN = 4;
const MOST_LETTERS = 21;

/** @type {Record<string, string>} */
const CONDITIONS = { failed: "if it fails", finished: "either way", retried: "retry" };

/**
 * The tasks with an arrow to this one, and why.
 * @param {FlowTask} task
 */
function sourcesOf({ after, retry_of }) {
  return Object.entries({ ...(retry_of && { [retry_of]: "retried" }), ...after });
}

/**
 * A task takes the row of its first parent, or the next free one. An arrow that passes a column keeps its row
 * there free.
 * @param {FlowTask[]} tasks
 */
function layOut(tasks) {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  /** @type {Map<string, Box & {row: number}>} */
  const boxes = new Map();
  /** @type {Set<string>} */
  const taken = new Set();

  /** @type {(task: FlowTask) => Box & {row: number}} */
  function place(task) {
    const known = boxes.get(task.id);
    if (known) return known;
    byId.delete(task.id);
    const parents = sourcesOf(task).flatMap(([id]) => {
      const parent = boxes.get(id)?.task ?? byId.get(id);
      return parent ? place(parent) : [];
    });
    const column = Math.max(-1, ...parents.map((parent) => parent.column)) + 1;
    const from = Math.min(column, ...parents.map((parent) => parent.column + 1));
    const cells = (/** @type {number} */ row) =>
      Array.from({ length: column - from + 1 }, (_, i) => `${from + i} ${row}`);
    let row = parents[0]?.row ?? 0;
    while (cells(row).some((cell) => taken.has(cell))) row++;
    cells(row).forEach((cell) => taken.add(cell));

    const box = {
      task,
      column,
      row,
      x: MARGIN + column * (WIDTH + COLUMN_GAP),
      y: MARGIN + row * (HEIGHT + ROW_GAP),
    };
    boxes.set(task.id, box);
    return box;
  }

  tasks.forEach(place);
  return boxes;
}

/**
 * @param {Box} from
 * @param {Box} to
 * @param {string} condition
 */
function arrow(from, to, condition) {
  const [x, y, endX, endY] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x - 2, to.y + HEIGHT / 2];
  const bend = x + COLUMN_GAP / 2;
  const line = `M${x} ${y}C${bend} ${y} ${bend - 20} ${endY} ${x + COLUMN_GAP - 12} ${endY}H${endX}m-6 -4l6 4l-6 4`;
  return svg(
    "g",
    { class: `arrow if-${condition}` },
    svg("path", { d: line }),
    CONDITIONS[condition] &&
      svg("text", { x: x + COLUMN_GAP / 2, y: (y + endY) / 2 - 5 }, CONDITIONS[condition]),
  );
}

/** @param {string} text */
function shortened(text) {
  const letters = [...text];
  const half = (MOST_LETTERS - 1) / 2;
  return letters.length > MOST_LETTERS
    ? [...letters.slice(0, half), "…", ...letters.slice(-half)].join("")
    : text;
}

/**
 * @param {Box} box
 * @param {string} tenant
 * @param {boolean} isCurrent
 */
function boxOf({ task, x, y }, tenant, isCurrent) {
  const why = task.error_code ?? task.reason;
  const stands = why ? `${task.state}: ${why}` : task.state;
  return svg(
    "a",
    {
      href: addressOf(tenant, "tasks", task.id),
      class: task.state.toLowerCase(),
      "aria-current": isCurrent && "true",
    },
    svg("title", {}, `${task.id} (${task.target || task.kind}), ${stands}`),
    svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("text", { x: x + 10, y: y + 20, class: "id" }, shortened(task.id)),
    svg("text", { x: x + 10, y: y + 39, class: "state" }, stands.length > MOST_LETTERS ? task.state : stands),
  );
}

/**
 * @param {Flow} flow
 * @param {string} tenant
 * @param {string} current
 */
export function flowPicture({ tasks }, tenant, current) {
  const boxes = layOut(tasks);
  const all = [...boxes.values()];
  const arrows = all.flatMap((box) =>
    sourcesOf(box.task).map(([id, condition]) => {
      const parent = boxes.get(id);
      return parent && arrow(parent, box, condition);
    }),
  );
  const width = Math.max(...all.map(({ x }) => x)) + WIDTH + MARGIN;
  const height = Math.max(...all.map(({ y }) => y)) + HEIGHT + MARGIN;
  return html(
    "div",
    { class: "flow", tabindex: 0 },
    svg(
      "svg",
      { width, height },
      ...arrows,
      ...all.map((box) => boxOf(box, tenant, box.task.id === current)),
    ),
  );
}

/**
 * Scrolls a picture that is on the page to its current task.
 * @param {Element} root
 */
export function centreFlow(root) {
  const frame = root.querySelector(".flow");
  const box = frame?.querySelector("[aria-current] rect");
  if (!frame || !(box instanceof SVGRectElement)) return;
  frame.scrollTo(
    box.x.baseVal.value - (frame.clientWidth - WIDTH) / 2,
    box.y.baseVal.value - (frame.clientHeight - HEIGHT) / 2,
  );
}
