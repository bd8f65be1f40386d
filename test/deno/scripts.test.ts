/** Whole scripts, each in a Deno process of its own. */
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";

/** The script must compile its own kernels, succeed, and exit by itself. */
async function outputOf(script: string) {
  const { code, stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "--allow-all", "--no-lock", script],
    env: { TRACEFN_CACHE_DIR: "off" },
    stderr: "inherit",
    signal: AbortSignal.timeout(60_000),
  }).output();
  assert.equal(code, 0);
  return new TextDecoder().decode(stdout);
}

Deno.test("a script that used threads gets right results, and exits by itself", async () => {
  const script = fileURLToPath(new URL("threaded-script.ts", import.meta.url));
  assert.equal(await outputOf(script), "done\n");
});

Deno.test("a script outside any project can import the package by its path", async () => {
  const script = Deno.makeTempFileSync({ suffix: ".js" });
  Deno.writeTextFileSync(
    script,
    `import * as tf from ${JSON.stringify(import.meta.resolve("tracefn"))};
    const bytes = tf.exportFunction(tf.trace((x) => x.mul(x).add(x)).concrete(tf.spec([])));
    console.log(String(tf.importFunction(bytes)(3).item()));`,
  );
  try {
    assert.equal(await outputOf(script), "12\n");
  } finally {
    Deno.removeSync(script);
  }
});

Deno.test("such a script can save and load, which needs further packages", async () => {
  const script = Deno.makeTempFileSync({ suffix: ".js" });
  Deno.writeTextFileSync(
    script,
    `import * as tf from ${JSON.stringify(import.meta.resolve("tracefn"))};
    await tf.saveCheckpoint("memory://a", { w: new tf.Variable(7) });
    await tf.saveTensors("memory://a.npz", await tf.loadTensors("memory://a"));
    await tf.getFileSystem("http");
    console.log(String((await tf.loadTensor(...(await tf.glob("memory://*.npz")))).item()));`,
  );
  try {
    assert.equal(await outputOf(script), "7\n");
  } finally {
    Deno.removeSync(script);
  }
});
