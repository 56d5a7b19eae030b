// Shows the page that the address names, and keeps it current.

import { addressOf, currentAddress, go } from "./address.js";
import { Refusal } from "./api.js";
import { byId, fill, html } from "./dom.js";
import { endpointPage } from "./endpoint.js";
import { endpointsPage } from "./endpoints.js";
import { findPage } from "./find.js";
import { onKey } from "./keys.js";
import { live, readGroups, readStatus } from "./live.js";
import { overviewPage } from "./overview.js";
import { sum } from "./parts.js";
import { leavePlace, returnToPlace } from "./place.js";
import { queuePage, queuesPage } from "./queues.js";
import { reconcilePage } from "./reconcile.js";
import { reportPage, reportsPage } from "./report.js";
import { schedulesPage } from "./schedules.js";
import { searchPage } from "./search.js";
import { session, takeIdentity } from "./session.js";
import { taskPage } from "./task.js";
import { Watch } from "./watch.js";
import { count, sentence } from "./words.js";

/**
 * Builds a page in `root`, which gets a `decided` event after each action. Returns what brings it up to date.
 * @typedef {(root: HTMLElement, address: import("./address.js").Address) => () => void | Promise<void>} Page
 */

/** @type {Map<string, Page[]>} For each tab, its page and that of a thing with a name. */
const PAGES = new Map([
  ["tasks", [searchPage, taskPage]],
  ["find", [searchPage, findPage]],
  ["reconcile", [reconcilePage]],
  ["actions", [reportsPage, reportPage]],
  ["queues", [queuesPage, queuePage]],
  ["schedules", [schedulesPage]],
  ["endpoints", [endpointsPage, endpointPage]],
]);

const main = byId("page", HTMLElement);
const badge = byId("badge", HTMLElement);

/** @type {Watch | undefined} */
let shown;
/** @type {Watch | undefined} */
let summary;
let showsLiveFigures = false;

function showPage() {
  const address = currentAddress();
  const [list = overviewPage, one = list] = PAGES.get(address.tab) ?? [];
  const root = html("div", { class: "page stack" });
  const notice = html("p", { class: "nothing", role: "status" }, "Loading…");
  const update = (address.name ? one : list)(root, address);
  let hasLoaded = false;

  async function read() {
    try {
      await update();
      notice.remove();
    } catch (error) {
      const refusal = Refusal.from(error);
      if (refusal.status >= 500) throw refusal;
      fill(notice, sentence(refusal.message));
      root.after(notice);
    }
    if (!hasLoaded && root.isConnected) returnToPlace();
    hasLoaded = true;
  }

  for (const tab of document.querySelectorAll("nav a"))
    tab.ariaCurrent = tab.getAttribute("href") === `#/${address.tab}` ? "page" : null;
  leavePlace();
  main.replaceChildren(html("div", {}, root, notice));
  main.focus({ preventScroll: true });
  showsLiveFigures = list === overviewPage || list === reconcilePage;
  shown?.stop();
  shown = new Watch(read, (trouble) => {
    root.classList.toggle("stale", Boolean(trouble));
    if (trouble && !hasLoaded) fill(notice, `This could not be read: ${trouble}.`);
  });
  root.addEventListener("decided", () => [shown, summary].forEach((watch) => watch?.hurry()));
}

/** @param {string | undefined} trouble */
function onSummary(trouble) {
  if (trouble) live.groups = undefined;
  const waiting = sum(live.groups ?? [], (group) => group.needs_person);
  const text = trouble ? "?" : count(waiting);

  badge.hidden = text === "0";
  badge.textContent = text;
  document.title = badge.hidden || !badge.isConnected ? "taskwell" : `(${text}) taskwell`;
  if (showsLiveFigures) shown?.hurry();
}

async function followStatus() {
  if (!takeIdentity(await readStatus()) || summary) return;
  summary = new Watch(readGroups, onSummary);
  addEventListener("hashchange", showPage);
  showPage();
}

byId("find", HTMLFormElement).addEventListener("submit", (event) => {
  const input = byId("find-id", HTMLInputElement);

  event.preventDefault();
  go(addressOf(session.scope, "find", input.value.trim()));
  input.value = "";
});
addEventListener("keydown", onKey);
new Watch(followStatus, (trouble) => {
  if (trouble) live.status = undefined;
});
