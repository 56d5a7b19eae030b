// Outcomes a second, as stacked bars.

import { html, svg } from "./dom.js";
import { HISTORY_SECONDS, OUTCOMES } from "./live.js";
import { sum } from "./parts.js";
import { count } from "./words.js";

/** @import { Totals } from "./shapes.js" */

const HEIGHT = 100;

/** @param {Totals} rates */
export function totalOf(rates) {
  return sum(OUTCOMES, (outcome) => rates[outcome]);
}

/**
 * A round number, with a whole half, that is not below the peak.
 * @param {number} peak
 */
function ceilingOf(peak) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  return 2 * magnitude * Math.max(1, Math.ceil(peak / (2 * magnitude)));
}

/**
 * @param {Totals} rates
 * @param {number} x
 * @param {number} ceiling
 */
function bar(rates, x, ceiling) {
  const present = OUTCOMES.filter((outcome) => rates[outcome] > 0);
  let y = HEIGHT;
  const parts = present.map((outcome) => {
    const height = (rates[outcome] / ceiling) * HEIGHT;
    y -= height;
    return svg("rect", { class: outcome, x: x + 0.12, y, width: 0.76, height });
  });
  return svg(
    "g",
    {},
    svg("title", {}, present.map((outcome) => `${count(rates[outcome])} ${outcome}`).join(", ")),
    ...parts,
  );
}

/** @param {Totals[]} history */
export function chart(history) {
  const peak = Math.max(0, ...history.map(totalOf));
  const ceiling = ceilingOf(peak);
  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${HISTORY_SECONDS} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `At most ${count(peak)} tasks a second`,
    },
    ...[0, HEIGHT / 2, HEIGHT].map((y) => svg("line", { x1: 0, x2: HISTORY_SECONDS, y1: y, y2: y })),
    ...history.map((rates, i) => bar(rates, HISTORY_SECONDS - history.length + i, ceiling)),
  );
  return html(
    "div",
    { class: "chart" },
    html(
      "div",
      { class: "scale" },
      ...[ceiling, ceiling / 2, 0].map((mark) => html("span", {}, count(mark))),
    ),
    plot,
    html(
      "div",
      { class: "legend" },
      html("span", {}, `${HISTORY_SECONDS} s ago`),
      html("ul", {}, ...OUTCOMES.map((outcome) => html("li", { class: outcome }, outcome))),
      html("span", {}, "now"),
    ),
  );
}
