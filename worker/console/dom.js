// Builds elements. Strings only ever become text nodes, so nothing that a user or supplier wrote is markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/** Controls, and the marks that would reorder the text around them. */
const UNSEEN = /(?![\t\n])[\p{Control}\u202a-\u202e\u2066-\u2069]/gu;

/** @param {Child[]} children */
function nodesOf(children) {
  return children.flatMap((child) => {
    if (typeof child !== "string") return child ? [child] : [];
    return new Text(
      child.replace(UNSEEN, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`),
    );
  });
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function listens for the event of that name.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false)
      element.setAttribute(name, value === true ? "" : `${value}`);
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces what has changed, and gives the focus back to the element with the same `data-key` or address.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const fresh = nodesOf(children);
  const old = [...parent.childNodes];
  const keyOf = (/** @type {Element} */ element) =>
    element.getAttribute("data-key") ?? element.getAttribute("href");
  const focused = document.activeElement;
  const key = focused && parent.contains(focused) ? keyOf(focused) : null;

  fresh.forEach((node, i) => {
    if (!old[i]) parent.append(node);
    else if (!old[i].isEqualNode(node)) old[i].replaceWith(node);
  });
  old.slice(fresh.length).forEach((node) => node.remove());
  if (key === null || focused?.isConnected) return;
  const heir = [...parent.querySelectorAll("a, button")].find((element) => keyOf(element) === key);
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

/**
 * An element of index.html.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}
