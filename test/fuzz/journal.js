/** What a campaign keeps on disk, so that it outlives a process that an input kills. */
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";

export const COUNTERS = 2 ** 15;

const hashOf = (data) => createHash("sha256").update(data).digest("hex").slice(0, 12);
export const readValue = (path) => deserialize(fs.readFileSync(path));

export class Journal {
  /** Of mutated inputs. */
  runs = 0;
  /** How many seeds and kept inputs have run. */
  replayed = 0;
  seconds = 0;
  /** For each counter, a bit for each power of two that it has reached. */
  seen = new Uint8Array(COUNTERS);
  /** One for each place in the code. */
  findings = {};
  #folder;
  #open = {};

  constructor(folder, target) {
    this.#folder = join(folder, target);
    for (const x of ["corpus", "findings"]) fs.mkdirSync(this.#path(x), { recursive: true });
  }

  #path(...names) {
    return join(this.#folder, ...names);
  }

  /** Emptying a file first would take longer than a run. A reader ignores what follows the value. */
  #overwrite(name, value) {
    const bytes = serialize(value);
    fs.writeSync(
      (this.#open[name] ??= fs.openSync(this.#path(name), "w")),
      bytes,
      0,
      bytes.length,
      0,
    );
  }

  get statePath() {
    return this.#path("state");
  }

  load() {
    return Object.assign(this, fs.existsSync(this.statePath) && readValue(this.statePath));
  }

  save() {
    this.#overwrite("state", { ...this });
  }

  corpus() {
    return fs.readdirSync(this.#path("corpus")).map((x) => readValue(this.#path("corpus", x)));
  }

  keep(input) {
    const bytes = serialize(input);
    fs.writeFileSync(this.#path("corpus", hashOf(bytes)), bytes);
    this.save();
  }

  /** Notes the input that is about to run, or that none is. */
  announce(input) {
    const { runs, replayed, seconds } = this;
    this.#overwrite("current", { input, progress: { runs, replayed, seconds } });
  }

  noteFinding(input, text) {
    const frames = text.match(/dist\/\S+?:\d+/g) ?? [];
    const place = hashOf(frames.slice(0, 2).join() || text.replace(/\d+/g, "").slice(0, 60));
    if (place in this.findings) return;
    const file = this.#path("findings", place);
    fs.writeFileSync(file, serialize(input));
    this.findings[place] = { file, text: text.split("\n").slice(0, 8).join("\n").slice(0, 1500) };
    this.save();
  }

  /** False if no input was running. */
  noteDeath(text) {
    const path = this.#path("current");
    const { input, progress } = fs.existsSync(path) ? readValue(path) : {};
    if (input === undefined) return false;
    fs.rmSync(path);
    Object.assign(this, progress).noteFinding(input, text);
    this.save();
    return true;
  }
}
