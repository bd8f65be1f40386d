/** One engine with one workload, in a process of its own. It answers each of its parent's requests. */
import { withValues } from "./data.js";
import { timeOnce, timeRepeatedly } from "./timing.js";
import { WORKLOADS } from "./workloads.js";

let call;
let result;

const requests = {
  /** The first call counts all that follows `import`: start-up, compilation and one run. */
  async first({ file, name, threads }) {
    const workload = withValues(WORKLOADS.find((workload) => workload.name === name));
    const engine = await import(`./engines/${file}`);
    return timeOnce(async () => {
      await engine.start({ threads });
      call = await engine.compile(workload);
      result = await call();
    });
  },
  round: () => timeRepeatedly(async () => (result = await call())),
  result: () => result,
};

process.on("message", async ({ request, options }) => {
  process.send({ answer: await requests[request](options) });
});
// Some engines' threads would keep the process alive.
process.on("disconnect", () => process.exit());
