import { stdout } from "node:process";
import type { Tensor } from "tracefn";

const WIDTH = 30;

/** A bar that is redrawn in place on a terminal, and takes a line for each tenth in a log. */
class Progress {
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

/** Takes that many steps, each of which gives its loss, and shows the recent losses. */
export function trainFor(steps: number, takeStep: () => Tensor): void {
  const progress = new Progress(steps);
  const start = performance.now();
  let recentLoss: number | undefined;
  for (let step = 0; step < steps; step++) {
    const loss = takeStep().item();
    recentLoss = 0.9 * (recentLoss ?? loss) + 0.1 * loss;
    const seconds = (performance.now() - start) / 1000;
    progress.update(step + 1, `loss ${recentLoss.toFixed(3)}  ${seconds.toFixed(1)} s`);
  }
}
