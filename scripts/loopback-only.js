/** TensorFlow's servers listen on every interface, so tests start them where there is only loopback. */
import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";

/** What to spawn to run a command in a new network namespace. All that it leaves running ends with it. */
export function loopbackOnly(command) {
  const namespaces = [
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
  ];
  const shell = ["sh", "-c", 'ip link set lo up && "$@"', "sh"];
  return ["unshare", [...namespaces, ...shell, ...command]];
}

/** Runs Node there. */
export function runLoopbackOnly(args, options) {
  return spawnSync(...loopbackOnly([process.execPath, ...args]), options);
}

export function requireLoopbackOnly() {
  if (Object.keys(networkInterfaces()).join() === "lo") return;
  throw new Error("This starts servers, so it runs only through runLoopbackOnly().");
}
