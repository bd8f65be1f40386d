import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { place } from "../../src/lowering/place.js";
import { calleeOf } from "../../src/tracing/call.js";
import { constantOf } from "../../src/tracing/graph.js";
import { expectError } from "../support/expect.js";

const ELSEWHERE = { device: "other", reason: "a test", isForced: false };

/** The ops in the order that they run, with those that go elsewhere in arrays. */
function phasesOf(fn, moved: string[]) {
  const { graph } = tf.trace(fn).concrete(tf.spec([2])).closure;
  const names = (nodes) =>
    nodes
      .filter((node) => !constantOf(node))
      .map(({ op, attrs }) => (calleeOf(op.name, attrs) ? names(attrs.f.nodes) : op.name));
  return names(place(graph, ({ op }) => (moved.includes(op.name) ? ELSEWHERE : undefined)).nodes);
}

test("nodes for another device are gathered into one call where nothing lies between them", () => {
  const fn = (x) => {
    const [a, b] = [x.neg(), x.exp()];
    const [c, d] = [a.abs(), b.sin()];
    return c.add(d.mul(2));
  };
  expect(phasesOf(fn, ["Exp", "Sin", "Mul"])).toEqual([
    "Neg",
    "Abs",
    ["Exp", "Sin", "Mul"],
    "AddV2",
  ]);
});

test("no node passes a write", () => {
  const v = new tf.Variable([0, 0]);
  const fn = (x) => {
    const a = x.exp();
    v.assign(x);
    return [a, x.sin()];
  };
  expect(phasesOf(fn, ["Exp", "Sin"])).toEqual([["Exp"], "AssignVariableOp", ["Sin"]]);
});

test("the CPU is a device like any other, and an unknown one is refused", () => {
  const x = tf.tensor([1, 2]);
  const fn = tf.trace((x) => tf.withDevice("cpu", () => x.to("cpu:0").square()));
  const report = tf.reportPlacement(() => expect(fn(x).toArray()).toEqual([1, 4]));
  expect([x.device, String(report)]).toEqual(["cpu", "Ops run: 2 on cpu"]);
  expectError(() => x.to("tpu"), "NOT_FOUND", '"tpu"');
  expectError(() => tf.withDevice(0, () => 0), "INVALID_ARGUMENT", "string");
  expectError(() => tf.reportPlacement(async () => 0), "INVALID_ARGUMENT", "async");
});
