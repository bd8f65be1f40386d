import { existsSync, readFileSync } from "node:fs";

/** The most memory that this process has had. */
export function peakBytes() {
  // On Linux, `maxRSS` starts from the parent's.
  const status = "/proc/self/status";
  if (!existsSync(status)) return 1024 * process.resourceUsage().maxRSS;
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1]);
}
