import * as tf from "tracefn";
import { type Tensor, trace, Variable } from "tracefn";
import { CLASSES, type Examples, PIXELS, randomBatch } from "./data.ts";

const HIDDEN_UNITS = 128;
const BATCH_SIZE = 64;
const MOMENTUM = 0.9;

class Dense {
  readonly weights: Variable;
  readonly bias: Variable;

  constructor(inputs: number, outputs: number) {
    this.weights = new Variable(tf.randomNormal([inputs, outputs], { stddev: inputs ** -0.5 }));
    this.bias = new Variable(tf.zeros([outputs]));
  }

  apply(x: Tensor): Tensor {
    return x.matmul(this.weights).add(this.bias);
  }
}

export class Classifier {
  readonly hidden = new Dense(PIXELS, HIDDEN_UNITS);
  readonly output = new Dense(HIDDEN_UNITS, CLASSES);
  readonly variables = [this.hidden, this.output].flatMap(({ weights, bias }) => [weights, bias]);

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

/** Stochastic gradient descent with momentum. */
export class Trainer {
  readonly velocities: Variable[];

  constructor(readonly model: Classifier) {
    this.velocities = model.variables.map((variable) => new Variable(tf.zerosLike(variable)));
  }

  /** Learns from one random batch and gives its loss. Called as it is, it runs op by op. */
  eagerStep(examples: Examples, learningRate: Tensor): Tensor {
    const { model } = this;
    const batch = randomBatch(examples, BATCH_SIZE);
    const tape = new tf.GradientTape();
    const loss = tape.record(() => model.loss(batch));
    const gradients = tape.gradient(loss, model.variables, { unconnected: "zeros" });

    model.variables.forEach((variable, i) => {
      const velocity = this.velocities[i];
      velocity.assign(velocity.mul(MOMENTUM).add(gradients[i]));
      variable.assignSub(velocity.mul(learningRate));
    });
    return loss;
  }

  /** The same code as one compiled graph. The rate is a tensor, as each new number would retrace. */
  @trace
  step(examples: Examples, learningRate: Tensor): Tensor {
    return this.eagerStep(examples, learningRate);
  }
}
