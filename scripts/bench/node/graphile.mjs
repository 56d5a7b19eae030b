// Graphile Worker deletes a job when it succeeds. With keep=1 the task first commits its result
// to a table of ours, so that GET /tasks/{id} has something to read.
import { Logger, makeWorkerUtils, run } from "graphile-worker";
import pg from "pg";
import { batched, isFront, isWorker, perform, ready, serveFront, settings } from "./common.mjs";

/** @import { Task } from "./common.mjs" */

const pgPool = new pg.Pool({ connectionString: settings.database, max: settings.pool });
pgPool.on("error", console.error);
pgPool.on("connect", (/** @type {NodeJS.EventEmitter} */ client) => client.on("error", console.error));

/** @type {(level: string, message: string) => unknown} */
const logErrors = (level, message) => level === "error" && console.error(message);
const logger = new Logger(() => logErrors);

const keepResult = batched((rows) =>
    pgPool.query({
        name: "keep",
        text: `insert into results select * from json_to_recordset($1) as r(id text, result json)
            on conflict do nothing`,
        values: [JSON.stringify(rows)],
    }),
);

/** @param {string} id */
async function lookup(id) {
    const text = "select id, 'completed' as state, result from results where id = $1";
    return (await pgPool.query({ name: "lookup", text, values: [id] })).rows[0];
}

if (isFront) {
    await pgPool.query("create table results (id text primary key, result json)");
    const utils = await makeWorkerUtils({ pgPool, logger });
    await utils.migrate();
    /** @param {Task} task */
    const addOne = (task) => utils.addJob("task", task, { jobKey: task.id });
    /** @param {Task[]} tasks */
    const addMany = (tasks) =>
        utils.addJobs(tasks.map((task) => ({ identifier: "task", payload: task, jobKey: task.id })));
    await serveFront(settings.lanes ? batched(addMany, settings.lanes) : addOne, lookup);
}

if (isWorker) {
    const refetchDelay = settings.refetch_ms
        ? { durationMs: settings.refetch_ms, threshold: settings.local_queue - 1 }
        : undefined;
    await run({
        pgPool,
        logger,
        noHandleSignals: true,
        parsedCronItems: [],
        taskList: {
            /** @param {Task} task */
            async task(task) {
                const result = await perform(task);
                if (settings.keep) await keepResult({ id: task.id, result });
            },
        },
        preset: {
            worker: {
                concurrentJobs: settings.concurrency,
                localQueue: { size: settings.local_queue, refetchDelay },
                completeJobBatchDelay: settings.complete_ms,
                failJobBatchDelay: 0,
            },
        },
    });
}
ready();
