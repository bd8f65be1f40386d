import { stdout } from "node:process";

const WIDTH = 30;

/** A bar that is redrawn in place on a terminal, and takes a line for each tenth in a log. */
export class Progress {
  #shown = 0;

  constructor(readonly total: number) {}

  update(done: number, note: string): void {
    const stage = Math.floor((done / this.total) * (stdout.isTTY ? 100 : 10));
    if (stage === this.#shown) return;
    this.#shown = stage;

    const bar = "█".repeat(Math.round((done / this.total) * WIDTH)).padEnd(WIDTH, "░");
    const count = `${done}/${this.total}`.padStart(2 * String(this.total).length + 1);
    const line = `${bar} ${count}  ${note}`;
    if (stdout.isTTY) stdout.write(`\r${line}\x1b[K${done === this.total ? "\n" : ""}`);
    else console.log(line);
  }
}
