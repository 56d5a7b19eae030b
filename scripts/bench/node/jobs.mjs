// A worker for taskwell's jobs that does the same nothing as the peers' echo. Its argument is the daemon's URL.
import http from "node:http";
import { text } from "node:stream/consumers";

const LOOPS = 2;
const agent = new http.Agent({ keepAlive: true });

/**
 * @param {string} verb
 * @param {object} body
 * @returns {Promise<{jobs: {id: string, token: string}[]}>}
 */
async function post(verb, body) {
    const options = { method: "POST", agent, headers: { prefer: "wait=5" } };
    /** @type {http.IncomingMessage} */
    const reply = await new Promise((resolve, reject) => {
        const request = http.request(`${process.argv[2]}/queues/bench/${verb}`, options, resolve);
        request.on("error", reject).end(JSON.stringify(body));
    });
    const answer = await text(reply);
    if (reply.statusCode !== 200) throw new Error(`${verb}: ${reply.statusCode} ${answer}`);
    return JSON.parse(answer);
}

async function work() {
    for (;;) {
        const { jobs } = await post("take", { max: 1000 });
        const reports = jobs.map(({ id, token }) => ({ id, token, state: "Succeeded", result: `completed:${id}` }));
        if (reports.length > 0) await post("report", { reports });
    }
}

console.log("worker ready");
await Promise.all(Array.from({ length: LOOPS }, work));
