/** `tracefn worker` processes on this machine, for tests and benchmarks. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { requireLoopbackOnly } from "./loopback-only.js";

const CLI = fileURLToPath(new URL("../dist/bundle/cli.js", import.meta.url));

export const localSpec = (count, firstPort = 2222) => ({
  worker: Array.from({ length: count }, (_, i) => `127.0.0.1:${firstPort + i}`),
});

export function startWorker(cluster, index, ...options) {
  requireLoopbackOnly();
  const TF_CONFIG = JSON.stringify({ cluster, task: { type: "worker", index } });
  return spawn(process.execPath, [CLI, "worker", "--trusted-network", ...options], {
    env: { ...process.env, TF_CONFIG },
    stdio: ["ignore", "ignore", "inherit"],
  });
}

export async function stopWorker(worker) {
  if (worker.kill("SIGKILL")) await once(worker, "exit");
}
