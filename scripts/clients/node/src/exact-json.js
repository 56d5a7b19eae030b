// JSON in which no number is rounded. JSON.parse and JSON.stringify cannot do that, so marks hold the places.
import { randomUUID } from "node:crypto";

const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(\\d+)"`, "g");
const MAY_ROUND = /[:,[\s]-?\d(?:[\d.]{15}|[\d.]*[eE])/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export class RawJSON {
    /** @param {string} text */
    constructor(text) {
        if (typeof text !== "string") throw new TypeError("RawJSON takes a string");
        JSON.parse(text);
        this.text = text;
    }

    toString() {
        return this.text;
    }

    toJSON() {
        return this.text;
    }

    valueOf() {
        throw new TypeError(`${this.text.slice(0, 40)} would be rounded; use its .text`);
    }
}

/**
 * Whether it is written as an integer, but may be the rounding of another.
 * @param {number} number
 */
const isRoundedInteger = (number) => Math.abs(number) > Number.MAX_SAFE_INTEGER && Math.abs(number) < 1e21;

/** @param {unknown} value */
export function encode(value) {
    /** @type {string[]} */
    const pieces = [];
    const text = JSON.stringify(value, function (key, item) {
        const given = this[key];

        if (typeof given === "bigint" || given instanceof RawJSON)
            return MARK + (pieces.push(String(given)) - 1);
        if (typeof item === "number" && (!Number.isFinite(item) || isRoundedInteger(item)))
            throw new RangeError(`the number ${item} at "${key}" is not exact; use a BigInt or a string`);
        if (
            item instanceof Map ||
            item instanceof Set ||
            item instanceof Promise ||
            (given instanceof Date && !item)
        )
            throw new TypeError(`the ${given.constructor.name} at "${key}" has no form in JSON`);
        return item;
    });

    if (text === undefined) throw new TypeError(`${typeof value} has no form in JSON`);
    return pieces.length > 0 ? text.replace(MARKED, (_, index) => pieces[index]) : text;
}

/**
 * Without sign, point, exponent and the zeros at both ends.
 * @param {string} number
 */
function digitsOf(number) {
    const digits = number.replace(/[eE].*|[-.]/g, "");
    let end = digits.length;

    while (digits[end - 1] === "0") end--;
    return digits.slice(0, end).replace(/^0+/, "");
}

/**
 * @param {string} token
 * @returns {bigint | RawJSON | undefined} nothing if a number holds it
 */
function exactly(token) {
    const number = Number(token);

    if (String(number) === token && !isRoundedInteger(number)) return undefined; // as most programs write it
    if (/^-?\d+$/.test(token)) return Number.isSafeInteger(number) ? undefined : BigInt(token);
    return digitsOf(token) === digitsOf(String(number)) && !isRoundedInteger(number)
        ? undefined
        : new RawJSON(token);
}

/**
 * @param {string} text
 * @returns {any}
 */
export function decode(text) {
    if (!MAY_ROUND.test(text)) return JSON.parse(text);

    /** @type {unknown[]} */
    const values = [];
    const marked = text.replace(STRING_OR_NUMBER, (token) => {
        const value = token[0] === '"' ? undefined : exactly(token);

        return value === undefined ? token : `"${MARK}${values.push(value) - 1}"`;
    });
    if (values.length === 0) return JSON.parse(text);
    return JSON.parse(marked, (_, item) =>
        typeof item === "string" && item.startsWith(MARK) ? values[Number(item.slice(MARK.length))] : item,
    );
}
