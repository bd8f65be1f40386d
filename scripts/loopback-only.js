/** TensorFlow's servers listen on every interface, so tests start them where there is only loopback. */
import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";

/** Runs Node in a new network namespace. Whatever it leaves running ends with it. */
export function runLoopbackOnly(args, options) {
  const namespaces = [
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
  ];
  const shell = ["sh", "-c", 'ip link set lo up && "$@"', "sh"];
  return spawnSync("unshare", [...namespaces, ...shell, process.execPath, ...args], options);
}

export function requireLoopbackOnly() {
  if (Object.keys(networkInterfaces()).join() === "lo") return;
  throw new Error("This starts servers, so it runs only through runLoopbackOnly().");
}
