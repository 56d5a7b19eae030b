// Makes a draft ready to send, over HTTP or in SQL.
/** @import * as Public from "./types.js" */
import { randomUUID } from "node:crypto";
import { encode } from "./exact-json.js";

/**
 * A copy that has an id. One that is undefined stays so, to be refused: the caller meant to give one.
 * @template {object} Fields
 * @param {Fields} draft
 */
export const completed = (draft) => ({ id: /** @type {string} */ (randomUUID()), ...draft });

/** @type {typeof Public.submitIn} */
export async function submitIn(connection, draft, options) {
    const whole = completed(draft);

    if (typeof options?.tenant !== "string")
        throw new TypeError('submitIn needs a tenant, as in { tenant: "default" }');
    if ("idleCount" in connection)
        throw new TypeError("a pool would submit outside your transaction; pass the client that began it");
    await connection.query("SELECT taskwell.submit($1::text::json, $2::text)", [
        encode(whole),
        options.tenant,
    ]);
    return whole.id;
}
