// What every peer shares: its settings, the work itself, and the HTTP front.
import http from "node:http";
import { Pool } from "undici";

/** @typedef {{id: string, kind?: string, order_id?: string, payload?: unknown}} Task */

/** @type {Record<string, number> & {role: "front" | "worker" | "both", sink: string, database: string}} */
export const settings = JSON.parse(process.env.PEER_SETTINGS ?? "");
export const isFront = settings.role !== "worker";
export const isWorker = settings.role !== "front";

// The pool size also caps the calls in flight, for peers that run a whole batch at once.
const sink = new Pool(settings.sink, { connections: settings.concurrency || 256 });

/**
 * dispatch() is undici's cheapest interface: no streams are made.
 * @param {string} key
 * @param {object} order
 * @returns {Promise<string>}
 */
function postOrder(key, order) {
    return new Promise((resolve, reject) => {
        let status = 0;
        let text = "";
        const headers = ["content-type", "application/json", "idempotency-key", key];
        /** @type {Record<string, (controller: unknown, value: any) => void>} */
        const handler = {
            onRequestStart() {},
            onResponseStart: (_, code) => void (status = code),
            onResponseData: (_, chunk) => void (text += chunk),
            onResponseEnd: () => (status === 201 ? resolve(text) : reject(new Error(`sink: ${status}`))),
            onResponseError: (_, error) => reject(error),
        };
        sink.dispatch({ method: "POST", path: "/orders", headers, body: JSON.stringify(order) }, handler);
    });
}

/** @param {Task} task */
export async function perform(task) {
    if (task.kind !== "deliver") return `completed:${task.id}`;
    const reply = JSON.parse(await postOrder(task.id, { order_id: task.order_id, payload: task.payload }));
    if (reply.order_id !== task.order_id) throw new Error("sink confirmed another order");
    return reply;
}

/**
 * Group commit: items that arrive while `lanes` flushes are running go into the next flush.
 * There is no timer, so a lone item is not delayed.
 * @template Item
 * @param {(items: Item[]) => Promise<unknown>} flush
 * @returns {(item: Item) => Promise<void>}
 */
export function batched(flush, lanes = 1) {
    /** @type {{item: Item, resolve: () => void, reject: (error: unknown) => void}[]} */
    let waiting = [];
    let running = 0;
    async function drain() {
        while (waiting.length) {
            const batch = waiting;
            waiting = [];
            try {
                await flush(batch.map((entry) => entry.item));
                for (const entry of batch) entry.resolve();
            } catch (error) {
                for (const entry of batch) entry.reject(error);
            }
        }
        running--;
    }
    return (item) =>
        new Promise((resolve, reject) => {
            if (waiting.push({ item, resolve, reject }) === 1 && running < lanes) {
                running++;
                setImmediate(drain);
            }
        });
}

/** @type {(error: Error) => [number, object]} */
const failure = (error) => [500, { error: error.message }];

/**
 * POST /tasks answers 202 once submit(task) has committed; GET /tasks/{id} answers lookup(id).
 * @param {(task: Task) => Promise<unknown>} submit
 * @param {(id: string) => Promise<object | undefined>} lookup
 * @returns {Promise<void>}
 */
export function serveFront(submit, lookup) {
    /** @type {(req: http.IncomingMessage, body: string) => Promise<[number, object]>} */
    async function route(req, body) {
        if (req.method === "POST") {
            const task = JSON.parse(body);
            await submit(task);
            return [202, { id: task.id, state: "queued" }];
        }
        const found = await lookup(String(req.url).slice("/tasks/".length));
        return found ? [200, found] : [404, { error: "not found" }];
    }
    const server = http.createServer({ keepAliveTimeout: 600_000 }, (req, res) => {
        let body = "";
        req.on("data", (chunk) => (body += chunk));
        req.on("end", async () => {
            const [status, value] = await route(req, body).catch(failure);
            const text = JSON.stringify(value);
            const size = Buffer.byteLength(text);
            res.writeHead(status, { "content-type": "application/json", "content-length": size });
            res.end(text);
        });
    });
    return new Promise((resolve) => server.listen(settings.port, "127.0.0.1", resolve));
}

export const ready = () => console.log("peer ready");
