/** Completes prompts of any length with one trace. */
import * as tf from "tracefn";
import { readFlags } from "../../shared/command.ts";
import { exportTo } from "../../shared/files.ts";
import { Decoder, WORDS } from "./decoder.ts";

const flags = readFlags({ export: "" });
const complete = tf.trace(new Decoder().complete);

for (const prompt of ["every", "a tensor decides", "gradients flow through each turn"]) {
  const ids = Int32Array.from(prompt.split(" "), (word) => WORDS.indexOf(word));
  const words = Array.from(complete(tf.tensor(ids)).dataSync(), (id) => WORDS[id]);
  console.log(`${prompt} → ${words.join(" ")}`);
}
console.log(`traces: ${complete.traceCount}`);

if (flags.export) exportTo(flags.export, complete.concrete());
