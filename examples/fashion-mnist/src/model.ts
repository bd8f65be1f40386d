import * as tf from "tracefn";
import { type Tensor, trace, Variable } from "tracefn";
import { CLASSES, type Examples, PIXELS, randomBatch } from "./data.ts";

const HIDDEN_UNITS = 128;
const BATCH_SIZE = 64;

class Dense {
  readonly weights: Variable;
  readonly bias: Variable;

  constructor(inputs: number, outputs: number) {
    this.weights = new Variable(tf.glorotUniform([inputs, outputs]));
    this.bias = new Variable(tf.zeros([outputs]));
  }

  apply(x: Tensor): Tensor {
    return x.matmul(this.weights).add(this.bias);
  }
}

export class Classifier {
  readonly hidden = new Dense(PIXELS, HIDDEN_UNITS);
  readonly output = new Dense(HIDDEN_UNITS, CLASSES);

  logits(images: Tensor): Tensor {
    return this.output.apply(this.hidden.apply(images).relu());
  }

  loss({ images, labels }: Examples): Tensor {
    return tf.sparseSoftmaxCrossEntropyWithLogits(labels, this.logits(images)).mean();
  }

  /** The probability of each class. With this signature, one trace serves every batch size. */
  @trace({ signature: [tf.spec([null, PIXELS])] })
  predict(images: Tensor): Tensor {
    return this.logits(images).softmax();
  }

  accuracy({ images, labels }: Examples): number {
    return this.predict(images).argmax({ axis: 1 }).equal(labels).cast("float32").mean().item();
  }
}

export class Trainer {
  constructor(
    readonly model: Classifier,
    readonly optimizer: tf.Optimizer,
  ) {}

  /** Learns from one random batch and gives its loss. Called as it is, it runs op by op. */
  eagerStep(examples: Examples): Tensor {
    const batch = randomBatch(examples, BATCH_SIZE);
    return this.optimizer.minimize(() => this.model.loss(batch), this.model);
  }

  /** The same code as one compiled graph: the batch, the loss, its gradients and the updates. */
  @trace
  step(examples: Examples): Tensor {
    return this.eagerStep(examples);
  }
}
