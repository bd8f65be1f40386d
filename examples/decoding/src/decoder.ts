/** Greedy decoding, which stops as soon as the model ends its sentence. */
import * as tf from "tracefn";
import { type Tensor, trace } from "tracefn";

const SENTENCES = [
  "every loop becomes one graph .",
  "a tensor decides when it stops .",
  "gradients flow through each turn .",
];
const END = ".";

export const WORDS = [...new Set(SENTENCES.flatMap((sentence) => sentence.split(" ")))];

/** How often each word follows each other. */
function countPairs(): Tensor {
  const counts = WORDS.map(() => WORDS.map(() => 0));
  for (const sentence of SENTENCES) {
    const ids = sentence.split(" ").map((word) => WORDS.indexOf(word));
    ids.slice(1).forEach((id, i) => counts[ids[i]][id]++);
  }
  return tf.tensor(counts);
}

export class Decoder {
  readonly #scores = countPairs();
  maxLength = 20;

  /** The words of `prompt`, and then the likeliest next word each time. */
  @trace({ signature: [tf.spec([null], "int32")] })
  complete(prompt: Tensor): Tensor {
    if (prompt.shape[0] === 0) throw new Error("The prompt has no words.");
    let words = prompt;
    while (words.shape[0]! < this.maxLength) {
      const next = this.#scores.at(words.at(-1)).argmax().item();
      if (Number(next) === WORDS.indexOf(END)) break;
      words = tf.concat([words, tf.tensor([Number(next)], { dtype: "int32" })], 0);
    }
    return words;
  }
}
