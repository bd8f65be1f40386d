/** TensorFlow's stateful random ops draw from this process's state, whatever their own seeds. */
import { FLOATS, INDICES } from "../../../abstract/dtype.js";
import type { Tensor } from "../../../abstract/tensor.js";
import { attr } from "../../../ops/core/attr.js";
import { call, callMany, type Sizes, toSizes } from "../../../ops/core/call.js";
import {
  randomNormal,
  randomShuffle,
  randomUniform,
  truncatedNormal,
} from "../../../ops/functions.js";
import { PHILOX } from "../../../ops/random/records.js";
import { translate } from "./translation.js";

const DRAWS = {
  RandomUniform: randomUniform,
  RandomStandardNormal: randomNormal,
  TruncatedNormal: truncatedNormal,
};

for (const [op, draw] of Object.entries(DRAWS)) {
  translate(op, {
    inputs: 1,
    attrs: { dtype: attr.type(FLOATS) },
    run: ([shape], { dtype }) => draw(shape, { dtype }),
  });
}

translate("RandomUniformInt", {
  inputs: 3,
  run: ([shape, minval, maxval]) => randomUniform(shape, { minval, maxval, dtype: minval.dtype }),
});

translate("RandomShuffle", {
  inputs: 1,
  run: ([x]) => randomShuffle(x),
});

/** The greatest of the logits plus Gumbel noise is a draw from their softmax. */
function drawClasses(logits: Tensor, count: Tensor, uniform: (shape: Sizes) => Tensor): Tensor {
  const noise = uniform([logits.dim(0), count, logits.dim(1)])
    .log()
    .neg()
    .log();
  return logits.cast(noise.dtype).expandDims(1).sub(noise).argmax({ axis: 2 });
}

const output_dtype = attr.type(INDICES, "int64");

translate("Multinomial", {
  inputs: 2,
  attrs: { output_dtype },
  run: ([logits, count], attrs) =>
    drawClasses(logits, count, (shape) => randomUniform(shape)).cast(attrs.output_dtype),
});

translate("StatelessMultinomial", {
  inputs: 3,
  attrs: { output_dtype },
  run([logits, count, seed], attrs) {
    const uniform = (shape: Sizes): Tensor =>
      call("StatelessRandomUniform", [toSizes(shape), seed], { dtype: "float32" });
    return drawClasses(logits, count, uniform).cast(attrs.output_dtype);
  },
});

translate("StatelessRandomGetAlg", { inputs: 0, run: () => toSizes(PHILOX) });

translate("StatelessRandomGetKeyCounterAlg", {
  inputs: 1,
  outputs: ["key", "counter", "alg"],
  run: (inputs) => [...callMany("StatelessRandomGetKeyCounter", inputs), toSizes(PHILOX)],
});
