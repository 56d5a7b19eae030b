// test/system/packages.c runs these checks. It starts a daemon, and names it in the environment.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "taskwell";

export { randomUUID as unique } from "node:crypto";

/** @param {string} name */
export const setting = (name) => process.env[name] ?? assert.fail(`${name} is not set`);

export const client = new Client({ url: setting("TASK_URL") });
export const lossy = new Client({ url: setting("LOSSY_URL") }); // loses the first reply to every request

/** @param {() => Promise<boolean>} condition */
export async function eventually(condition) {
    for (const deadline = performance.now() + 20000; !(await condition()); await sleep(20))
        assert.ok(performance.now() < deadline, "it never came true");
}

/**
 * @template Item
 * @param {AsyncIterable<Item>} items
 */
export async function all(items) {
    const list = [];

    for await (const item of items) list.push(item);
    return list;
}
