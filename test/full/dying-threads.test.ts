/** A thread that dies hangs nobody and spoils no result, and the next call works. */
import { expect, test } from "@jest/globals";
import { runScript } from "../support/script.js";

/** What a thread does in the middle of its work. Exiting is terminating, from the inside. */
const DEATHS = {
  exits: "process.exit()",
  "passes its memory limit": "for (const all = []; ; ) all.push(new Array(1000).fill(0))",
};
const THROWS = "throw new Error('it is broken')";

/** Runs before the library starts a thread. The first one named `VICTIM` meets its `DEATH`. */
function sabotage() {
  const threads = process.getBuiltinModule("node:worker_threads");
  const { VICTIM, DEATH } = process.env;
  const inKernels = `WebAssembly.Instance = class extends WebAssembly.Instance {
    get exports() { return "run" in super.exports ? { run() { ${DEATH} } } : super.exports; }
  };`;
  const onRequest = `const { parentPort, workerData } = require("node:worker_threads");
    (workerData.port ?? parentPort).on("message", () => { ${DEATH} });`;
  const prelude = /pool|deputy/.test(VICTIM) && !/throw/.test(DEATH) ? inKernels : onRequest;
  console.warn = () => {};
  globalThis.workers = [];
  let isDone = false;
  threads.Worker = class extends threads.Worker {
    constructor(url, options) {
      const isVictim = !isDone && url.href.includes(VICTIM);
      const resourceLimits = { maxOldGenerationSizeMb: 32 };
      const code = `${prelude}; import("${url}");`;
      super(isVictim ? code : url, isVictim ? { ...options, eval: true, resourceLimits } : options);
      isDone ||= isVictim;
      globalThis.workers.push(this);
    }
  };
}

function runWith(VICTIM: string, DEATH: string, main: (tf) => unknown) {
  const flags = ["--import", `data:text/javascript,${encodeURIComponent(`(${sabotage})()`)}`];
  return runScript(main, { flags, env: { VICTIM, DEATH, TRACEFN_CACHE_DIR: "off" }, timeout: 3e5 });
}

test.each(Object.entries(DEATHS))("a worker of the pool %s in a chunk", (_, death) => {
  const outcome = runWith("pool-worker", death, (tf) => {
    tf.configure({ threads: 1 });
    const total = new tf.Variable(tf.zeros([2 ** 22]));
    const count = tf.trace(() => void total.assignAdd(tf.onesLike(total)));
    // From the second call on, the variable is updated in place.
    count();
    tf.configure({ threads: 2 });
    let code;
    // Until the worker has started, and has won a chunk.
    while (code === undefined) {
      try {
        count();
      } catch (error) {
        code = error.code;
      }
    }
    // Had the call been tried again, some elements would have been counted twice.
    const spread = total.max().sub(total.min()).item();
    total.assign(tf.zerosLike(total));
    for (let i = 0; i < 20; i++) count();
    return { code, spread, after: [total.min().item(), total.max().item()] };
  });
  expect(outcome).toEqual({ code: "ABORTED", spread: 1, after: [20, 20] });
});

test("an idle worker of the pool that is terminated is replaced", () => {
  const outcome = runWith("nobody", "", async (tf) => {
    tf.configure({ threads: 2 });
    const x = tf.tensor(new Float32Array(2 ** 20).fill(1));
    const before = x.sum().item();
    await workers[0].terminate();
    return [before, x.sum().item(), workers.length];
  });
  expect(outcome).toEqual([2 ** 20, 2 ** 20, 2]);
});

/** Gives the outcomes of two calls, and the variable after each. */
async function twoAsyncCalls(tf) {
  const total = new tf.Variable(tf.zeros([2 ** 20]));
  const count = tf.trace(() => total.assignAdd(tf.onesLike(total)).min());
  const outcomes = [];
  for (let call = 0; call < 2; call++) {
    const outcome = await count.async().then(
      (least) => least.item(),
      ({ code }) => code,
    );
    outcomes.push(outcome, total.max().item());
  }
  return outcomes;
}

test.each(Object.entries(DEATHS))("the deputy %s in a call", (_, death) => {
  expect(runWith("deputy", death, twoAsyncCalls)).toEqual(["ABORTED", 0, 1, 1]);
});

test("the deputy throws before it begins a call", () => {
  expect(runWith("deputy", THROWS, twoAsyncCalls)).toEqual([1, 1, 2, 2]);
});

test("the deputy is terminated, and its caller blocks", () => {
  const outcome = runWith("nobody", "", async (tf) => {
    const turns = new tf.Variable(0);
    const count = tf.trace((limit) => {
      const turn = (x) => (turns.assignAdd(1), x.add(1));
      return tf.whileLoop((x) => x.less(limit), turn, 0);
    });
    await count.async(tf.tensor(3));
    const endless = count.async(tf.tensor(Infinity)).catch(({ code }) => code);
    // Until the deputy is at work.
    const deputy = workers.at(-1);
    const busy = () => deputy.performance.eventLoopUtilization().active;
    for (const start = busy(); busy() < start + 1000;) await new Promise((f) => setTimeout(f, 50));
    void deputy.terminate();
    return [turns.item(), await endless, (await count.async(tf.tensor(2))).item(), turns.item()];
  });
  expect(outcome).toEqual([3, "ABORTED", 2, 5]);
});

test.each([DEATHS.exits, THROWS])("the assembler does %s on a request", (death) => {
  const outcome = runWith("assembler", death, (tf) => {
    const y = tf.trace((x) => x.abs().sqrt().neg().mul(x))(tf.tensor(-4));
    return [y.item(), workers.length];
  });
  expect(outcome).toEqual([8, 2]);
});

test("the thread of a GPU passes its memory limit", () => {
  const outcome = runWith("webgpu", DEATHS["passes its memory limit"], (tf) => {
    try {
      return tf.withDevice("gpu", () => tf.ones([4]).sum().item());
    } catch ({ code, message }) {
      return [code, /has ended/.test(message), tf.ones([4]).sum().item()];
    }
  });
  expect(outcome).toEqual(["UNAVAILABLE", true, 4]);
});
