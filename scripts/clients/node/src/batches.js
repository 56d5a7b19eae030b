// Splits drafts into requests to /batch, and reads their results.
/** @import * as Public from "./types.js" */
import { TaskwellError } from "./errors.js";

const BATCH_DRAFTS = 1000;
const BATCH_BYTES = 16 << 20;

/** @param {string[]} lines */
export function* inBatches(lines) {
    let first = 0;
    let size = 0;

    for (const [index, line] of lines.entries()) {
        const bytes = Buffer.byteLength(line) + 1;

        if (index > first && (index - first === BATCH_DRAFTS || size + bytes > BATCH_BYTES)) {
            yield lines.slice(first, index);
            [first, size] = [index, 0];
        }
        size += bytes;
    }
    if (lines.length > 0) yield lines.slice(first);
}

/**
 * @param {Public.BatchResult[]} results
 * @param {number} least the lowest status that counts
 */
export function refusalIn(results, least) {
    const refused = results.filter((result) => result.status >= least);
    if (refused.length === 0) return undefined;

    const { id, status, code = "", detail } = refused[0];
    const count = `${refused.length} of ${results.length} drafts were refused`;
    return Object.assign(new TaskwellError(status, code, `${count}; the first, "${id}": ${detail}`), {
        results,
    });
}

/**
 * The error of one draft in a batch, if it was not stored.
 * @param {Public.BatchResult | undefined} result
 * @param {TaskwellError | undefined} failure of the whole request
 */
export function refusalOf(result, failure) {
    if (result && result.status < 400) return undefined;

    const {
        status = 502,
        code = "unreachable",
        detail = "the batch's reply lacks it",
    } = result ?? failure ?? {};
    return Object.assign(new TaskwellError(status, code, detail), { inDoubt: failure?.inDoubt ?? !result });
}
