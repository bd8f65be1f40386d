/** Uses each part of the library that depends on its host. Gives "ok", or throws. */

function check(holds, what) {
  if (!holds) throw new Error(`Wrong: ${what}`);
}

const isClose = (a, b) => a.sub(b).abs().max().item() < 1e-3;

function errorOf(action) {
  try {
    action();
  } catch (error) {
    return error;
  }
}

async function compute(tf) {
  tf.configure({ threads: 2 });
  const x = tf
    .tensor(Float32Array.from({ length: 2 ** 16 }, (_, i) => Math.sin(i)))
    .reshape([256, 256]);
  // No kernel that ships computes this.
  const fn = (y) => y.matmul(y).tanh().mul(y).cos().sub(y.abs().sqrt());
  const traced = tf.trace(fn);
  check(isClose(traced(x), fn(x)), "a traced call");
  check(isClose(await traced.async(x), fn(x)), "an asynchronous call");
  const [, slope] = tf
    .grad((y) => y.square().sum())(tf.tensor([1, 2]))
    .toArray();
  check(slope === 4, "a gradient");

  // The stack of an error of JavaScript's own names the file that the user's line is in.
  const [error, own] = [errorOf(() => x.add(tf.zeros([3]))), new Error()];
  check(error instanceof tf.TraceFnError && error.code === "INVALID_ARGUMENT", "an error");
  const line = error.location.replace(/\d+$/, "");
  check(own.stack.split("\n")[1].includes(line), `${error.location} for ${own.stack}`);

  // Four times the heap, which nothing disposes of.
  tf.configure({ maxHeapBytes: 2 ** 24 });
  let sum = x;
  for (let i = 0; i < 256; i++) sum = sum.add(x);
  check(isClose(sum.div(257), x), "a loop that never yields");

  const imported = tf.importFunction(tf.exportFunction(traced.concrete(x)));
  check(isClose(imported(x), fn(x)), "an import");
}

async function useFiles(tf, folder) {
  const weights = new tf.Variable([2, 3]);
  const scale = tf.trace(({ x }) => ({ y: x.mul(weights) })).concrete({ x: tf.spec([2]) });
  await tf.save(`${folder}/model`, { signatures: { scale } });
  const { signatures } = await tf.load(`${folder}/model`);
  check(
    signatures
      .scale({ x: tf.tensor([1, 2]) })
      .y.toArray()
      .join() === "2,6",
    "a loaded model",
  );
  await tf.saveTensors(`${folder}/arrays.npz`, { weights });
  const [file] = await tf.glob(`${folder}/*.npz`);
  check((await tf.loadTensors(file)).weights.toArray().join() === "2,3", "an archive");
  check(await tf.createHttpFileSystem(), "the HTTP file system");
}

module.exports = async function exercise(tf, folder = "memory://files") {
  await compute(tf);
  await useFiles(tf, folder);
  return "ok";
};
