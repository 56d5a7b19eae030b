// Shows the page that the address names, and keeps it current.

import { Refusal, readTask } from "./api.js";
import { byId, fill, html } from "./dom.js";
import { onKey } from "./keys.js";
import { live, readLive } from "./live.js";
import { overviewPage } from "./overview.js";
import { searchAddress, sum, taskAddress } from "./parts.js";
import { reconcilePage } from "./reconcile.js";
import { searchPage } from "./search.js";
import { taskPage } from "./task.js";
import { count, sentence } from "./words.js";

/**
 * Builds a page in `root`, which gets a `decided` event after each action. Returns what brings it up to date.
 * @typedef {(root: HTMLElement, argument: string) => () => void | Promise<void>} Page
 */

const REFRESH_MS = 1000;

/** @type {{pattern: RegExp, tab: string, page: Page}[]} */
const ROUTES = [
  { pattern: /^#\/tasks\/(.+)/, tab: "to-tasks", page: taskPage },
  { pattern: /^#\/tasks\??(.*)/, tab: "to-tasks", page: searchPage },
  { pattern: /^#\/reconcile/, tab: "to-reconcile", page: reconcilePage },
  { pattern: /^/, tab: "to-overview", page: overviewPage },
];

const main = byId("page", HTMLElement);
const trouble = byId("trouble", HTMLElement);

/** @type {ReturnType<Page>} */
let update = () => {};

/** @param {unknown} error */
function showTrouble(error) {
  fill(trouble, `${sentence(Refusal.from(error).message)} What you see may be out of date. Trying again…`);
  trouble.hidden = false;
}

async function showPage() {
  const route = ROUTES.find(({ pattern }) => pattern.test(location.hash)) ?? ROUTES[0];
  const root = html("div", { class: "page stack" });

  for (const tab of document.querySelectorAll("nav a"))
    tab.ariaCurrent = tab.id === route.tab ? "page" : null;
  main.replaceChildren(root);
  main.focus({ preventScroll: true });
  update = route.page(root, route.pattern.exec(location.hash)?.[1] ?? "");
  await update();
}

function showBadge() {
  const waiting = sum(live.groups ?? [], (group) => group.needs_person);
  const badge = byId("badge", HTMLElement);

  badge.hidden = waiting === 0;
  badge.textContent = count(waiting);
  document.title = waiting > 0 ? `(${count(waiting)}) taskwell` : "taskwell";
}

async function refresh() {
  try {
    await readLive().finally(() => update());
    showBadge();
    trouble.hidden = true;
  } catch (error) {
    showTrouble(error);
  }
  setTimeout(refresh, REFRESH_MS);
}

/** @param {Event} event */
async function find(event) {
  const input = byId("find-id", HTMLInputElement);
  const id = input.value.trim();

  event.preventDefault();
  input.value = "";
  location.hash = await readTask(id).then(
    () => taskAddress(id),
    () => searchAddress({ order_id: id }),
  );
}

byId("find", HTMLFormElement).addEventListener("submit", find);
addEventListener("keydown", onKey);
addEventListener("hashchange", () => showPage().catch(showTrouble));
showPage().catch(showTrouble);
refresh();
