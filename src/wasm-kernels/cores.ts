/** How many cores this process may keep busy. Node 20 does not look at a container's quota. */
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import process from "node:process";

/** A file's text, or nothing. */
type Read = (path: string) => string;

function readIfThere(path: string): string {
  try {
    return readFileSync(path, "latin1");
  } catch {
    return "";
  }
}

export function usableCores(): number {
  // Deno counts the quota in, and would ask for permission to read it.
  const isKnown = process.platform !== "linux" || "Deno" in globalThis;
  // Threads beyond the quota would get the whole process stopped for the rest of each period.
  const allowed = isKnown ? Infinity : Math.max(1, Math.floor(cpuQuota(readIfThere)));
  return Math.min(allowed, availableParallelism());
}

/** The tightest quota of the process's control group and of those around it, in cores. */
export function cpuQuota(read: Read): number {
  let least = Infinity;
  for (const [, controllers, path] of read("/proc/self/cgroup").matchAll(/^\d+:(.*?):(.*)$/gm)) {
    const isVersion2 = controllers === "";
    if (!isVersion2 && !controllers.split(",").includes("cpu")) continue;
    // A container may have its own group mounted at the root, whatever the path says.
    const names = path.split("/").filter(Boolean);
    for (let depth = 0; depth <= names.length; depth++) {
      const folder = ["/sys/fs/cgroup", controllers, ...names.slice(0, depth)].filter(Boolean);
      const file = (name: string): string => read([...folder, name].join("/"));
      const [quota, period] = isVersion2
        ? file("cpu.max").split(" ")
        : [file("cpu.cfs_quota_us"), file("cpu.cfs_period_us")];
      // No quota is "max" or -1.
      const cores = Number(quota) / Number(period);
      if (cores > 0) least = Math.min(least, cores);
    }
  }
  return least;
}
