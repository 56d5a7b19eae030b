/** @import { TestContext } from "node:test" */
/** @import { Job, JobFields, QueueOptions } from "taskwell" */
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, NoRetry, Worker } from "taskwell";
import { client, eventually, lossy, unique } from "./support.js";

console.error = () => {};

/**
 * Gives the name of a new queue, which is worked on until the test ends.
 * @param {TestContext} context
 * @param {(job: Job) => unknown} handler
 * @param {QueueOptions} [options]
 */
function working(context, handler, options, through = client, queue = unique()) {
    const worker = new Worker(through).queue(queue, handler, options);
    const run = worker.run();

    context.after(() => {
        worker.stop();
        return run;
    });
    return queue;
}

/**
 * @param {string} queue
 * @param {unknown} [payload]
 * @param {JobFields} [fields]
 */
const outcome = async (queue, payload, fields) =>
    client.wait(await client.enqueue(queue, payload, fields), { timeout: 20 });

test("what the function returns is the result", async (context) => {
    const queue = working(context, ({ payload, labels, inputs }) => {
        return (
            { text: "a\0b\ud800", inputs, set: new Set(), long: "x".repeat(2 ** 21) }[labels.returns] ??
            payload
        );
    });
    const exact = await outcome(queue, [2n ** 70n]);

    assert.equal(exact.result, "[1180591620717411303424]");
    assert.equal((await outcome(queue)).result, undefined);
    assert.equal((await outcome(queue, null, { labels: { returns: "text" } })).result, "a\ufffdb\ufffd");
    assert.match(
        `${(await outcome(queue, null, { labels: { returns: "inputs" }, after: [exact.id] })).result}`,
        /303424/,
    );
    for (const returns of ["set", "long"]) {
        const { state, progress } = await outcome(queue, null, { labels: { returns }, idempotent: true });

        assert.deepEqual([state, Object.keys(Object(progress))], ["Succeeded", ["result_dropped"]]);
    }
});

test("what it throws is a failure", async (context) => {
    const queue = working(context, ({ payload, attempt, progress }) => {
        progress("\ud800 \\ud800");
        throw new (payload ? NoRetry : RangeError)(`run ${attempt} \ud800`);
    });
    const retried = await outcome(queue, false, { retry_schedule: ["1ms"] });

    assert.deepEqual(retried.error, { code: "job_failed", message: "RangeError: run 2 \ufffd" });
    assert.equal(retried.progress, "\ufffd \\ud800");
    assert.equal(
        (await outcome(queue, true, { retry_schedule: ["1ms"] })).error?.message,
        "NoRetry: run 1 \ufffd",
    );
});

test("it renews the lease, shows progress and passes on a cancel", async (context) => {
    /** @param {Job} job */
    async function count({ progress, signal }) {
        for (let step = 0; step < 200; step++) {
            progress(step);
            await sleep(100, null, { signal });
        }
    }
    const id = await client.enqueue(working(context, count, { lease: 1 }));

    await eventually(async () => Number((await client.get(id)).progress) >= 18);
    await client.cancel(id);
    const { state, attempts } = await client.wait(id);
    assert.deepEqual([state, attempts?.length], ["Cancelled", 1]);
});

test("lost replies neither strand nor repeat a job", async (context) => {
    /** @type {string[]} */
    const runs = [];
    /** @param {Job} job */
    function meet(job) {
        runs.push(job.id);
        return eventually(async () => runs.length >= 4);
    }
    const queue = working(context, meet, { concurrency: 4 }, lossy);
    const ids = (await client.batch(Array(4).fill({ kind: "job", queue }))).map(({ id }) => String(id));

    for (const id of ids) assert.equal((await client.wait(id, { timeout: 20 })).state, "Succeeded");
    assert.deepEqual(runs.sort(), ids.sort());
});

test("a report that is refused spoils no other", async (context) => {
    /** @param {Job} job */
    function nest({ payload, progress }) {
        const [depth, size] = /** @type {number[]} */ (payload);

        progress(JSON.parse("[".repeat(depth) + "]".repeat(depth)));
        return "x".repeat(size);
    }
    const queue = unique();
    const ids = [];

    for (const payload of [
        [32, 1],
        [1, 100000],
        [65, 1],
    ])
        ids.push(await client.enqueue(queue, payload));
    working(context, nest, { concurrency: 3 }, lossy, queue);
    const [good, large, deep] = await Promise.all(ids.map((id) => client.wait(id, { timeout: 20 })));

    assert.equal(good.result, "x");
    assert.deepEqual([large.state, Object.keys(Object(large.progress))], ["Succeeded", ["result_dropped"]]);
    assert.match(`${deep.error?.message}`, /32 deep/);
});

test("a wrong token ends the run", async () => {
    await assert.rejects(new Worker(new Client({ token: "wrong" })).queue("q", () => {}).run(), {
        code: "unauthorized",
    });
});
