import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { expectError } from "../support/expect.js";

function traceAffine() {
  const context = new tf.TracingContext("affine");
  const x = context.addParameter(tf.spec([null, 2]));
  const w = context.addParameter(tf.spec([2, 3]));
  const [product] = context.execute("MatMul", [x, w]);
  const y = context.run(() => product.add(1));
  return { context, x, y, fn: context.finalize([y]) };
}

test("a function is built by hand, registered, and called by name", () => {
  const { y, fn } = traceAffine();
  expect([y.dtype, y.shape]).toEqual(["float32", [null, 3]]);
  const eager = new tf.EagerContext();
  eager.registerFunction(fn);
  const [result] = eager.call("affine", [tf.tensor([[1, 2]]), tf.ones([2, 3])]);
  expect(result.toArray()).toEqual([[4, 4, 4]]);
  expect(eager.removeFunction("affine")).toBe(true);
  expectError(() => eager.call("affine", []), "NOT_FOUND", "affine");
});

test("a trace calls the functions of the context that it was made under", () => {
  const eager = new tf.EagerContext();
  eager.registerFunction(traceAffine().fn);
  const f = tf.trace((x) => tf.currentContext().call("affine", [x, tf.ones([2, 3])])[0]);
  expect(eager.run(() => f(tf.ones([1, 2]))).toArray()).toEqual([[3, 3, 3]]);
});

test("misuse is refused", () => {
  const { context, x, fn } = traceAffine();
  const eager = new tf.EagerContext();
  eager.registerFunction(fn);
  expectError(() => eager.registerFunction(traceAffine().fn), "ALREADY_EXISTS", "affine");
  expectError(() => eager.call("affine", [tf.ones([1, 2])]), "INVALID_ARGUMENT", "takes 2 tensors");
  expectError(() => fn(tf.ones([1, 5]), tf.ones([2, 3])), "INVALID_ARGUMENT", "float32[1, 5]");
  expectError(() => context.execute("Neg", [x]), "FAILED_PRECONDITION", "has ended");
  for (const misuse of [
    () => eager.call("affine", tf.ones([1, 2])),
    () => eager.execute("MatMul", [x, x], null),
    () => eager.run(5),
    () => new tf.TracingContext().addParameter({ dtype: "float32" }),
  ]) {
    expectError(misuse, "INVALID_ARGUMENT", ", not ");
  }
  const open = new tf.TracingContext().addParameter(tf.spec([]));
  expectError(() => open.neg(), "FAILED_PRECONDITION", "run()");
});

test.each([new tf.EagerContext(), new tf.TracingContext()])(
  "execute() checks what it is given",
  (context) => {
    const x = tf.ones([2, 2]);
    expectError(() => context.execute("Frobnicate", [x]), "UNIMPLEMENTED", /^Frobnicate/);
    expectError(() => context.execute("MatMul", [x]), "INVALID_ARGUMENT", "(a, b)");
    expectError(() => context.execute("MatMul", [x, 2]), "INVALID_ARGUMENT", "input 1");
    expectError(
      () => context.execute("MatMul", [x, x], { flip: true }),
      "INVALID_ARGUMENT",
      "flip",
    );
    expectError(
      () => context.execute("MatMul", [x, x], { transpose_a: 1 }),
      "INVALID_ARGUMENT",
      "boolean",
    );
    expectError(
      () => context.execute("MatMul", [x, tf.tensor([[1n]])]),
      "INVALID_ARGUMENT",
      "float32",
      "int64",
    );
  },
);
