import * as tf from "tracefn";
import { type Tensor, trace, Variable } from "tracefn";

class Weights {
  readonly kernel: Variable;
  readonly bias: Variable;

  constructor(...shape: number[]) {
    this.kernel = new Variable(tf.heUniform(shape));
    this.bias = new Variable(tf.zeros(shape.slice(-1)));
  }
}

export class ConvNet {
  readonly convolutions = [new Weights(3, 3, 1, 16), new Weights(3, 3, 16, 32)];
  readonly hidden = new Weights(7 * 7 * 32, 128);
  readonly output = new Weights(128, 10);

  /** From bytes of shape `[batch, 28, 28]` to a score for each class. */
  logits(images: Tensor): Tensor {
    const { convolutions, hidden, output } = this;
    let x = images.cast("float32").div(255).expandDims(-1);
    for (const { kernel, bias } of convolutions) {
      // The bias and the ReLU give the same after the pooling as before it, for a quarter of the work.
      const pooled = tf.maxPool(tf.conv2d(x, kernel, { padding: "same" }), 2);
      x = pooled.add(bias).relu();
    }
    x = x
      .reshape([x.dim(0), -1])
      .matmul(hidden.kernel)
      .add(hidden.bias)
      .relu();
    return x.matmul(output.kernel).add(output.bias);
  }

  @trace
  countCorrect(images: Tensor, labels: Tensor): Tensor {
    return this.logits(images).argmax({ axis: 1 }).equal(labels).cast("int32").sum();
  }
}
