// The daemon's API. Each call is repeated after a failure, in a way that cannot do its work twice.
/** @import * as Public from "./types.js" */
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { inBatches, refusalIn, refusalOf } from "./batches.js";
import { completed } from "./drafts.js";
import { TaskwellError, isTemporary } from "./errors.js";
import { encode } from "./exact-json.js";
import { Transport, pathOf } from "./transport.js";

const FEWEST_TO_BATCH = 8;
const QUEUE_WHEN_FULL = { when_full: "queue" };
const LONGEST_WAIT = 30;

/** @typedef {{line: string, settle: (error?: unknown) => void}} Gathered */

/** @implements {Public.Client} */
export class Client {
    /** @type {Gathered[]} */
    #gathered = [];

    /** @param {Public.ClientOptions} [options] */
    constructor(options = {}) {
        if (typeof options !== "object") throw new TypeError("a Client takes options, as in { url }");
        this.transport = new Transport(options);
        this.retryFor = options.retryFor ?? 30;
    }

    /**
     * @template Result
     * @param {(inDoubt: boolean) => Promise<Result>} attempt is told whether an earlier try may have taken effect
     */
    async #repeat(attempt) {
        let deadline;

        for (let pause = 10, inDoubt = false; ; pause = Math.min(pause * 3, 1000)) {
            try {
                return await attempt(inDoubt);
            } catch (error) {
                if (!(error instanceof TaskwellError)) throw error;
                inDoubt = error.inDoubt ||= inDoubt;
                deadline ??= performance.now() + this.retryFor * 1000;
                if (!isTemporary(error.status) || !(performance.now() + pause <= deadline)) throw error;
            }
            await sleep((pause * (1 + Math.random())) / 2);
        }
    }

    /**
     * @param {string} method
     * @param {string} path
     * @param {import("./transport.js").Request} [request]
     */
    #call(method, path, request = {}) {
        return this.#repeat(() => this.transport.send(method, path, request));
    }

    /**
     * @param {string} name
     * @param {Public.Filters} query
     */
    async *#pages(name, query) {
        for (;;) {
            const page = await this.#call("GET", pathOf(name), { query });

            yield* page[name];
            if (!page.next) return;
            query = { ...query, cursor: page.next };
        }
    }

    /**
     * @param {string} path
     * @param {object} draft
     * @param {Public.Filters} [query]
     */
    async #create(path, draft, query) {
        const whole = completed(draft);

        try {
            return await this.#call("POST", path, { body: encode(whole), query });
        } catch (error) {
            if (error instanceof TaskwellError) error.drafts = [whole];
            throw error;
        }
    }

    /**
     * @param {string[]} lines
     * @param {boolean} atomic
     * @returns {Promise<Public.BatchResult[]>}
     */
    async #tryBatch(lines, atomic) {
        const request = { body: lines.join("\n"), query: atomic ? { atomic } : undefined };
        const { results } = await this.transport.send("POST", "/batch", request);
        const busy = refusalIn(results, 500);

        if (busy) throw Object.assign(busy, { inDoubt: true });
        return results;
    }

    /**
     * Drafts that come in one turn of the event loop share requests.
     * @param {Public.Draft} draft
     */
    async #gather(draft) {
        const whole = completed(draft);
        const line = encode(whole);
        const error = await new Promise((settle) => {
            if (this.#gathered.push({ line, settle }) === 1) setImmediate(() => this.#sendGathered());
        });

        if (error) throw Object.assign(error, { drafts: [whole] });
        return whole.id;
    }

    #sendGathered() {
        const gathered = this.#gathered.splice(0);

        if (gathered.length < FEWEST_TO_BATCH) {
            for (const { line, settle } of gathered)
                this.#call("POST", "/tasks", { body: line, query: QUEUE_WHEN_FULL }).then(
                    () => settle(),
                    settle,
                );
            return;
        }
        for (const lines of inBatches(gathered.map(({ line }) => line))) {
            const part = gathered.splice(0, lines.length);

            this.#repeat(() => this.#tryBatch(lines, false)).then(
                (results) =>
                    part.forEach(({ settle }, index) => settle(refusalOf(results[index], undefined))),
                (error) =>
                    part.forEach(({ settle }, index) => settle(refusalOf(error.results?.[index], error))),
            );
        }
    }

    /** @type {Public.Client["submit"]} */
    submit(draft) {
        return this.#create("/tasks", draft, QUEUE_WHEN_FULL);
    }

    /** @type {Public.Client["enqueue"]} */
    enqueue(queue, payload, fields) {
        return this.#gather({ kind: "job", queue, payload, ...fields });
    }

    /** @type {Public.Client["publish"]} */
    publish(type, payload, fields) {
        return this.#gather({ kind: "event", type, payload, ...fields });
    }

    /** @type {Public.Client["batch"]} */
    async batch(drafts, { atomic = false } = {}) {
        const whole = Array.from(drafts, completed);
        const lines = whole.map(encode);
        /** @type {Public.BatchResult[]} */
        const results = [];

        try {
            for (const part of atomic && lines.length > 0 ? [lines] : inBatches(lines))
                results.push(...(await this.#repeat(() => this.#tryBatch(part, atomic))));
        } catch (error) {
            if (error instanceof TaskwellError)
                Object.assign(error, { drafts: whole, results: [...results, ...error.results] });
            throw error;
        }
        const refusal = refusalIn(results, 400);
        if (refusal) throw Object.assign(refusal, { drafts: whole });
        return results;
    }

    /** @type {Public.Client["get"]} */
    async get(id) {
        return this.#call("GET", pathOf("tasks", id));
    }

    /** @type {Public.Client["wait"]} */
    async wait(id, { timeout = Infinity } = {}) {
        const deadline = performance.now() + timeout * 1000;

        for (;;) {
            const began = performance.now();
            const wait = Math.floor(Math.max(0, Math.min((deadline - began) / 1000, LONGEST_WAIT)));
            const task = await this.#call("GET", pathOf("tasks", id), { wait });

            if (task.state !== "Queued" && task.state !== "Running") return task;
            if (!(performance.now() < deadline))
                throw new TaskwellError(
                    408,
                    "still_open",
                    `task "${id}" is still ${task.state} after ${timeout} s`,
                );
            await sleep(Math.max(0, Math.min(began + 100, deadline) - performance.now()));
        }
    }

    /** @type {Public.Client["cancel"]} */
    async cancel(id) {
        return this.#call("POST", pathOf("tasks", id, "cancel"));
    }

    /** @type {Public.Client["tasks"]} */
    tasks(filters = {}) {
        return this.#pages("tasks", filters);
    }

    /** @type {Public.Client["putEndpoint"]} */
    async putEndpoint(name, url, fields) {
        const body = encode({ url, ...fields });
        const [endpoint, inDoubt] = await this.#repeat(async (inDoubt) => [
            await this.transport.send("PUT", pathOf("endpoints", name), { body }),
            inDoubt,
        ]);

        return inDoubt && !endpoint.secret
            ? { ...endpoint, secret: await this.endpointSecret(name) }
            : endpoint;
    }

    /** @type {Public.Client["getEndpoint"]} */
    async getEndpoint(name) {
        return this.#call("GET", pathOf("endpoints", name));
    }

    /** @type {Public.Client["endpoints"]} */
    endpoints(filters = {}) {
        return this.#pages("endpoints", filters);
    }

    /** @type {Public.Client["deleteEndpoint"]} */
    async deleteEndpoint(name) {
        try {
            await this.#call("DELETE", pathOf("endpoints", name));
        } catch (error) {
            if (!(error instanceof TaskwellError && error.code === "not_found" && error.inDoubt)) throw error;
        }
    }

    /** @type {Public.Client["endpointSecret"]} */
    async endpointSecret(name) {
        return (await this.#call("GET", pathOf("endpoints", name, "secret"))).secret;
    }

    /**
     * The secret is made here, so that a repeat does not rotate twice.
     * @type {Public.Client["rotateSecret"]}
     */
    async rotateSecret(name, fields) {
        const body = encode({
            ...fields,
            secret: fields?.secret || `whsec_${randomBytes(32).toString("base64")}`,
        });

        return (await this.#call("POST", pathOf("endpoints", name, "rotate"), { body })).secret;
    }

    /** @type {Public.Client["pauseEndpoint"]} */
    async pauseEndpoint(name) {
        return this.#call("POST", pathOf("endpoints", name, "pause"));
    }

    /** @type {Public.Client["resumeEndpoint"]} */
    async resumeEndpoint(name) {
        return this.#call("POST", pathOf("endpoints", name, "resume"));
    }

    /** @type {Public.Client["replay"]} */
    async replay(name, since, fields) {
        return this.#create(pathOf("endpoints", name, "replay"), { since, ...fields });
    }

    /** @type {Public.Client["testEndpoint"]} */
    async testEndpoint(name, fields = {}) {
        return this.#create(pathOf("endpoints", name, "test"), fields);
    }
}
