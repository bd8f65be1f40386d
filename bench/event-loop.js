/** The server example: how late its event loop is while it serves calls of a large CNN. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import * as tf from "tracefn";
import { formatRatio, formatTime, printTable } from "./report.js";
import { median, timeOnce } from "./timing.js";

const CLIENTS = 4;
const REQUESTS_A_ROUND = 3;
const TICK_MS = 1;

/** Deno runs the TypeScript as it is. */
async function importExample() {
  const url = (path) => new URL(`../${path}`, import.meta.url);
  if (!globalThis.Deno) {
    const [tsc, project] = ["node_modules/typescript/bin/tsc", "examples"]
      .map(url)
      .map((x) => fileURLToPath(x));
    execFileSync(process.execPath, [tsc, "--noCheck", "--project", project]);
  }
  const pathOf = (name) =>
    globalThis.Deno ? `examples/server/src/${name}.ts` : `build/server/src/${name}.js`;
  return { ...(await import(url(pathOf("model")))), ...(await import(url(pathOf("server")))) };
}

async function post(port, body) {
  const call = request({ host: "127.0.0.1", port, method: "POST" }).end(body);
  return json((await once(call, "response"))[0]);
}

/** How late each tick of a timer is while `action` runs, in order of size. */
async function delaysDuring(action) {
  const delays = [];
  let last = performance.now();
  const timer = setInterval(() => {
    const now = performance.now();
    delays.push(Math.max(0, now - last - TICK_MS));
    last = now;
  }, TICK_MS);
  await action().finally(() => clearInterval(timer));
  return delays.sort((a, b) => a - b);
}

export async function eventLoopDelay({ rounds, threads }) {
  tf.configure({ threads });
  const { makeClassifier, classifierServer, IMAGE_SHAPE, IMAGE_BYTES } = await importExample();
  const model = makeClassifier();
  const pixels = Uint8Array.from({ length: IMAGE_BYTES }, (_, i) => i * 7);
  const image = tf.tensor(pixels, { shape: [1, ...IMAGE_SHAPE] });
  const expected = [...(await model.async(image)).dataSync()];
  const times = [];
  for (let i = 0; i < 2 + rounds; i++) times.push(await timeOnce(() => model(image).dataSync()));
  const callTime = median(times.slice(2));

  async function serve(label, classify) {
    const server = classifierServer(classify).listen(0, "127.0.0.1");
    await once(server, "listening");
    const client = async (count) => {
      for (let i = 0; i < count; i++) {
        assert.deepEqual(await post(server.address().port, pixels), { probabilities: expected });
      }
    };
    try {
      await client(2);
      const [start, count] = [performance.now(), rounds * REQUESTS_A_ROUND];
      const clients = () => Promise.all(Array.from({ length: CLIENTS }, () => client(count)));
      const delays = await delaysDuring(clients);
      const each = (performance.now() - start) / (CLIENTS * count);
      return { label, each, p99: delays[Math.ceil(0.99 * delays.length) - 1], most: delays.at(-1) };
    } finally {
      server.close().closeAllConnections();
    }
  }

  const results = [
    await serve("`await model.async(x)`", model.async),
    await serve("`model(x)`", async (images) => model(images)),
  ];
  printTable(
    `An HTTP server with ${CLIENTS} clients, where one CNN call takes ${formatTime(callTime)}`,
    [
      "Calls with",
      "A request every",
      "Event-loop delay: 99th percentile",
      "Most",
      "Percentile, of a call",
    ],
    results.map(({ label, each, p99, most }) => [
      label,
      ...[each, p99, most].map(formatTime),
      formatRatio(p99 / callTime),
    ]),
  );
  return results[0].p99 / callTime;
}
