import { describe, expect, test } from "@jest/globals";
import type { DenseDType } from "../../src/abstract/dtype.js";
import type { WindowAxis, Windowed } from "../../src/kernel-ir/routine.js";
import { scheduleRoutine } from "../../src/wasm-kernels/routines/index.js";
import { checkRoutine, random, randomValues, runRoutine } from "./routine-tester.js";

function axis(input: number, size: number, stride = 1, dilation = 1, [before, after] = [0, 0]) {
  const room = input + before + after - (size - 1) * dilation;
  const output = Math.max(0, Math.ceil(room / stride));
  return { input, output, size, stride, dilation, padding: before };
}

/** With padding that may be wider than the window, and inputs that no window meets. */
function randomAxis(): WindowAxis {
  const padding = [random(0, 1) * random(0, 4), random(0, 3)] as [number, number];
  return axis(random(0, 8), random(1, 4), random(1, 4), random(0, 1) || random(2, 4), padding);
}

function randomPoolAxis(): WindowAxis {
  const size = random(1, 4);
  return axis(random(1, 8), size, random(1, 4), 1, [random(0, size - 1), random(0, size - 1)]);
}

/** Calls `visit` with the pixels and the tap of each place where a window meets the input. */
function forEachTap({ batch, y, x }: Windowed, visit: (input, output, tap) => void) {
  const meetings = (along: WindowAxis, output: number) =>
    Array.from({ length: along.size }, (_, tap) => [
      output * along.stride + tap * along.dilation - along.padding,
      tap,
    ]).filter(([input]) => input >= 0 && input < along.input);
  const columns = Array.from({ length: x.output }, (_, column) => meetings(x, column));
  for (let image = 0, output = 0; image < batch; image++) {
    for (let row = 0; row < y.output; row++) {
      const down = meetings(y, row);
      for (const across of columns) {
        for (const [i, p] of down) {
          for (const [j, q] of across)
            visit((image * y.input + i) * x.input + j, output, p * x.size + q);
        }
        output++;
      }
    }
  }
}

/** Random operands, and the three results that follow from the definition. */
function checkConvolution(routine, groups: number, inputChannels: number, outputChannels: number) {
  const { dtype, batch, y, x } = routine;
  const [inputs, outputs] = [inputChannels / groups, outputChannels / groups];
  const operands = [
    batch * y.input * x.input * inputChannels,
    y.size * x.size * inputs * outputChannels,
    batch * y.output * x.output * outputChannels,
  ].map((size) => randomValues(size));
  const [input, filter, gradient] = operands;
  const [inputGradient, filterGradient, output] = operands.map((values) => values.map(() => 0));
  forEachTap(routine, (from, to, tap) => {
    for (let o = 0; o < outputChannels; o++) {
      for (let i = 0; i < inputs; i++) {
        const a = from * inputChannels + ((o / outputs) | 0) * inputs + i;
        const [b, c] = [(tap * inputs + i) * outputChannels + o, to * outputChannels + o];
        output[c] += input[a] * filter[b];
        inputGradient[a] += gradient[c] * filter[b];
        filterGradient[b] += gradient[c] * input[a];
      }
    }
  });
  const check = (computes: string, ...arrays: number[][]) => {
    const [a, b, result] = arrays.map((values) => ({ dtype, values }));
    checkRoutine({ ...routine, computes }, [a, b], [result]);
  };
  check("output", input, filter, output);
  check("inputGradient", gradient, filter, inputGradient);
  check("filterGradient", input, gradient, filterGradient);
}

describe.each(["float32", "float64", "int32"] as const)("convolution of %s", (dtype) => {
  function check(batch: number, y: WindowAxis, x: WindowAxis, [groups, inputs, outputs]: number[]) {
    const [inputChannels, outputChannels] = [groups * inputs, groups * outputs];
    const routine = {
      name: "convolution",
      dtype,
      batch,
      y,
      x,
      groups,
      inputChannels,
      outputChannels,
    };
    checkConvolution(routine, groups, inputChannels, outputChannels);
  }

  test("takes any small window, with groups", () => {
    for (let i = 0; i < 80; i++) {
      const channels = [random(0, 1) || random(2, 3), random(1, 6), random(0, 11)];
      check(random(0, 7) && random(1, 2), randomAxis(), randomAxis(), channels);
    }
  });

  test("crosses blocks of channels", () => {
    check(1, axis(3, 3, 1, 1, [1, 1]), axis(4, 2, 2, 1, [0, 1]), [1, 131, 133]);
    check(1, axis(2, 1), axis(3, 1), [2, 300, 5]);
    check(2, axis(2, 1), axis(3, 1), [1, 300, 5]);
  });

  test("cuts many pixels, and a deep patch, into parts", () => {
    check(3, axis(30, 3, 1, 1, [1, 1]), axis(29, 3, 1, 1, [1, 1]), [1, 2, 9]);
    check(1, axis(19, 17), axis(20, 17), [1, 8, 17]);
  });
});

describe("Winograd's convolution", () => {
  function routineOf(batch: number, y: WindowAxis, x: WindowAxis, inputChannels, outputChannels) {
    const common = { name: "convolution", computes: "output", dtype: "float32" } as const;
    const routine = { ...common, batch, y, x, groups: 1, inputChannels, outputChannels };
    expect(scheduleRoutine(routine).passes[0].entry).toContain("winograd");
    return routine;
  }

  /** In float64, for one square image. */
  function convolve(routine, input: number[], filter: number[]) {
    const { y, inputChannels: inputs, outputChannels: outputs } = routine;
    const result = new Array(y.output ** 2 * outputs).fill(0);
    forEachTap(routine, (from, to, tap) => {
      for (let i = 0; i < inputs; i++) {
        for (let o = 0; o < outputs; o++)
          result[to * outputs + o] +=
            input[from * inputs + i] * filter[(tap * inputs + i) * outputs + o];
      }
    });
    return result;
  }

  const same = axis(7, 3, 1, 1, [1, 1]);
  const of = (values: number[]) => ({ dtype: "float32" as const, values });

  test("is exact for whole numbers, with any size and padding", () => {
    const any = () => axis(random(7, 10), 3, 1, 1, [random(0, 3), random(0, 3)]);
    const channels = [
      [16, 16],
      [20, 28],
      [16, 20],
      [24, 16],
      [68, 16],
      [16, 76],
    ];
    for (const [inputs, outputs] of channels) {
      checkConvolution(routineOf(random(1, 3), any(), any(), inputs, outputs), 1, inputs, outputs);
    }
  });

  test.each([NaN, Infinity, -Infinity])("puts %d only where the definition does", (value) => {
    const routine = routineOf(1, same, same, 72, 16);
    const [input, filter] = [randomValues(49 * 72), randomValues(9 * 72 * 16)];
    for (const pixel of [0, 24, 26]) input[pixel * 72 + pixel] = value;
    checkRoutine(routine, [of(input), of(filter)], [of(convolve(routine, input, filter))]);
  });

  test("does not overflow where the definition does not", () => {
    const routine = routineOf(1, same, same, 16, 16);
    const input = new Array(49 * 16).fill(2 ** 127);
    const filter = randomValues(9 * 16 * 16).map((weight) => weight / 1024);
    checkRoutine(routine, [of(input), of(filter)], [of(convolve(routine, input, filter))]);
  });

  test("is accurate beside an input that is far larger", () => {
    const routine = routineOf(1, same, same, 128, 16);
    const [input, filter] = [49 * 128, 9 * 128 * 16].map((size) =>
      randomValues(size, 1000).map((value) => Math.fround(value / 999)),
    );
    input[0] = 1e20;
    const expected = convolve(routine, input, filter);
    for (const result of runRoutine(routine, [of(input), of(filter)], "float32", 49 * 16)) {
      const errors = expected.map((x, i) => Math.abs(result[i] - x) / Math.max(30, Math.abs(x)));
      const outsideItsWindows = errors.filter((_, i) => ![0, 1, 7, 8].includes(i >> 4));
      expect(Math.max(...outsideItsWindows)).toBeLessThan(1e-6);
    }
  });
});

describe.each(["float32", "float64"] as const)("depthwise convolution of %s", (dtype) => {
  function check(batch: number, y: WindowAxis, x: WindowAxis, channels: number) {
    checkConvolution(
      { name: "depthwise", dtype, batch, y, x, channels },
      channels,
      channels,
      channels,
    );
  }

  test("takes any small window", () => {
    for (let i = 0; i < 80; i++) {
      check(random(0, 7) && random(1, 2), randomAxis(), randomAxis(), random(1, 35));
    }
  });

  test("takes the square filters that have kernels of their own", () => {
    for (let i = 0; i < 40; i++) {
      const [size, stride] = [[3, 3, 5, 7][random(0, 3)], random(1, 2)];
      const any = () => axis(random(1, 9), size, stride, 1, [random(0, size), random(0, size)]);
      check(random(1, 2), any(), any(), 4 * random(1, 3));
    }
  });

  test("takes wide, tall and deep images, and large windows", () => {
    check(1, axis(2, 2), axis(2100, 3, 2, 1, [1, 1]), 3);
    check(3, axis(101, 3, 1, 1, [1, 1]), axis(3, 2), 5);
    check(1, axis(9, 9), axis(10, 9), 147);
  });
});

const LOWEST = { float32: -(2 - 2 ** -23) * 2 ** 127, float64: -Number.MAX_VALUE };

describe.each(["float32", "float64", "int32", "int64"] as const)("pooling of %s", (dtype) => {
  const isFloat = dtype.startsWith("float");
  const positions: DenseDType = dtype.endsWith("32") ? "int32" : "int64";
  const SPECIAL = [NaN, -Infinity, Infinity, -0];

  test("takes any small window, with ties and special values", () => {
    for (let n = 0; n < 50; n++) {
      const [batch, y, x, channels] = [
        random(1, 2),
        randomPoolAxis(),
        randomPoolAxis(),
        random(1, 35),
      ];
      const routine = { name: "pool", dtype, batch, y, x, channels } as const;
      const input = randomValues(batch * y.input * x.input * channels).map((value) =>
        isFloat && n % 2 && value < 0 ? SPECIAL[-value - 1] : value,
      );
      const gradient = randomValues(batch * y.output * x.output * channels);
      const [sums, maxima, winners] = [0, LOWEST[dtype] ?? -5, -1].map((start) =>
        gradient.map(() => start),
      );
      const [sumGradient, maxGradient] = [input.map(() => 0), input.map(() => 0)];
      forEachTap(routine, (from, to) => {
        for (let c = 0; c < channels; c++) {
          const [i, o] = [from * channels + c, to * channels + c];
          sums[o] += input[i];
          sumGradient[i] += gradient[o];
          if (input[i] > maxima[o]) maxima[o] = input[i];
          if (winners[o] < 0 || input[i] > input[winners[o]]) winners[o] = i;
        }
      });
      winners.forEach((i, o) => (maxGradient[i] += gradient[o]));

      const of = (values: number[]) => ({ dtype, values });
      const won = { dtype: positions, values: winners };
      checkRoutine({ ...routine, computes: "max" }, [of(input)], [of(maxima)]);
      checkRoutine({ ...routine, computes: "winners" }, [of(input)], [won]);
      checkRoutine({ ...routine, computes: "maxGradient" }, [of(gradient), won], [of(maxGradient)]);
      if (!isFloat) continue;
      checkRoutine({ ...routine, computes: "sum" }, [of(input)], [of(sums)]);
      checkRoutine({ ...routine, computes: "sumGradient" }, [of(gradient)], [of(sumGradient)]);
    }
  });
});
