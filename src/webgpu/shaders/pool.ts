/** Pooling and its gradients. */
import { isBigInt, isFloat, limitsOf } from "../../abstract/dtype.js";
import type { Place } from "../../kernel-ir/plan.js";
import type { PoolRoutine } from "../../kernel-ir/routine.js";
import { Channelwise } from "./channelwise.js";
import type { Adapter, Dispatch } from "./dispatch.js";
import { defineCombiner, defineFunction } from "./expressions.js";
import { constant } from "./values.js";

const LEAST_FLOAT32 = -3.4028234663852886e38;

export function poolDispatch(
  routine: PoolRoutine,
  inputs: readonly Place[],
  [output]: readonly Place[],
  adapter: Adapter,
): Dispatch {
  const { computes, dtype } = routine;
  const [source, winners] = inputs;
  const images = new Channelwise(routine, [...inputs, output], adapter);
  const { shader } = images;
  const { pixel, eachTap } = images.sweep(computes.endsWith("Gradient"));
  const positionDType = isBigInt(dtype) ? "int64" : "int32";

  /** Folds the source's elements under the taps into the output. */
  const fold = (start: number | bigint, step: (other: string) => Next): void => {
    const totals = images.variables(constant(start, dtype));
    eachTap((tap) => {
      const [values, next] = [images.load(source, tap.pixel), step(tap.pixel)];
      images.update(totals, (total, lane) => next(total, values[lane], lane));
    });
    images.store(output, pixel, totals);
  };

  if (computes === "max") {
    const greater = defineFunction(shader, [dtype, dtype], (best, x) => best.lt(x).select(x, best));
    fold(isFloat(dtype) ? LEAST_FLOAT32 : limitsOf(dtype)[0], () => (best, x) => greater(best, x));
  } else if (computes === "maxGradient") {
    const addIfWon = defineFunction(
      shader,
      [dtype, dtype, positionDType, "uint32"],
      (sum, x, winner, own) => winner.cast("uint32").eq(own).select(sum.add(x), sum),
    );
    fold(0, (other) => {
      const won = images.load(winners, other, positionDType);
      return (sum, x, lane) => addIfWon(sum, x, won[lane], images.positionOf(pixel, lane));
    });
  } else if (computes === "winners") {
    const less = defineFunction(shader, [dtype, dtype], (a, b) => a.lt(b));
    const widen = defineFunction(shader, ["uint32"], (position) => position.cast(positionDType));
    const [best, positions] = [constant(0, dtype), "0u"].map((x) => images.variables(x));
    const isFirst = shader.var("true");
    eachTap((tap) => {
      const values = images.load(source, tap.pixel);
      const wins = values.map((x, lane) => shader.let(`${isFirst} | ${less(best[lane], x)}`));
      images.update(best, (old, lane) => `select(${old}, ${values[lane]}, ${wins[lane]})`);
      images.update(
        positions,
        (old, lane) => `select(${old}, ${images.positionOf(tap.pixel, lane)}, ${wins[lane]})`,
      );
      shader.line(`${isFirst} = false;`);
    });
    images.store(
      output,
      pixel,
      positions.map((x) => widen(x)),
      positionDType,
    );
  } else {
    const add = defineCombiner(shader, "add", dtype);
    fold(0, () => (sum, x) => add(sum, x));
  }
  return shader.finish();
}

type Next = (total: string, value: string, lane: number) => string;
