/** Windows over images whose channels do not mix. An invocation takes one channel or a run of them. */
import type { DenseDType } from "../../abstract/dtype.js";
import { sequence, sizeOf } from "../../abstract/shape.js";
import type { Place } from "../../kernel-ir/plan.js";
import type { WindowAxis, Windowed } from "../../kernel-ir/routine.js";
import type { Adapter } from "./dispatch.js";
import { type Epilogue, writeResult } from "./epilogue.js";
import { Shader, startsRun } from "./shader.js";
import { RUN } from "./storage.js";

/** Where a tap of a window meets the other image. Both count pixels, row by row. */
export interface Tap {
  readonly pixel: string;
  readonly tap: string;
}

export interface Sweep {
  /** The invocation's own. */
  readonly pixel: string;
  /** Loops over the taps that join it to a pixel of the other image. */
  readonly eachTap: (write: (tap: Tap) => void) => void;
}

/** A shader over arrays whose last axis is the channels. */
export class Channelwise {
  readonly shader: Shader;
  readonly lanes: number;
  #channel = "";

  constructor(
    private readonly window: Windowed & { readonly channels: number },
    places: readonly Place[],
    adapter: Adapter,
    private readonly epilogue?: Epilogue,
  ) {
    this.shader = new Shader(adapter);
    const isAligned = places.every((place) => startsRun(place, window.dtype));
    this.lanes =
      isAligned && window.channels % RUN === 0 && (epilogue?.takesRuns ?? true) ? RUN : 1;
  }

  /** Runs for each pixel of an array with these leading sizes. Gives its number and its indices. */
  launch(sizes: readonly number[]): { pixel: string; indices: string[] } {
    const { shader, lanes } = this;
    const all = [sizeOf(sizes), this.window.channels / lanes];
    const [pixel, run] = shader.unravel(shader.launch(sizeOf(all)), all);
    this.#channel = shader.let(`${run} * ${lanes}u`);
    return { pixel, indices: shader.unravel(pixel, sizes) };
  }

  /** Runs for each pixel of the output, or backward for each of the input. */
  sweep(isBackward: boolean): Sweep {
    const { shader } = this;
    const { batch, y, x } = this.window;
    const [own, other] = isBackward
      ? (["input", "output"] as const)
      : (["output", "input"] as const);
    const { pixel, indices } = this.launch([batch, y[own], x[own]]);
    const [image, row, column] = indices;
    const along = isBackward ? eachOutput : eachInput;
    const p = (value: number): string => shader.parameter(value);
    shader.expectTurns((y.size + 1) * (x.size + 2));
    const eachTap = (write: (tap: Tap) => void): void =>
      along(shader, y, row, (atY, tapY) =>
        along(shader, x, column, (atX, tapX) =>
          write({
            pixel: shader.let(`(${image} * ${p(y[other])} + ${atY}) * ${p(x[other])} + ${atX}`),
            tap: `${tapY} * ${p(x.size)} + ${tapX}`,
          }),
        ),
      );
    return { pixel, eachTap };
  }

  /** A variable for each lane. */
  variables(value: string): string[] {
    return sequence(0, this.lanes).map(() => this.shader.var(value));
  }

  /** Sets each lane's variable. */
  update(variables: readonly string[], next: (current: string, lane: number) => string): void {
    variables.forEach((name, lane) => this.shader.line(`${name} = ${next(name, lane)};`));
  }

  /** The row-major position of a lane's element of a pixel. */
  positionOf(pixel: string, lane = 0): string {
    return `(${pixel}) * ${this.shader.parameter(this.window.channels)} + ${this.#channel} + ${lane}u`;
  }

  load(place: Place, pixel: string, dtype: DenseDType = this.window.dtype): string[] {
    return this.shader.elements(place, dtype).loadLanes(this.positionOf(pixel), this.lanes);
  }

  store(
    place: Place,
    pixel: string,
    values: readonly string[],
    dtype: DenseDType = this.window.dtype,
  ): void {
    const { shader, epilogue } = this;
    const at = shader.let(this.positionOf(pixel));
    writeResult(shader, { dtype, result: { place }, epilogue }, at, values);
  }
}

/** Where a tap of an output lies. In the padding it is not below `input`, as a negative number wraps. */
export function inputOf(shader: Shader, axis: WindowAxis, output: string, tap: string): string {
  const [stride, dilation, padding] = [axis.stride, axis.dilation, axis.padding].map((x) =>
    shader.parameter(x),
  );
  return shader.let(`${output} * ${stride} + ${tap} * ${dilation} - ${padding}`);
}

type WriteTap = (at: string, tap: string) => void;

function eachInput(shader: Shader, axis: WindowAxis, output: string, write: WriteTap): void {
  shader.count("0u", shader.parameter(axis.size), (tap) => {
    const at = inputOf(shader, axis, output, tap);
    shader.block(`if (${at} < ${shader.parameter(axis.input)})`, () => write(at, tap));
  });
}

function eachOutput(shader: Shader, axis: WindowAxis, input: string, write: WriteTap): void {
  const p = (value: number): string => shader.parameter(value);
  const [stride, reach] = [p(axis.stride), p((axis.size - 1) * axis.dilation + 1)];
  const padded = shader.let(`${input} + ${p(axis.padding)}`);
  const begin = `select(0u, (${padded} - ${reach}) / ${stride} + 1u, ${padded} >= ${reach})`;
  const end = shader.let(`min(${padded} / ${stride} + 1u, ${p(axis.output)})`);
  shader.count(begin, end, (at) => {
    const distance = shader.let(`${padded} - ${at} * ${stride}`);
    if (axis.dilation === 1) return write(at, distance);
    const dilation = p(axis.dilation);
    shader.block(`if (${distance} % ${dilation} == 0u)`, () =>
      write(at, `(${distance} / ${dilation})`),
    );
  });
}
