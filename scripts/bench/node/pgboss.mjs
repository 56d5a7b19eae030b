import { hash } from "node:crypto";
import { PgBoss } from "pg-boss";
import { batched, isFront, isWorker, perform, ready, serveFront, settings } from "./common.mjs";

/** @import { Task } from "./common.mjs" */
/** @typedef {{id: string, data: Task}} Job */

const QUEUE = "tasks";

/** @param {string} id The caller's, which is hashed into the UUID that pg-boss needs. */
const jobId = (id) => hash("md5", id).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

const boss = new PgBoss({
    connectionString: settings.database,
    max: settings.pool,
    schedule: false,
    useListenNotify: Boolean(settings.notify) && isWorker,
    openTelemetry: { enabled: false },
});
boss.on("error", console.error);
await boss.start();

/** @param {string} id */
async function lookup(id) {
    const [job] = await boss.findJobs(QUEUE, { id: jobId(id) });
    return job && { id, state: job.state, result: job.output };
}

if (isFront) {
    await boss.createQueue(QUEUE, { notify: Boolean(settings.notify) });
    /** @param {Task} task */
    const sendOne = (task) => boss.send(QUEUE, task, { id: jobId(task.id) });
    /** @param {Task[]} tasks */
    const sendMany = (tasks) => boss.insert(QUEUE, tasks.map((task) => ({ id: jobId(task.id), data: task })));
    await serveFront(settings.lanes ? batched(sendMany, settings.lanes) : sendOne, lookup);
}

if (isWorker) {
    /** @param {Job} job */
    const settle = (job) =>
        perform(job.data).then(
            (output) => ({ id: job.id, status: "completed", output }),
            (error) => ({ id: job.id, status: "failed", output: error }),
        );
    await boss.work(
        QUEUE,
        {
            batchSize: settings.batch,
            localConcurrency: settings.workers,
            burstWhenBatchFull: true,
            pollingIntervalSeconds: 0.5,
            notifyPollingIntervalSeconds: 0.5,
            perJobResults: true,
        },
        (/** @type {Job[]} */ jobs) => Promise.all(jobs.map(settle)),
    );
}
ready();
