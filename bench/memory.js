import { existsSync, readFileSync } from "node:fs";
import { getHeapStatistics } from "node:v8";

const MAPPINGS = "/proc/self/smaps";

/** The most memory that this process has had. */
export function peakBytes() {
  // On Linux, `maxRSS` starts from the parent's.
  const status = "/proc/self/status";
  if (!existsSync(status)) return 1024 * process.resourceUsage().maxRSS;
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))[1]);
}

function mappings() {
  const entries = readFileSync(MAPPINGS, "utf8").split(/\n(?=[0-9a-f]+-)/);
  return entries.map((entry) => {
    const [range, access, , , , path = ""] = entry.slice(0, entry.indexOf("\n")).split(/\s+/);
    const [begin, end] = range.split("-").map((address) => parseInt(address, 16));
    return { size: end - begin, access, path, bytes: 1024 * /^Rss:\s*(\d+)/m.exec(entry)[1] };
  });
}

/** What the resident memory is made of now, where Linux tells it. */
export function memoryParts() {
  if (!existsSync(MAPPINGS)) return {};
  const all = mappings();
  const bytesOf = (isPart) => all.filter(isPart).reduce((sum, { bytes }) => sum + bytes, 0);
  const isRoomToGrow = (mapping) => mapping?.access === "---p" && mapping.size > 2 ** 31;

  return {
    "WASM heap": bytesOf((_, i) => isRoomToGrow(all[i + 1])),
    "uncollected results": process.memoryUsage().arrayBuffers,
    "JavaScript heap": getHeapStatistics().total_physical_size,
    "runtime's code": bytesOf(({ path }) => path.startsWith("/")),
  };
}
