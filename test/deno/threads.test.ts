import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";

const SCRIPT = fileURLToPath(new URL("threaded-script.ts", import.meta.url));

Deno.test("a script that used threads gets right results, and exits by itself", async () => {
  const { code, stdout } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "--allow-all", "--no-lock", SCRIPT],
    stderr: "inherit",
    signal: AbortSignal.timeout(60_000),
  }).output();
  assert.deepEqual([code, new TextDecoder().decode(stdout)], [0, "done\n"]);
});
