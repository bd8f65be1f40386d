import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { randomStream } from "../support/data.js";
import { programs } from "./programs.js";

/** Damages a few places: a bit, a small number, a byte from elsewhere, or the length. */
function mutate(original: Uint8Array, random: () => number) {
  const below = (limit) => Math.floor(random() * limit);
  const bytes = [...original];
  for (let count = 1 + below(2); count > 0; count--) {
    const [at, kind] = [below(bytes.length), below(10)];
    if (kind < 4) bytes[at] ^= 1 << below(8);
    else if (kind < 7) bytes[at] = below(24);
    else if (kind < 9) bytes[at] = bytes[below(bytes.length)];
    else bytes.splice(at, below(8));
  }
  return Uint8Array.from(bytes);
}

/** Counts what `use` makes of damaged copies. Only a result or a user's error is allowed. */
function fuzz(original: Uint8Array, rounds: number, use: (bytes: Uint8Array) => unknown) {
  const random = randomStream(original.length);
  let refused = 0;
  for (let round = 0; round < rounds; round++) {
    const bytes = mutate(original, random);
    try {
      use(bytes);
    } catch (error) {
      if (!(error instanceof tf.TraceFnError) || error.code === "INTERNAL") {
        throw new Error(`${error} for ${Buffer.from(bytes).toString("base64")}`, { cause: error });
      }
      refused++;
    }
  }
  expect(refused).toBeGreaterThan(0);
}

test.each(Object.keys(programs))("a damaged export of %s runs or is refused", (name) => {
  const { fn, inputs } = programs[name]();
  const resources = tf.resourcesOf(fn);
  fuzz(tf.exportFunction(fn), 25, (bytes) => {
    const imported = tf.importFunction(bytes, { resources });
    // A damaged loop may rightly never end.
    return name.includes("loop") ? tf.exportFunction(imported) : imported(...inputs);
  });
});

test("a damaged TensorProto is read or refused", () => {
  for (const x of [tf.tensor([[1, 2]]), tf.tensor([1n]), tf.tensor(true)]) {
    fuzz(tf.tensorToProto(x), 300, tf.tensorFromProto);
  }
});
