// For scripts/bench/clients: `work QUEUE CONCURRENCY`, or `submit QUEUE AT_ONCE BATCH_SIZE SECONDS`.
import { Client, Worker } from "../../clients/node/src/index.js";

const [action, queue] = process.argv.slice(2);
const [atOnce, size, seconds] = process.argv.slice(4).map(Number);

async function submit() {
    const client = new Client();
    const began = performance.now();
    const draft = { kind: /** @type {const} */ ("job"), queue, payload: { order: 1042 } };
    let count = 0;

    async function keepSubmitting() {
        for (; performance.now() - began < seconds * 1000; count += size)
            await (size === 1 ? client.enqueue(queue, draft.payload) : client.batch(Array(size).fill(draft)));
    }
    await Promise.all(Array.from({ length: atOnce }, keepSubmitting));
    console.log(JSON.stringify([count, (performance.now() - began) / 1000]));
}

await (action === "work" ? new Worker().queue(queue, () => {}, { concurrency: atOnce }).run() : submit());
