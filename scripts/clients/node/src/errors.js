/** @import * as Public from "./types.js" */

/** @implements {Public.TaskwellError} */
export class TaskwellError extends Error {
    name = "TaskwellError";
    inDoubt = false;
    /** @type {Public.Draft[]} */
    drafts = [];
    /** @type {Public.BatchResult[]} */
    results = [];

    /**
     * @param {number} status
     * @param {string} code
     * @param {string} detail
     * @param {ErrorOptions} [options]
     */
    constructor(status, code, detail, options) {
        super(`${detail} (${code})`, options);
        this.status = status;
        this.code = code;
        this.detail = detail;
    }
}

export class NoRetry extends Error {
    name = "NoRetry";
}

/** @param {number} status */
export const isTemporary = (status) => status >= 500 || status === 408 || status === 429;
