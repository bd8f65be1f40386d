/** Pooling and its gradients. */
import { type DenseDType, isBigInt, isFloat, limitsOf } from "../../abstract/dtype.js";
import type { Place } from "../../kernel-ir/plan.js";
import type { PoolRoutine } from "../../kernel-ir/routine.js";
import { Channelwise, type Sweep } from "./channelwise.js";
import type { Adapter, Dispatch } from "./dispatch.js";
import type { Epilogue } from "./epilogue.js";
import { type Callable, defineCombiner, defineFunction } from "./expressions.js";
import { constant } from "./values.js";

const LEAST_FLOAT32 = -3.4028234663852886e38;

interface Pooling extends Sweep {
  readonly images: Channelwise;
  readonly dtype: DenseDType;
  readonly inputs: readonly Place[];
}

export function poolDispatch(
  routine: PoolRoutine,
  inputs: readonly Place[],
  [output]: readonly Place[],
  epilogue: Epilogue | undefined,
  adapter: Adapter,
): Dispatch {
  const { computes, dtype } = routine;
  const images = new Channelwise(routine, [...inputs, output], adapter, epilogue);
  const sweep = images.sweep(computes.endsWith("Gradient"));
  const compute = { sum, sumGradient: sum, max, winners, maxGradient }[computes];
  const results = compute({ ...sweep, images, dtype, inputs });
  images.store(output, sweep.pixel, results, computes === "winners" ? positionsOf(dtype) : dtype);
  return images.shader.finish();
}

function positionsOf(dtype: DenseDType): DenseDType {
  return isBigInt(dtype) ? "int64" : "int32";
}

function fold(pooling: Pooling, start: number | bigint, combine: Callable): string[] {
  const { images, dtype, inputs, eachTap } = pooling;
  const totals = images.variables(constant(start, dtype));
  eachTap((tap) => {
    const values = images.load(inputs[0], tap.pixel);
    images.update(totals, (total, lane) => combine(total, values[lane]));
  });
  return totals;
}

function sum(pooling: Pooling): string[] {
  return fold(pooling, 0, defineCombiner(pooling.images.shader, "add", pooling.dtype));
}

function max(pooling: Pooling): string[] {
  const { images, dtype } = pooling;
  const greater = defineFunction(images.shader, [dtype, dtype], (a, b) => a.lt(b).select(b, a));
  return fold(pooling, isFloat(dtype) ? LEAST_FLOAT32 : limitsOf(dtype)[0], greater);
}

function winners({ images, dtype, inputs, eachTap }: Pooling): string[] {
  const { shader } = images;
  const less = defineFunction(shader, [dtype, dtype], (a, b) => a.lt(b));
  const widen = defineFunction(shader, ["uint32"], (position) => position.cast(positionsOf(dtype)));
  const [best, positions] = [constant(0, dtype), "0u"].map((x) => images.variables(x));
  const isFirst = shader.var("true");
  eachTap((tap) => {
    images.load(inputs[0], tap.pixel).forEach((x, lane) =>
      shader.block(`if (${isFirst} | ${less(best[lane], x)})`, () => {
        shader.line(`${best[lane]} = ${x};`);
        shader.line(`${positions[lane]} = ${images.positionOf(tap.pixel, lane)};`);
      }),
    );
    shader.line(`${isFirst} = false;`);
  });
  return positions.map((position) => widen(position));
}

function maxGradient({ images, dtype, inputs, pixel, eachTap }: Pooling): string[] {
  const addIfWon = defineFunction(
    images.shader,
    [dtype, dtype, positionsOf(dtype), "uint32"],
    (total, x, winner, own) => winner.cast("uint32").eq(own).select(total.add(x), total),
  );
  const totals = images.variables(constant(0, dtype));
  eachTap((tap) => {
    const gradients = images.load(inputs[0], tap.pixel);
    const won = images.load(inputs[1], tap.pixel, positionsOf(dtype));
    images.update(totals, (total, lane) =>
      addIfWon(total, gradients[lane], won[lane], images.positionOf(pixel, lane)),
    );
  });
  return totals;
}
