// For test/system/packages.c: each job notes its run, and lasts until it is told to end or is interrupted.
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "taskwell";

/** @param {import("taskwell").Job} job */
async function wait(job) {
    appendFileSync("runs", `${job.id}\n`);
    while (!existsSync("go") && !job.signal.aborted) await sleep(20);
    if (job.signal.aborted) appendFileSync("interrupted", "");
    return "done";
}

await new Worker().queue("q", wait, { concurrency: 2, lease: 2 }).run();
