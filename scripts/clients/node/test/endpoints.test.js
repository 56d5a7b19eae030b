import assert from "node:assert/strict";
import { test } from "node:test";
import { all, client, lossy, setting, unique } from "./support.js";

const receiver = setting("RECEIVER_URL");

test("lost replies lose no secret", async () => {
    const name = unique();
    const first = (await lossy.putEndpoint(name, receiver, { account: name })).secret;
    assert.equal(await client.endpointSecret(name), first);

    const second = await lossy.rotateSecret(name, { overlap: "1h" });
    assert.notEqual(second, first);
    assert.equal(await client.endpointSecret(name), second);
    await lossy.deleteEndpoint(name);
    await assert.rejects(client.deleteEndpoint(name), { code: "not_found" });
});

test("events are published and replayed", async () => {
    const name = unique();
    const since = new Date(Date.now() - 60e3);

    await client.putEndpoint(name, receiver, { account: name, events: ["order.*"] });
    assert.deepEqual(
        (await all(client.endpoints({ account: name }))).map((endpoint) => endpoint.name),
        [name],
    );
    assert.equal((await client.pauseEndpoint(name)).state, "paused");
    await client.resumeEndpoint(name);
    assert.equal((await client.getEndpoint(name)).state, "enabled");

    const event = await client.wait(await lossy.publish("order.paid", { order: 1 }, { account: name }));
    assert.equal((await client.wait(`${event.id}~to~${name}`)).state, "Succeeded");
    assert.equal((await client.wait((await lossy.replay(name, since, { all: true })).id)).result, "1");
    assert.equal((await client.wait((await lossy.testEndpoint(name)).id)).result, "1");
});
