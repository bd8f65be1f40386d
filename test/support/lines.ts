/** Remembers lines of a test, so that it can say where an error or a report must point. */
export class Lines {
  #latest;

  /** Gives `value`, and notes the line that calls this. */
  mark = (value) => {
    this.#latest = /[^/\\]+:\d+:/.exec(new Error().stack.split("\n")[2].replace(/.*\(/, ""))[0];
    return value;
  };

  /** The `file:line:` that was marked last. */
  get marked() {
    return this.#latest;
  }
}
