// Builds elements. Strings only ever become text nodes, so nothing that a user or supplier wrote is markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/** Controls, and the marks that would reorder the text around them. */
const UNSEEN = /(?![\t\n])[\p{Control}\u202a-\u202e\u2066-\u2069]/gu;

/** @type {WeakMap<EventTarget, Attributes>} */
const listeners = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  const listener = event.currentTarget && listeners.get(event.currentTarget)?.[event.type];
  if (typeof listener === "function") listener(event);
}

/**
 * Replaces the element's listeners with the functions among the attributes.
 * @param {Element} element
 * @param {Attributes} attributes
 */
function listen(element, attributes) {
  listeners.set(element, attributes);
  for (const [name, value] of Object.entries(attributes))
    if (typeof value === "function") element.addEventListener(name, dispatch);
}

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
  for (const [name, value] of Object.entries(attributes))
    if (typeof value !== "function" && value !== undefined && value !== false)
      element.setAttribute(name, value === true ? "" : `${value}`);
  listen(element, attributes);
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

/** @param {Node | null} node */
function keyOf(node) {
  return node instanceof Element ? (node.getAttribute("data-key") ?? node.getAttribute("href")) : null;
}

/**
 * Makes the old nodes like the fresh ones. An element stays if it is the same thing, so that a click or a
 * selection that is under way is not lost.
 * @param {Element} parent
 * @param {Node[]} fresh
 */
function mend(parent, fresh) {
  const old = [...parent.childNodes];

  fresh.forEach((node, i) => {
    const there = old[i];
    if (!there) parent.append(node);
    else if (there.nodeName !== node.nodeName || keyOf(there) !== keyOf(node)) there.replaceWith(node);
    else if (there instanceof Element && node instanceof Element) {
      for (const name of there.getAttributeNames()) if (!node.hasAttribute(name)) there.removeAttribute(name);
      for (const { name, value } of node.attributes)
        if (there.getAttribute(name) !== value) there.setAttribute(name, value);
      listen(there, listeners.get(node) ?? {});
      mend(there, [...node.childNodes]);
    } else if (there.nodeValue !== node.nodeValue) there.nodeValue = node.nodeValue;
  });
  old.slice(fresh.length).forEach((node) => node.remove());
}

/**
 * Shows these children, though perhaps not these very nodes. The focus stays with the same `data-key` or address.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  const key = parent.contains(focused) ? keyOf(focused) : null;

  mend(parent, nodesOf(children));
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
