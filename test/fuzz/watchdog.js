/** A thread that ends the process, with the main thread's stack, when one input takes too much. */
import { writeSync } from "node:fs";
import { Session } from "node:inspector";
import { workerData as started } from "node:worker_threads";

/** Of the processor, so that a busy machine makes no finding. */
const MAX_SECONDS = 6;
/** A TensorProto may rightly stand for 2 GiB. */
const MAX_BYTES = 3 * 2 ** 30;
/** For an input that waits for nothing. */
const MAX_WALL_SECONDS = 300;

function end(reason) {
  const die = (stack) => {
    writeSync(2, `${reason}\n${stack}`);
    process.kill(process.pid, "SIGKILL");
  };
  const [session, urls] = [new Session(), new Map()];
  const lineOf = ({ functionName, location: { scriptId, lineNumber } }) =>
    `    at ${functionName} (${urls.get(scriptId)}:${lineNumber + 1})`;
  session.connectToMainThread();
  session.on("Debugger.scriptParsed", ({ params }) => urls.set(params.scriptId, params.url));
  session.on("Debugger.paused", ({ params }) => die(params.callFrames.map(lineOf).join("\n")));
  session.post("Debugger.enable");
  session.post("Debugger.pause");
  // Native code, such as a regular expression's, does not pause.
  setTimeout(die, 5000, "");
}

let last = { count: 0 };
const timer = setInterval(() => {
  const count = Atomics.load(started, 0);
  const now = { count, cpu: process.cpuUsage().user / 1e6, wall: process.uptime() };
  if (count === 0 || count !== last.count) last = now;
  const isSlow = now.cpu - last.cpu > MAX_SECONDS || now.wall - last.wall > MAX_WALL_SECONDS;
  if (!isSlow && process.memoryUsage.rss() < MAX_BYTES) return;
  clearInterval(timer);
  end(isSlow ? "It takes too long." : "It takes too much memory.");
}, 100);
