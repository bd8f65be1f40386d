/** What is refused before libtensorflow loads, and before any socket opens. */
import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { findSelf, membersOf } from "../../src/libtensorflow/cluster/spec.js";
import { tracefn } from "../support/cli.js";
import { expectError } from "../support/expect.js";
import { expectRejection } from "../support/files.js";

test("nothing starts unless the network is said to be trusted", async () => {
  for (const start of [tf.connectCluster, tf.joinCluster]) {
    for (const trustedNetwork of [undefined, false, "yes" as never]) {
      await expectRejection(start({}, { trustedNetwork }), "PERMISSION_DENIED", "trustedNetwork");
    }
  }
  const { status, stderr } = await tracefn("worker", "--cluster", "{}");
  expect(status).toBe(1);
  expect(stderr).toContain("--trusted-network");
});

test.each([
  [{}, "lists the addresses"],
  [{ worker: "a:1" }, "a list of addresses"],
  [{ worker: ["a"] }, '"host:port"'],
  [{ worker: ["a:65536"] }, '"host:port"'],
  [{ worker: ["a:1", "a:1"] }, "two tasks"],
  [{ "a/b": ["a:1"] }, "cannot be named"],
  [{ worker: { first: "a:1" } }, "have numbers"],
])("the spec %j is refused", (spec, words) => {
  expectError(() => membersOf(spec as never), "INVALID_ARGUMENT", words);
});

test("a task finds itself by its job and its number", () => {
  const members = membersOf({ worker: { 0: "a:1", 2: "[::1]:2" }, chief: ["c:3"] });
  expect(members.map(({ job }) => job)).toEqual(["chief", "worker", "worker"]);
  expect(findSelf(members, "worker", "2")).toMatchObject({ host: "::1", port: 2 });
  expectError(() => findSelf(members, "worker", 1), "INVALID_ARGUMENT", "no task 1");
});

test("settings are checked together, and jitCompile means nothing to the CPU", () => {
  const change = () => tf.configureTensorFlow({ cpuDevices: 2, minClusterSize: 0 });
  expectError(change, "INVALID_ARGUMENT", "minClusterSize");
  expect(tf.configureTensorFlow().cpuDevices).toBe(1);
  expect(
    tf
      .trace((x) => x.neg(), { jitCompile: true })(tf.tensor(2))
      .item(),
  ).toBe(-2);
});
