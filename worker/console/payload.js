// Lays out a task's payload from its source text, so that 1.10, big integers and key order stay as they are.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

/** @param {string} token */
const opens = (token) => token === "{" || token === "[";
/** @param {string} token */
const closes = (token) => token === "}" || token === "]";

/**
 * @param {string} source A task as the API sent it.
 * @param {number} enough It may stop once it has more characters than this.
 * @returns {string} Empty if it has no payload.
 */
export function payloadOf(source, enough) {
  const tokens = source.matchAll(TOKEN);
  let depth = 0;
  let previous = "";
  for (const [token] of tokens) {
    if (depth === 1 && previous === '"payload"' && token === ":") return indented(tokens, enough);
    depth += Number(opens(token)) - Number(closes(token));
    previous = token;
  }
  return "";
}

/**
 * The first whole value.
 * @param {Iterable<RegExpMatchArray>} tokens
 * @param {number} enough
 */
function indented(tokens, enough) {
  let text = "";
  let depth = 0;
  let previous = "";
  for (const [token] of tokens) {
    if (closes(token)) depth--;
    if (previous === "," || opens(previous) !== closes(token)) text += `\n${"  ".repeat(depth)}`;
    text += token === ":" ? ": " : token;
    if (opens(token)) depth++;
    if (depth === 0 || text.length > enough) break;
    previous = token;
  }
  return text;
}
