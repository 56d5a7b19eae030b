// A job that a worker holds: what its function sees, and what the function's end is reported as.
/** @import * as Public from "./types.js" */
import { inspect } from "node:util";
import { NoRetry } from "./errors.js";
import { RawJSON, encode } from "./exact-json.js";

const MAX_PROGRESS = 1 << 10;
const MAX_PROGRESS_DEPTH = 32;
const MAX_MESSAGE = 4 << 10;
const MAX_RESULT = 1 << 20;

/** @typedef {(job: Public.Job<any>) => unknown} Handler */
/** @typedef {{state: string, result?: string, message?: string, retry?: false, progress?: unknown}} Outcome */

/**
 * One half of a surrogate pair would spoil the whole request.
 * @param {string} text
 */
const wellFormed = (text) => text.replace(/\p{Surrogate}/gu, "\uFFFD");

/**
 * @param {string} what
 * @param {string} text
 * @param {number} most
 */
function within(what, text, most) {
    const bytes = Buffer.byteLength(text);

    if (bytes > most) throw new RangeError(`${what} has ${bytes} bytes, and may have ${most}`);
    return text;
}

/**
 * @param {unknown} value
 * @returns {number}
 */
const depthOf = (value) =>
    value instanceof Object ? 1 + Math.max(0, ...Object.values(value).map(depthOf)) : 0;

/** @implements {Public.Job} */
export class Job {
    #token;
    #interruption = new AbortController();
    /** @type {RawJSON | undefined} */
    #progress;

    /**
     * @param {string} queue
     * @param {Public.Job & {token: string}} taken
     */
    constructor(queue, taken) {
        this.#token = taken.token;
        this.id = taken.id;
        this.queue = queue;
        this.attempt = taken.attempt;
        this.payload = taken.payload;
        this.labels = taken.labels ?? {};
        this.inputs = taken.inputs ?? {};
        this.traceparent = taken.traceparent;
    }

    get signal() {
        return this.#interruption.signal;
    }

    /** @param {unknown} value */
    progress = (value) => {
        const text = encode(value).replace(/\\(?:ud[89a-f]..|.)/g, (escape) =>
            escape.length > 2 ? "\uFFFD" : escape,
        );

        if (depthOf(JSON.parse(within("progress", text, MAX_PROGRESS))) > MAX_PROGRESS_DEPTH)
            throw new RangeError(`progress may nest ${MAX_PROGRESS_DEPTH} deep`);
        this.#progress = new RawJSON(text);
    };

    /** @param {Job} job */
    static interrupt(job) {
        job.#interruption.abort();
    }

    /**
     * @param {Job} job
     * @param {Outcome} outcome
     */
    static report(job, outcome) {
        const report = { id: job.id, token: job.#token, ...outcome };

        return job.#progress ? encode({ progress: job.#progress, ...report }) : JSON.stringify(report);
    }
}

/**
 * The work is done, so a result that cannot be stored must not get it done again.
 * @param {Job} job
 * @param {unknown} value
 * @returns {Outcome}
 */
function success(job, value) {
    if (value == null) return { state: "Succeeded" };
    try {
        const text = typeof value === "string" ? wellFormed(value) : encode(value);

        return { state: "Succeeded", result: within("it", text, MAX_RESULT) };
    } catch (error) {
        console.error("taskwell: job %j succeeded, but its result is dropped: %s", job.id, String(error));
        return { state: "Succeeded", progress: { result_dropped: wellFormed(String(error).slice(0, 150)) } };
    }
}

/**
 * @param {Handler} handler
 * @param {Job} job
 * @returns {Promise<Outcome>}
 */
export async function perform(handler, job) {
    try {
        return success(job, await handler(job));
    } catch (error) {
        if (job.signal.aborted && error instanceof Error && error.name === "AbortError")
            return { state: "Cancelled" };
        console.error("taskwell: job %j failed:", job.id, error);

        const text = error instanceof Error || typeof error === "string" ? String(error) : inspect(error);
        const message = wellFormed(text.slice(0, MAX_MESSAGE));
        return { state: "Failed", message, retry: error instanceof NoRetry ? false : undefined };
    }
}
