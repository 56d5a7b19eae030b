// A receiver that checks each webhook with the library standardwebhooks: node verifier.mjs PORT
//
//   POST /secrets   {"NAME": ["whsec_...", ...]}: from now on a webhook to /to/NAME must fit each of these
//   GET  /count     the requests, the distinct pairs of a path and a webhook-id, and those that did not fit
import http from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

/** @type {Record<string, string[]>} */
let secrets = {};
/** @type {Set<string>} */
const seen = new Set();
let requests = 0;
let refused = 0;

/**
 * @param {http.IncomingMessage} request
 * @param {string} body
 */
function verify(request, body) {
    requests++;
    seen.add(`${request.url} ${request.headers["webhook-id"]}`);
    try {
        for (const secret of secrets[String(request.url).slice("/to/".length)]) {
            new Webhook(secret).verify(body, request.headers);
        }
    } catch {
        refused++;
    }
}

const server = http.createServer(async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body !== undefined && request.url === "/secrets") {
        secrets = JSON.parse(body);
    } else if (body !== undefined && request.url !== "/count") {
        verify(request, body);
    }
    response.end(JSON.stringify({ requests, distinct: seen.size, refused }));
});
server.keepAliveTimeout = 600_000;
server.listen({ port: Number(process.argv[2]), host: "127.0.0.1", backlog: 4096 });
