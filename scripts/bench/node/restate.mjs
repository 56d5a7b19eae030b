// The service that restate-server invokes. The call is not wrapped in ctx.run(): the handler's
// result is the one durable record the work needs, and a step would add another.
import http from "node:http";
import http2 from "node:http2";
import * as restate from "@restatedev/restate-sdk";
import { perform, ready, settings } from "./common.mjs";

/** @type {(context: unknown, task: import("./common.mjs").Task) => Promise<unknown>} */
const run = (_, task) => perform(task);

const tasks = restate.service({
    name: "Tasks",
    handlers: { run },
    options: { journalRetention: 0 },
});
const handler = restate.createEndpointHandler({ services: [tasks] });
const server = settings.http1 ? http.createServer(handler) : http2.createServer(handler);
server.listen(settings.port, "127.0.0.1", ready);
