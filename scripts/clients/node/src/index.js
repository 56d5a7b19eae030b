export { Client } from "./client.js";
export { submitIn } from "./drafts.js";
export { NoRetry, TaskwellError } from "./errors.js";
export { RawJSON } from "./exact-json.js";
export { Worker } from "./worker.js";
