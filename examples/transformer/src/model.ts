import * as tf from "tracefn";
import { type Tensor, trace, Variable } from "tracefn";

/** How many characters the model looks back over. */
export const CONTEXT = 32;
const WIDTH = 64;
const HEADS = 4;
const BLOCKS = 2;

const matrix = (rows: number, columns: number) => new Variable(tf.glorotUniform([rows, columns]));

class Block {
  readonly projections = ["query", "key", "value"].map(() => matrix(WIDTH, WIDTH));
  readonly merge = matrix(WIDTH, WIDTH);
  readonly widen = matrix(WIDTH, 4 * WIDTH);
  readonly narrow = matrix(4 * WIDTH, WIDTH);

  /** `x` is `[batch, CONTEXT, WIDTH]`. */
  apply(x: Tensor): Tensor {
    const y = x.add(this.attend(tf.layerNorm(x)));
    return y.add(tf.layerNorm(y).matmul(this.widen).gelu().matmul(this.narrow));
  }

  attend(x: Tensor): Tensor {
    const [query, key, value] = this.projections.map((weights) =>
      x
        .matmul(weights)
        .reshape([-1, CONTEXT, HEADS, WIDTH / HEADS])
        .transpose([0, 2, 1, 3]),
    );
    const heads = tf.attention(query, key, value, { causal: true });
    return heads.transpose([0, 2, 1, 3]).reshape([-1, CONTEXT, WIDTH]).matmul(this.merge);
  }
}

export class Transformer {
  readonly characters: Variable;
  readonly positions = matrix(CONTEXT, WIDTH);
  readonly blocks = Array.from({ length: BLOCKS }, () => new Block());
  readonly output: Variable;

  constructor(alphabetSize: number) {
    this.characters = matrix(alphabetSize, WIDTH);
    this.output = matrix(WIDTH, alphabetSize);
  }

  /** For each of the `[batch, CONTEXT]` characters, the scores of the one that follows it. */
  logits(ids: Tensor): Tensor {
    let x = this.characters.gather(ids).add(this.positions);
    for (const block of this.blocks) x = block.apply(x);
    return tf.layerNorm(x).matmul(this.output);
  }

  /** `windows` is `[batch, CONTEXT + 1]`. */
  loss(windows: Tensor): Tensor {
    const [seen, next] = [windows.at(":", [0, -1]), windows.at(":", [1, null])];
    return tf.sparseSoftmaxCrossEntropyWithLogits(next, this.logits(seen)).mean();
  }

  /** Goes on from `CONTEXT` characters. The whole loop is one graph, whatever the length. */
  @trace
  sample(prompt: Tensor, length: Tensor, temperature: Tensor): Tensor {
    const { written } = tf.whileLoop(
      ({ written }) => length.greater(written.length),
      ({ window, written }) => {
        const next = draw(this.logits(window.expandDims(0)).at(0, -1).div(temperature));
        return {
          window: tf.concat([window.at([1, null]), next.expandDims(0)], 0),
          written: written.push(next),
        };
      },
      { window: prompt, written: tf.TensorList.empty(tf.spec([], "int32")) },
    );
    return written.stack();
  }
}

/** A draw from `softmax(logits)`: the greatest score, once Gumbel noise is added to each. */
function draw(logits: Tensor): Tensor {
  const noise = tf.randomUniform(tf.shape(logits)).log().neg().log().neg();
  return logits.add(noise).argmax({ axis: 0 }).cast("int32");
}
