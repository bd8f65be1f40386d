/** The process that runs inputs. It starts in the mirror. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { Worker } from "node:worker_threads";
import { Journal, readValue } from "./journal.js";
import { Mutator, weightOf } from "./mutate.js";
import { faultOf, refuel } from "./sandbox.js";
import { TARGETS } from "./targets/index.js";

/** A longer input still runs, but would slow down all that is made from it. */
const MAX_KEPT_BYTES = 2 ** 15;

const settings = JSON.parse(process.argv[2]);
const hits = globalThis.$hits;
const hitWords = new Uint32Array(hits.buffer);

/** The number of the input that is running, or 0. */
const started = new Int32Array(new SharedArrayBuffer(4));
new Worker(new URL("watchdog.js", import.meta.url), { workerData: started }).unref();
let count = 0;

/** Gives what is wrong, if anything. */
async function attempt(target, input) {
  let prepared;
  try {
    prepared = target.prepare ? target.prepare(input) : input;
  } catch {
    // The mutation made something that no file can say.
    return undefined;
  }
  refuel();
  hits.fill(0);
  Atomics.store(started, 0, ++count);
  try {
    await target.run(prepared);
  } catch (error) {
    return faultOf(error);
  } finally {
    Atomics.store(started, 0, 0);
    refuel(Infinity);
  }
  return undefined;
}

/** Whether a block ran for the first time, or twice as often as ever. */
function isNew(seen) {
  let found = false;
  for (let word = 0; word < hitWords.length; word++) {
    for (let i = 4 * word; hitWords[word] !== 0 && i < 4 * word + 4; i++) {
      const bit = hits[i] && 1 << Math.min(3, 31 - Math.clz32(hits[i]));
      found ||= (bit & ~seen[i]) !== 0;
      seen[i] |= bit;
    }
  }
  return found;
}

async function campaign(name, target) {
  const journal = new Journal(settings.folder, name).load();
  const seeds = await target.seeds();
  const corpus = [...seeds, ...journal.corpus()];
  const mutator = new Mutator(settings.seed + journal.runs, corpus, target.words);
  const run = async (input) => {
    journal.announce(input);
    const fault = await attempt(target, input);
    if (fault) journal.noteFinding(input, fault);
    return isNew(journal.seen) && !fault;
  };
  // A short campaign spends its runs on mutations.
  while (journal.replayed < corpus.length && corpus.length <= settings.runs) {
    await run(corpus[journal.replayed++]);
  }
  const origin = process.uptime() - journal.seconds;
  while (journal.runs < settings.runs && journal.seconds < Number(settings.seconds)) {
    [journal.runs, journal.seconds] = [journal.runs + 1, process.uptime() - origin];
    const input = mutator.next(seeds.length);
    if (!(await run(input)) || weightOf(input) > MAX_KEPT_BYTES) continue;
    journal.replayed = corpus.push(input);
    journal.keep(input);
  }
  journal.announce(undefined);
  journal.save();
}

for (const name of settings.targets) {
  writeFileSync(join(settings.folder, "target"), name);
  const target = (await import(`./targets/${TARGETS[name].file}.js`))[name];
  if (settings.replay) {
    const input = readValue(settings.replay);
    console.log(
      inspect(input, { depth: null, breakLength: 200, compact: 8, maxStringLength: 400 }),
    );
    const fault = await attempt(target, input);
    if (fault) throw fault;
  } else {
    await campaign(name, target);
  }
}
