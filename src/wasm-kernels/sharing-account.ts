/** All in milliseconds. Earlier gains excuse a hiccup, but not a lasting change. */
const MOST_CREDIT = 20;
const MOST_DEBT = 2;
/** So finding out whether sharing pays again costs a tenth of the time at most. */
const PAUSE_PER_DEBT = 10;
const LONGEST_PAUSE = 500;

/**
 * Whether sharing work pays. On a busy machine a worker may lose its core in the middle of a chunk,
 * and waiting for it then takes longer than doing everything alone.
 */
export class SharingAccount {
  #balance = 0;
  #pausedUntil = 0;

  isPaused(now: number): boolean {
    return now < this.#pausedUntil;
  }

  /** A job's owner did `share` of it from `start` to `done`, and then waited until `end`. */
  note(share: number, start: number, done: number, end: number): void {
    // Without a chunk of its own, the owner cannot tell how long the work takes.
    if (share === 0) return;
    const alone = (done - start) / share;
    this.#balance = Math.min(MOST_CREDIT, this.#balance + alone - (end - start));
    if (this.#balance >= -MOST_DEBT) return;
    this.#pausedUntil = end + Math.min(LONGEST_PAUSE, -this.#balance * PAUSE_PER_DEBT);
    this.#balance = 0;
  }
}
