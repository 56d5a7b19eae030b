// Works on one queue. At most one take and one report are under way, and each is repeated until it is answered.
/** @import { Client } from "./client.js" */
/** @import { Handler, Outcome } from "./job.js" */
/** @import { Request } from "./transport.js" */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { hostname } from "node:os";
import { TaskwellError, isTemporary } from "./errors.js";
import { Job, perform } from "./job.js";
import { pathOf } from "./transport.js";

const TAKE_WAIT = 20;
const MOST_REPORTS = 1000;
const REPORTS_LENGTH = 2 << 20;
const UNFIT = [400, 413]; // as a proxy may find a report, for its size
const BARE = {
    result: undefined,
    message: undefined,
    progress: { result_dropped: "its report was refused" },
};

// In milliseconds.
const TICK = 100;
const RETRY_PAUSE = 500;
const SHORTEST_WAIT = 250; // a daemon that has jobs to give has answered by then
const LAST_CALL = 3000; // for a take or a report, when stopping

/**
 * @typedef {object} Holding
 * @property {Job} job
 * @property {number} renewAt
 * @property {Outcome} [outcome]
 * @property {boolean} [alone] a request with its report was refused, so that goes by itself
 * @property {boolean} [bare] that was refused too, so it leaves out what the function said
 */

export class Shift {
    /** @type {Set<Holding>} those whose lease is ours */
    #held = new Set();
    #running = 0;
    #take = { id: randomUUID(), inDoubt: false, at: 0, busy: false };
    #reports = { at: 0, busy: false };
    #endOfWaiting = new AbortController();
    #end = new AbortController();
    #stopping = false;
    #activeAt = 0; // the stop, or the end of the latest run
    #failingSince = 0;
    #complained = false;
    #willAdvance = false;

    /**
     * @param {Client} client
     * @param {{name: string, handler: Handler, concurrency: number, lease: number}} queue
     * @param {(refusal: TaskwellError) => void} refused
     */
    constructor(client, queue, refused) {
        this.client = client;
        this.queue = queue;
        this.refused = refused;
        this.worker = `${hostname()}:${process.pid}`;
        this.renewal = Math.min(queue.lease / 4, 1) * 1000; // a cancel comes with the answer to one
    }

    /** Gives the ids of the jobs that it could not report. */
    async work() {
        const ticker = setInterval(() => this.#advance(), TICK);

        this.#advanceSoon();
        await once(this.#end.signal, "abort");
        clearInterval(ticker);
        return Array.from(this.#held, ({ job }) => job.id);
    }

    stop() {
        if (this.#stopping) return;
        this.#stopping = true;
        this.#activeAt = performance.now();
        setTimeout(() => this.#endOfWaiting.abort(), SHORTEST_WAIT).unref();
    }

    /** Later, so that the jobs that end together share a take and a report. */
    #advanceSoon() {
        if (this.#willAdvance) return;
        this.#willAdvance = true;
        setImmediate(() => {
            this.#willAdvance = false;
            this.#advance();
        });
    }

    #isOver() {
        const limit = Math.max(this.#held.size > 0 ? this.client.retryFor * 1000 : 0, LAST_CALL);
        const settled = this.#held.size === 0 && !this.#take.busy && !this.#take.inDoubt;

        return (
            this.#stopping && this.#running === 0 && (settled || performance.now() - this.#activeAt > limit)
        );
    }

    #advance() {
        const now = performance.now();
        const room = this.queue.concurrency - this.#running;
        const mayTake = room > 0 && this.#held.size - this.#running <= this.queue.concurrency;

        if (this.#isOver()) this.#end.abort();
        if (this.#end.signal.aborted) return;
        if (!this.#reports.busy && now >= this.#reports.at) this.#report(now);
        if (!this.#take.busy && now >= this.#take.at && mayTake && (!this.#stopping || this.#take.inDoubt))
            this.#takeJobs(this.#stopping ? 0 : room);
    }

    /**
     * Gives the reply, or the error.
     * @param {string} action
     * @param {Request} request
     */
    async #ask(action, request) {
        try {
            const reply = await this.client.transport.send(
                "POST",
                pathOf("queues", this.queue.name, action),
                {
                    ...request,
                    urgent: true,
                    patience: Math.max(this.queue.lease / 3, 10),
                    signal: (request.wait ? this.#endOfWaiting : this.#end).signal,
                },
            );
            this.#failingSince = 0;
            this.#complained = false;
            return reply;
        } catch (error) {
            if (!(error instanceof TaskwellError)) throw error;
            if (action === "report" && UNFIT.includes(error.status)) return error;
            this.#failingSince ||= performance.now();
            if (!isTemporary(error.status)) {
                this.refused(error);
            } else if (!this.#complained && performance.now() - this.#failingSince >= 1000) {
                this.#complained = true;
                console.error("taskwell: %s; trying again", error.message);
            }
            return error;
        } finally {
            this.#advanceSoon();
        }
    }

    /**
     * While stopping, it only asks for what a broken take may have got.
     * @param {number} max
     */
    async #takeJobs(max) {
        const take = this.#take;
        const lease = `${Math.round(this.queue.lease * 1000)}ms`;
        const body = JSON.stringify({ id: take.id, max, lease, worker: this.worker });

        take.busy = true;
        take.at = performance.now() + RETRY_PAUSE; // unless it brings jobs
        const reply = await this.#ask("take", { body, wait: this.#stopping ? 0 : TAKE_WAIT });
        take.busy = false;
        take.inDoubt = reply instanceof TaskwellError && (take.inDoubt || reply.inDoubt);
        if (reply instanceof TaskwellError || this.#end.signal.aborted) return;
        take.id = randomUUID();
        for (const taken of reply.jobs) {
            take.at = 0;
            this.#run({ job: new Job(this.queue.name, taken), renewAt: performance.now() + this.renewal });
        }
    }

    /** @param {Holding} holding */
    async #run(holding) {
        this.#held.add(holding);
        this.#running++;
        holding.outcome = await perform(this.queue.handler, holding.job);
        this.#running--;
        this.#activeAt = performance.now();
        this.#advanceSoon();
    }

    /** @param {number} now */
    async #report(now) {
        const sent = [];
        let list = "";

        for (const holding of this.#held) {
            const { job, outcome, renewAt, alone, bare } = holding;

            if ((!outcome && renewAt > now) || (alone && sent.length > 0)) continue;
            sent.push({ holding, isLast: Boolean(outcome) });
            list += (list && ",") + Job.report(job, { state: "Running", ...outcome, ...(bare && BARE) });
            if (sent.length === MOST_REPORTS || list.length >= REPORTS_LENGTH || alone) break;
        }
        if (sent.length === 0) return;
        this.#reports.busy = true;
        const reply = await this.#ask("report", { body: `{"reports":[${list}]}` });
        const unfit = UNFIT.includes(reply.status);
        this.#reports.busy = false;
        for (const [index, { holding, isLast }] of sent.entries()) {
            holding.alone = unfit && sent.length > 1;
            if (!holding.alone) this.#readResult(holding, isLast, unfit ? reply : reply.results[index]);
        }
    }

    /**
     * @param {Holding} holding
     * @param {boolean} isLast
     * @param {{status: number, detail?: string, cancel_requested?: boolean}} result
     */
    #readResult(holding, isLast, result = { status: 503 }) {
        const refused = result.status !== 200;

        if (result.status >= 500 || (UNFIT.includes(result.status) && !isLast)) {
            this.#reports.at = performance.now() + Math.min(RETRY_PAUSE, this.renewal);
            return;
        }
        if (refused)
            console.error("taskwell: job %j could not be reported: %s", holding.job.id, result.detail);
        if (UNFIT.includes(result.status) && !holding.bare) {
            holding.bare = true;
            return;
        }
        if (refused || isLast) this.#held.delete(holding);
        if (!isLast && (refused || result.cancel_requested)) Job.interrupt(holding.job);
        holding.renewAt = performance.now() + this.renewal;
    }
}
