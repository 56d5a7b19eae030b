// Runs a function for each job of some queues, until it is told to stop.
/** @import * as Public from "./types.js" */
import { Client } from "./client.js";
import { TaskwellError } from "./errors.js";
import { Shift } from "./shift.js";
import { pathOf } from "./transport.js";

const STOP_SIGNALS = ["SIGTERM", "SIGINT"];
const SIGNAL_ECHO = 1000; // wrappers pass on a signal that the whole group got too

/** @implements {Public.Worker} */
export class Worker {
    #client;
    /** @type {Map<string, Shift>} */
    #shifts = new Map();
    #started = false;
    /** @type {TaskwellError | undefined} */
    #refusal;

    constructor(client = new Client()) {
        if (!(client instanceof Client)) throw new TypeError("a Worker takes a Client");
        this.#client = client;
    }

    /**
     * @param {string} name
     * @param {import("./job.js").Handler} handler
     * @param {Public.QueueOptions} [options]
     */
    queue(name, handler, { concurrency = 1, lease = 30 } = {}) {
        pathOf(name);
        if (typeof handler !== "function") throw new TypeError(`queue "${name}" needs a function`);
        if (!(
            Number.isInteger(concurrency) &&
            concurrency >= 1 &&
            concurrency <= 1000 &&
            lease >= 1 &&
            lease <= 3600
        ))
            throw new RangeError("concurrency must be from 1 to 1000, and lease from 1 to 3600 seconds");
        if (this.#shifts.has(name)) throw new Error(`queue "${name}" has a function already`);
        if (this.#started) throw new Error("queues must be added before run()");

        const shift = new Shift(this.#client, { name, handler, concurrency, lease }, (refusal) => {
            this.#refusal ??= refusal;
            this.stop();
        });
        this.#shifts.set(name, shift);
        return this;
    }

    stop() {
        for (const shift of this.#shifts.values()) shift.stop();
    }

    /** @type {Public.Worker["run"]} */
    async run({ signals = true } = {}) {
        if (this.#shifts.size === 0) throw new Error("the worker has no queue");
        if (this.#started) throw new Error("a worker runs only once");
        this.#started = true;

        const stopListening = () => STOP_SIGNALS.forEach((signal) => process.off(signal, onSignal));
        const onSignal = () => {
            this.stop();
            setTimeout(stopListening, SIGNAL_ECHO).unref();
        };
        if (signals) STOP_SIGNALS.forEach((signal) => process.on(signal, onSignal));
        const unreported = (
            await Promise.all(Array.from(this.#shifts.values(), (shift) => shift.work()))
        ).flat();
        stopListening();

        if (this.#refusal) throw this.#refusal;
        if (unreported.length > 0)
            throw new TaskwellError(
                503,
                "unreported",
                `the daemon was not told how jobs ${JSON.stringify(unreported)} ended`,
            );
    }
}
