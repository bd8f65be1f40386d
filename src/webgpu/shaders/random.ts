/** Philox 4x32-10, laid out as TensorFlow does. An invocation makes one block of four words. */
import { byteWidth } from "../../abstract/dtype.js";
import { multiply, narrow, widen } from "../../kernel-ir/math/wide.js";
import type { Place } from "../../kernel-ir/plan.js";
import type { RandomRoutine } from "../../kernel-ir/routine.js";
import { apply, type Scalar } from "../../kernel-ir/scalar.js";
import type { Adapter, Dispatch } from "./dispatch.js";
import { defineFunction } from "./expressions.js";
import { Shader, startsRun } from "./shader.js";
import { RUN } from "./storage.js";

/** Each block of truncated numbers has this many counters to itself. */
const TRUNCATED_SPACING = 256;
const LEAST_UNIFORM = 1e-7;

/** The block at `offset` from a counter of 128 bits. */
const PHILOX = `
fn philox(firstKey: vec2u, low: vec2u, high: vec2u, offset: vec2u) -> vec4u {
  let start = add64(low, offset);
  var block = vec4u(start, add64(high, vec2u(u32(lessUint64(start, offset)), 0u)));
  var key = firstKey;
  for (var i = 0u; i < 10u; i++) {
    let a = wholeProduct(block.x, 0xd2511f53u);
    let c = wholeProduct(block.z, 0xcd9e8d57u);
    block = vec4u(c.y ^ block.y ^ key.x, c.x, a.y ^ block.w ^ key.y, a.x);
    key += vec2u(0x9e3779b9u, 0xbb67ae85u);
  }
  return block;
}`;

export function randomDispatch(
  { draws, dtype, count }: RandomRoutine,
  inputs: readonly Place[],
  [output]: readonly Place[],
  adapter: Adapter,
): Dispatch {
  const shader = new Shader(adapter);
  shader.declare(PHILOX);
  const words = (count * byteWidth(dtype)) / 4;
  const block = shader.launch(Math.ceil(words / RUN));
  const [key, counter] = inputs.map((place) => shader.elements(place, "uint64"));
  const stream = [key.load("0u"), counter.load("0u"), counter.load("1u")].map((x) => shader.let(x));
  const draw = (offset: string): string => {
    const bits = shader.let(`philox(${stream.join(", ")}, ${offset})`);
    return draws === "bits" ? bits : toNormal(shader, bits);
  };
  const drawn =
    draws === "truncated" ? drawTruncated(shader, block, draw) : draw(`vec2u(${block}, 0u)`);

  const elements = shader.elements(output, draws === "bits" ? "uint32" : dtype);
  const first = shader.let(`${block} * ${RUN}u`);
  if (words % RUN === 0 && startsRun(output, "uint32")) {
    elements.storeLanes(
      first,
      [..."xyzw"].map((part) => `${drawn}.${part}`),
    );
  } else {
    const end = `min(${shader.parameter(words)} - ${first}, ${RUN}u)`;
    shader.count("0u", end, (i) => elements.store(`${first} + ${i}`, `${drawn}[${i}]`));
  }
  return shader.finish();
}

function unitFloat(bits: Scalar): Scalar {
  return bits.and(0x7fffff).or(0x3f800000).bitcast("float32").sub(1);
}

function radiusOf(bits: Scalar): Scalar {
  return apply("log", unitFloat(bits).max(LEAST_UNIFORM)).mul(-2).sqrt();
}

function angleOf(bits: Scalar): Scalar {
  const [turns, head] = [unitFloat(bits), Math.fround(2 * Math.PI)];
  const fullTurn = { head: turns.like(head), tail: turns.like(2 * Math.PI - head) };
  return narrow(multiply(widen(turns), fullTurn));
}

/** Box and Muller's transform, of each half of a block. */
function toNormal(shader: Shader, bits: string): string {
  const radius = defineFunction(shader, ["uint32"], radiusOf);
  const [sine, cosine] = (["sin", "cos"] as const).map((name) =>
    defineFunction(shader, ["uint32"], (word) => apply(name, angleOf(word))),
  );
  const pair = (u: string, v: string): string => `vec2f(${sine(v)}, ${cosine(v)}) * ${radius(u)}`;
  return shader.let(`vec4f(${pair(`${bits}.x`, `${bits}.y`)}, ${pair(`${bits}.z`, `${bits}.w`)})`);
}

/** The first four numbers within 2 of 0, from the counters of this block. */
function drawTruncated(shader: Shader, block: string, draw: (offset: string) => string): string {
  const [kept, count] = [shader.var("vec4f()"), shader.var("0u")];
  const offset = shader.var(`wholeProduct(${block}, ${TRUNCATED_SPACING}u)`);
  shader.block(`while (${count} < 4u)`, () => {
    const drawn = draw(offset);
    for (const x of [..."xyzw"].map((part) => `${drawn}.${part}`)) {
      shader.line(
        `if (${count} < 4u && abs(${x}) < 2.0) { ${kept}[${count}] = ${x}; ${count}++; }`,
      );
    }
    shader.line(`${offset} = add64(${offset}, vec2u(1u, 0u));`);
  });
  return kept;
}
