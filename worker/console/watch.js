// Reads something again and again, and says so at the top of the page while that fails or hangs.

import { Refusal } from "./api.js";
import { byId, fill } from "./dom.js";
import { sentence } from "./words.js";

const PAUSE_MS = 1000;
const LATE_MS = 3000;

const banner = byId("trouble", HTMLElement);

/** @type {Map<Watch, string>} */
const troubles = new Map();

function showTroubles() {
  const [first] = troubles.values();
  banner.hidden = !first;
  fill(banner, first && `${sentence(first)} What you see may be out of date. Trying again…`);
}

export class Watch {
  timer = 0;
  reading = false;
  hurried = false;
  stopped = false;

  /**
   * @param {() => unknown} read
   * @param {(trouble: string | undefined) => void} onRead Also called when the answer is late.
   */
  constructor(read, onRead) {
    this.read = read;
    this.onRead = onRead;
    this.hurry();
  }

  /** @param {string} [trouble] */
  report(trouble) {
    if (this.stopped) return;
    if (trouble) troubles.set(this, trouble);
    else troubles.delete(this);
    showTroubles();
    this.onRead(trouble);
  }

  async hurry() {
    this.hurried = this.reading;
    if (this.reading || this.stopped) return;
    const began = performance.now();

    this.reading = true;
    clearTimeout(this.timer);
    this.timer = window.setTimeout(() => this.report("the daemon is slow to answer"), LATE_MS);
    const trouble = await Promise.resolve()
      .then(this.read)
      .then(
        () => undefined,
        (error) => Refusal.from(error).message,
      );
    clearTimeout(this.timer);
    this.reading = false;
    this.report(trouble);

    // What is costly for the database is asked for less often.
    const pause = trouble ? PAUSE_MS : Math.max(PAUSE_MS, 3 * (performance.now() - began));
    this.timer = window.setTimeout(() => this.hurry(), this.hurried ? 0 : pause);
  }

  stop() {
    this.stopped = true;
    troubles.delete(this);
    showTroubles();
  }
}
