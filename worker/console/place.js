// Remembers how far each entry of the history was scrolled, so that Back and a reload come to the same place.
// The browser cannot, since a page is empty until its data has come.

history.scrollRestoration = "manual";

/** Undefined while a page loads. @type {string | undefined} */
let entry;

function remember() {
  const row = document.activeElement?.closest("[data-row]")?.getAttribute("href");
  if (entry && entry === history.state) sessionStorage.setItem(entry, JSON.stringify({ top: scrollY, row }));
}

export function leavePlace() {
  entry = undefined;
}

export function returnToPlace() {
  if (typeof history.state !== "string") history.replaceState(`taskwell-place-${Math.random()}`, "");
  entry = history.state;

  const { top = 0, row } = JSON.parse(sessionStorage.getItem(history.state) ?? "{}");
  const link = [...document.querySelectorAll("a")].find((a) => a.dataset.row === "" && a.hash === row);
  scrollTo({ top });
  link?.focus(); // New tasks may have pushed it out of sight.
}

addEventListener("scroll", remember);
addEventListener("click", remember, { capture: true });
