import { expect, jest, test } from "@jest/globals";
import { Worker } from "node:worker_threads";
import * as tf from "../../src/index.js";
import { assemble } from "../../src/wasm-kernels/assembler.js";
import { instantiate } from "../../src/wasm-kernels/code.js";
import { cpuQuota } from "../../src/wasm-kernels/cores.js";
import { Machine } from "../../src/wasm-kernels/machine.js";
import { SharingAccount } from "../../src/wasm-kernels/sharing-account.js";
import { expectError } from "../support/expect.js";
import { runScript } from "../support/script.js";

function entryOf(machine: Machine, id: number, body: string) {
  const bytes = assemble(`(module (import "env" "memory" (memory 1 65536 shared))
    (func (export "run") (param $args i32) (param $begin i32) (param $end i32) ${body}))`);
  return { id, bytes, run: instantiate(new WebAssembly.Module(bytes), machine.heap.memory).run };
}

test("three threads work at once, and go on after a kernel has trapped", () => {
  const machine = new Machine(2);
  const { pool, args, argsAddress } = machine;
  pool.threads = 3;
  // Each item waits until all three have started, which no fewer threads can bring about.
  const meeting = entryOf(
    machine,
    -1,
    `(drop (i32.atomic.rmw.add (local.get $args) (i32.const 1)))
     (loop $wait (br_if $wait (i32.lt_u (i32.atomic.load (local.get $args)) (i32.const 3))))`,
  );
  pool.run(meeting, argsAddress, 3, 1e6);
  expect(args[0]).toBe(3);
  const [trap, count] = [
    entryOf(machine, -2, "(unreachable)"),
    entryOf(machine, -3, "(drop (i32.atomic.rmw.add (local.get $args) (i32.const 1)))"),
  ];
  expectError(() => pool.run(trap, argsAddress, 9, 1e6), "INTERNAL", "trapped");
  pool.run(count, argsAddress, 9, 1e6);
  expect(args[0]).toBe(12);
  pool.threads = 1;
});

test("a worker that has met very many kernels is replaced, so that their code is freed", () => {
  const machine = new Machine(2);
  const { pool, args, argsAddress } = machine;
  // Both threads must take part in each job, since each item waits for the other.
  const meeting = entryOf(
    machine,
    0,
    `(drop (i32.atomic.rmw.add (local.get $args) (i32.const 1)))
     (loop $wait (br_if $wait (i32.and (i32.atomic.load (local.get $args)) (i32.const 1))))`,
  );
  const paused = jest.spyOn(SharingAccount.prototype, "isPaused").mockReturnValue(false);
  const terminated = jest.spyOn(Worker.prototype, "terminate");
  for (let id = 1; id <= 1010; id++) pool.run({ ...meeting, id: -id }, argsAddress, 2, 1e6);
  expect([args[0], terminated.mock.calls.length]).toEqual([2020, 1]);
  for (const spy of [paused, terminated]) spy.mockRestore();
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

test.each([
  ["none", "0::/\n", { "cpu.max": "max 100000\n" }, Infinity],
  ["version 2", "0::/\n", { "cpu.max": "250000 100000\n" }, 2.5],
  ["a group around", "0::/a/b\n", { "a/cpu.max": "50000 50000", "a/b/cpu.max": "9 1" }, 1],
  [
    "version 1, mounted at the container's group",
    "4:cpuset:/docker/x\n3:cpu,cpuacct:/docker/x\n",
    { "cpu,cpuacct/cpu.cfs_quota_us": "300000\n", "cpu,cpuacct/cpu.cfs_period_us": "100000\n" },
    3,
  ],
  [
    "version 1, none",
    "1:cpu:/",
    { "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "9" },
    Infinity,
  ],
  ["unreadable", "", {}, Infinity],
])("a container's quota: %s", (_, groups, files, cores) => {
  const read = (path) =>
    path === "/proc/self/cgroup" ? groups : (files[path.replace("/sys/fs/cgroup/", "")] ?? "");
  expect(cpuQuota(read)).toBe(cores);
});

test("sharing pauses while waiting for workers costs more than they give, but not for a hiccup", () => {
  const account = new SharingAccount();
  let now = 0;
  const job = (wait) => account.note(0.5, now, now + 1, (now += 1 + wait));
  for (let i = 0; i < 100; i++) job(0);
  job(10);
  expect(account.isPaused(now)).toBe(false);
  for (let i = 0; i < 4; i++) job(5);
  expect([account.isPaused(now), account.isPaused(now + 1000)]).toEqual([true, false]);
});
