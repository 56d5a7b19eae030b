import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { Client, RawJSON, submitIn } from "taskwell";
import { all, client, lossy, setting, unique } from "./support.js";

/** @param {string} id */
const assertAbsent = (id) => assert.rejects(client.get(id), { status: 404, code: "not_found" });

test("any id can be submitted, awaited and read", async () => {
    const id = `ä /?#%2F+${unique()}`;

    await client.submit({ id, text: "hi" });
    assert.equal((await client.wait(id)).result, `completed:${id}`);
    await assert.rejects(client.submit({ id, text: "other" }), { code: "id_conflict" });
    await assert.rejects(client.submit({ id: undefined, text: "hi" }), { code: "invalid_task" });
});

test("a request beyond any limit is too large", () =>
    assert.rejects(client.enqueue("idle", "x".repeat(17 << 20)), { code: "too_large" }));

test("a lost reply makes no second task", async () => {
    const draft = { text: "hi", labels: { by: unique() } };

    await lossy.submit(draft);
    await lossy.batch([draft, draft]);
    assert.equal((await all(client.tasks({ label: `by:${draft.labels.by}`, limit: 2 }))).length, 3);
});

test("a submit that gives up hands back its draft", async () => {
    const error = await new Client({ url: setting("LOSSY_URL"), retryFor: 0 })
        .submit({ text: "hi" })
        .catch((error) => error);

    assert.equal(error.inDoubt, true);
    assert.equal((await client.batch(error.drafts))[0].status, 200);
});

test("times may be dates, and a waiting task can be cancelled", async () => {
    const id = await client.enqueue("idle", null, { run_at: new Date(Date.now() + 3600e3) });

    await assert.rejects(client.wait(id, { timeout: 0.05 }), { code: "still_open" });
    assert.equal((await client.cancel(id)).state, "Cancelled");
});

test("numbers are not rounded", async () => {
    const raw = ["0.1234567890123456789", "1e400", "1e-400", "9007199254740993.0"].map(
        (text) => new RawJSON(text),
    );
    const payload = [
        2n ** 53n + 1n,
        -(2n ** 80n),
        ...raw,
        19.99,
        0.1 + 0.2,
        1e-7,
        '\\" 12345678901234567890',
    ];
    const id = await client.enqueue("idle", payload);

    assert.deepEqual((await client.get(id)).payload, payload);
    assert.throws(() => Number(raw[0]), /rounded/);
    for (const bad of [NaN, 2 ** 60, new Set([1]), new Date(NaN)])
        await assert.rejects(client.enqueue("idle", { bad }), /"bad"/);
});

test("a long batch is split, and a bad draft is not overlooked", async () => {
    const error = await client
        .batch([{ text: "" }, ...Array(1001).fill({ kind: "job", queue: "idle" })])
        .catch((error) => error);

    assert.match(error.message, /1 of 1002 .*text/);
    assert.deepEqual(
        error.results.map((/** @type {{status: number}} */ result) => result.status),
        [400, ...Array(1001).fill(202)],
    );
});

test("jobs that come together share requests, and each gets its own answer", async () => {
    const id = unique();
    const bad = ["\ud800", "x".repeat(2 ** 20), JSON.parse("[".repeat(70) + "]".repeat(70))];
    const answers = await Promise.allSettled([
        ...[1, 1, 2].map((payload) => lossy.enqueue("idle", payload, { id })),
        ...bad.map((payload) => lossy.enqueue("idle", payload)),
        ...Array.from({ length: 10 }, (_, index) => lossy.enqueue("idle", index, { id: id + index })),
    ]);

    assert.deepEqual(
        answers.map((answer) => (answer.status === "fulfilled" ? answer.value : answer.reason.status)),
        [id, id, 409, 400, 413, 400, ...Array.from({ length: 10 }, (_, index) => id + index)],
    );
    assert.equal((await client.get(`${id}9`)).payload, 9);
});

test("an atomic batch stores all or none", async () => {
    const first = { id: unique(), text: "hi" };
    const second = { id: unique(), text: "hi", after: [first.id] };

    await assert.rejects(client.batch([first, { text: "" }], { atomic: true }), /text/);
    await assertAbsent(first.id);
    await lossy.batch([first, second], { atomic: true });
    assert.equal((await client.wait(second.id)).state, "Succeeded");
});

/**
 * Stands in for a driver, which these checks do not install: psql binds the values, and then ends the transaction.
 * @param {string} ending
 * @returns {import("taskwell").Connection}
 */
const transaction = (ending) => ({
    query: async (text, [draft, tenant]) =>
        execFileSync(
            setting("PSQL"),
            ["-X", "-vON_ERROR_STOP=1", `-vdraft=${draft}`, `-vtenant=${tenant}`, setting("TASK_DB_URL")],
            {
                input: `BEGIN; PREPARE given AS ${text}; EXECUTE given(:'draft', :'tenant'); DEALLOCATE given; ${ending};`,
            },
        ),
});

test("a task shares the fate of the transaction", async () => {
    const payload = { account: 2n ** 63n, note: "$1 'x'" };
    /** @type {import("taskwell").Draft} */
    const draft = { kind: "job", queue: "idle", payload };
    const pool = { ...transaction("COMMIT"), idleCount: 0 };

    await assertAbsent(await submitIn(transaction("ROLLBACK"), draft, { tenant: "shop" }));
    assert.deepEqual(
        (await client.get(await submitIn(transaction("COMMIT"), draft, { tenant: "shop" }))).payload,
        payload,
    );
    await assert.rejects(submitIn(pool, draft, { tenant: "shop" }), /pool/);
});

test("HTTPS takes a trusted certificate", async () => {
    const url = setting("HTTPS_URL");

    assert.equal((await new Client({ url, caFile: setting("HTTPS_CA_FILE") }).get("a")).id, "a");
    await assert.rejects(new Client({ url }).get("a"), { code: "untrusted" });
});
