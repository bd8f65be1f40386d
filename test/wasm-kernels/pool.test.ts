import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { assemble } from "../../src/wasm-kernels/assembler.js";
import { instantiate } from "../../src/wasm-kernels/code.js";
import { Machine } from "../../src/wasm-kernels/machine.js";
import { expectError } from "../support/expect.js";
import { runScript } from "../support/script.js";

function entryOf(machine: Machine, id: number, body: string) {
  const bytes = assemble(`(module (import "env" "memory" (memory 1 65536 shared))
    (func (export "run") (param $args i32) (param $begin i32) (param $end i32) ${body}))`);
  return { id, bytes, run: instantiate(new WebAssembly.Module(bytes), machine.heap.memory).run };
}

test("three threads work at once, and go on after a kernel has trapped", () => {
  const machine = new Machine();
  const { pool, args, argsAddress } = machine;
  pool.threads = 3;
  // Each item waits until all three have started, which no fewer threads can bring about.
  const meeting = entryOf(
    machine,
    -1,
    `(drop (i32.atomic.rmw.add (local.get $args) (i32.const 1)))
     (loop $wait (br_if $wait (i32.lt_u (i32.atomic.load (local.get $args)) (i32.const 3))))`,
  );
  expectError(
    () => pool.run(entryOf(machine, -2, "(unreachable)"), argsAddress, 9, 1e6),
    "INTERNAL",
    "trapped",
  );
  args[0] = 0;
  pool.run(meeting, argsAddress, 3, 1e6);
  expect(args[0]).toBe(3);
  pool.threads = 1;
});

test("a script that used threads, and changed their number, exits by itself with equal results", () => {
  const results = runScript((tf) =>
    [4, 1, 2].map((threads) => {
      tf.configure({ threads });
      const x = tf
        .range(2 ** 18, undefined, { dtype: "float32" })
        .reshape([512, 512])
        .sin();
      return Array.from({ length: 10 }, () => x.matmul(x).tanh().sum().item());
    }),
  );
  expect(new Set(results.flat()).size).toBe(1);
  expect(Number.isFinite(results[0][0])).toBe(true);
});

test("settings are checked", () => {
  expectError(() => tf.configure({ threads: 0 }), "INVALID_ARGUMENT", "threads", "from 1");
  expectError(() => tf.configure({ wideSimd: 1 }), "INVALID_ARGUMENT", "true or false");
  expectError(() => tf.configure({ thread: 2 }), "INVALID_ARGUMENT", '"thread"', "threads");
});
