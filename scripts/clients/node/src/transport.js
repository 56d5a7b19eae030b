// One try at a request, on a connection that is kept for the next.
/** @import * as Public from "./types.js" */
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";
import { TaskwellError, isTemporary } from "./errors.js";
import { decode } from "./exact-json.js";

const PATIENCE = 30;
const MOST_AT_ONCE = 64;
const STORED_NOTHING = ["at_capacity", "queue_full", "overloaded", "store_unavailable", "stopping"];

/**
 * @typedef {object} Request
 * @property {string} [body]
 * @property {Public.Filters} [query]
 * @property {number} [wait] seconds, for `Prefer: wait`
 * @property {number} [patience] seconds beyond that
 * @property {boolean} [urgent] it never waits for a free connection
 * @property {AbortSignal} [signal]
 */

/** @param {string[]} parts */
export function pathOf(...parts) {
    if (parts.some((part) => typeof part !== "string" || ["", ".", ".."].includes(part)))
        throw new TypeError('an id or name must be a string other than "", "." and ".."');
    return parts.map((part) => `/${encodeURIComponent(part)}`).join("");
}

/** @param {Public.Filters} query */
function queryOf(query) {
    const pairs = Object.entries(query).flatMap(([name, values]) =>
        [values].flat().map((value) => {
            if (value == null) throw new TypeError(`the filter "${name}" has no value`);
            return [name, value instanceof Date ? value.toISOString() : value]
                .map(encodeURIComponent)
                .join("=");
        }),
    );
    return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

export class Transport {
    #url;
    #scheme;
    #address;
    #queued;
    #unqueued;
    /** @type {Record<string, string>} */
    #headers = { "Content-Type": "application/json" };
    /** @type {Public.Filters} */
    #query;

    /** @param {Public.ClientOptions} options */
    constructor({ url, token = process.env.TASK_TOKEN, tenant, caFile }) {
        url ||= process.env.TASK_URL || "http://127.0.0.1:8080";
        caFile ||= process.env.TASK_CA_FILE;
        this.#url = new URL(url.includes("://") ? url : `http://${url}`);
        if (!["http:", "https:"].includes(this.#url.protocol) || this.#url.username)
            throw new TypeError("the daemon's URL must be like http://127.0.0.1:8080");
        this.#scheme = this.#url.protocol === "https:" ? https : http;

        const { hostname, port } = urlToHttpOptions(this.#url);
        const ca = caFile ? readFileSync(caFile) : undefined;
        this.#address = { hostname, port };
        this.#queued = new this.#scheme.Agent({ keepAlive: true, ca, maxSockets: MOST_AT_ONCE });
        this.#unqueued = new this.#scheme.Agent({ keepAlive: true, ca });
        this.#query = tenant ? { tenant } : {};
        if (token?.trim()) {
            this.#headers.Authorization = `Bearer ${token.trim()}`;
            http.validateHeaderValue("Authorization", this.#headers.Authorization);
        }
    }

    /**
     * Gives the JSON of a reply that grants it, or throws a TaskwellError.
     * @param {string} method
     * @param {string} path
     * @param {Request} request
     * @returns {Promise<any>}
     */
    async send(method, path, { body, query, wait = 0, patience = PATIENCE, urgent, signal }) {
        const request = this.#scheme.request({
            ...this.#address,
            agent: urgent || wait > 0 ? this.#unqueued : this.#queued,
            method,
            path: this.#url.pathname.replace(/\/$/, "") + path + queryOf({ ...this.#query, ...query }),
            headers: wait > 0 ? { ...this.#headers, Prefer: `wait=${wait}` } : this.#headers,
            signal,
        });
        /** @type {NodeJS.Timeout | undefined} */
        let overdue;

        request.once("socket", () => {
            overdue = setTimeout(
                () => request.destroy(new Error("timed out")),
                (wait + patience) * 1000,
            ).unref();
        });
        try {
            return this.#read(await exchange(request, body));
        } catch (cause) {
            throw cause instanceof TaskwellError
                ? cause
                : this.#failure(request, /** @type {Error} */ (cause));
        } finally {
            clearTimeout(overdue);
        }
    }

    /**
     * @param {http.ClientRequest} request
     * @param {NodeJS.ErrnoException} cause
     */
    #failure({ socket }, cause) {
        const untrusted = Boolean(socket && "authorizationError" in socket && socket.authorizationError);
        const unsent =
            ["connect", "getaddrinfo"].includes(cause.syscall ?? "") || cause.code === "ECONNREFUSED";
        const detail = `no answer from ${this.#url.href}: ${cause.message || cause.code}`;
        const error = new TaskwellError(
            untrusted ? 495 : 503,
            untrusted ? "untrusted" : "unreachable",
            detail,
            { cause },
        );

        error.inDoubt = !untrusted && !unsent;
        return error;
    }

    /** @param {{status: number, text: string}} answer */
    #read({ status, text }) {
        let reply, error;

        try {
            reply = decode(text);
        } catch {
            reply = null;
        }
        if (reply instanceof Object && status >= 200 && status < 300) return reply;
        if (reply?.code || reply?.results) {
            error = new TaskwellError(
                status,
                reply.code ?? "batch_refused",
                reply.detail ?? "the batch was refused",
            );
            error.results = reply.results ?? [];
        } else if (status === 413) {
            error = new TaskwellError(status, "too_large", `the request is too large for ${this.#url.href}`);
        } else {
            const detail = `${this.#url.href} answered with status ${status}, but not as taskwell does`;
            error = new TaskwellError(status >= 300 ? status : 502, "unreachable", detail);
        }
        error.inDoubt = isTemporary(error.status) && !STORED_NOTHING.includes(error.code);
        throw error;
    }
}

/**
 * @param {http.ClientRequest} request
 * @param {string | undefined} body
 * @returns {Promise<{status: number, text: string}>}
 */
function exchange(request, body) {
    return new Promise((resolve, reject) => {
        request.on("error", reject).on("response", (response) => {
            let text = "";

            response.setEncoding("utf8").on("error", reject);
            response.on("data", (piece) => (text += piece));
            response.on("end", () => resolve({ status: response.statusCode ?? 0, text }));
        });
        request.end(body);
    });
}
