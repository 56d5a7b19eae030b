// For scripts/bench/clients: the seconds to submit, read and work off JOBS with the payload in FILE.
import { readFileSync } from "node:fs";
import { Client, Worker } from "../../clients/node/src/index.js";

const QUEUE = "large-node";
const count = Number(process.argv[2]);
const payload = JSON.parse(readFileSync(process.argv[3], "utf8"));
const client = new Client();
const worker = new Worker();
/** @type {Set<string>} */
const ids = new Set();

/** @param {() => Promise<unknown>} action */
async function secondsOf(action) {
    const began = performance.now();

    await action();
    return (performance.now() - began) / 1000;
}

const submit = await secondsOf(async () => {
    while (ids.size < count) ids.add(await client.enqueue(QUEUE, payload));
});
const get = await secondsOf(async () => {
    for (const id of ids) await client.get(id);
});
const job = await secondsOf(
    () =>
        new Promise((done) => worker.queue(QUEUE, ({ id }) => ids.delete(id) && ids.size === 0 && done(id)).run()),
);

worker.stop();
console.log(JSON.stringify({ submit, get, job }));
