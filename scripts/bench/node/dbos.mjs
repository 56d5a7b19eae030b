// concurrency=0 starts each workflow at once, without a queue. The call is not wrapped in a step:
// the workflow's result is the one durable record the work needs, and a step would add another.
import { DBOS } from "@dbos-inc/dbos-sdk";
import { perform, ready, serveFront, settings } from "./common.mjs";

const workflow = DBOS.registerWorkflow(perform, { name: "task" });
DBOS.setConfig({
    name: "peers",
    systemDatabaseUrl: settings.database,
    systemDatabasePoolSize: settings.pool,
    enableOTLP: false,
    logLevel: "error",
});
await DBOS.launch();

const queueName = settings.concurrency ? "tasks" : undefined;
if (queueName) {
    await DBOS.registerQueue(queueName, {
        workerConcurrency: settings.concurrency,
        minPollingIntervalMs: settings.poll_ms,
    });
}

await serveFront(
    (task) => DBOS.startWorkflow(workflow, { workflowID: task.id, queueName })(task),
    async (id) => {
        const found = await DBOS.getWorkflowStatus(id);
        return found && { id, state: found.status, result: found.output };
    },
);
ready();
