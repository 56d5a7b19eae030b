// Lays out a task's payload from its source text, so that 1.10, big integers and key order stay as they are.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

/** @param {string | undefined} token */
const opens = (token) => token === "{" || token === "[";
/** @param {string | undefined} token */
const closes = (token) => token === "}" || token === "]";

/**
 * @param {string} source A task as the API sent it.
 * @returns {string} Empty if it has no payload.
 */
export function payloadOf(source) {
  const tokens = source.match(TOKEN) ?? [];
  let depth = 0;
  for (const [i, token] of tokens.entries()) {
    if (depth === 1 && token === '"payload"' && tokens[i + 1] === ":") return indented(tokens.slice(i + 2));
    depth += Number(opens(token)) - Number(closes(token));
  }
  return "";
}

/**
 * The first whole value.
 * @param {string[]} tokens
 */
function indented(tokens) {
  let text = "";
  let depth = 0;
  for (const [i, token] of tokens.entries()) {
    const previous = tokens[i - 1];
    if (closes(token)) depth--;
    if (previous === "," || opens(previous) !== closes(token)) text += `\n${"  ".repeat(depth)}`;
    text += token === ":" ? ": " : token;
    if (opens(token)) depth++;
    if (depth === 0) break;
  }
  return text;
}
