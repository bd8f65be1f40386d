/** One module with threads in each place that it runs: Node, Deno and Chromium. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, extname, join } from "node:path";
import { beforeAll, expect, test } from "@jest/globals";
import { chromiumPath } from "../../scripts/toolchains.js";
import * as tf from "../../src/index.js";
import { ROOT, run } from "../support/command.js";
import { sample } from "../support/data.js";
import { expectClose } from "../support/expect.js";
import { compileInto, temporaryFolders, writeFiles } from "../support/standalone.js";

const newFolder = temporaryFolders();
const folder = newFolder();
const [filter, kernel] = [sample([3, 3, 1, 8]), sample([14 * 14 * 8, 10]).mul(0.05)];
const BATCH = 64;

function network(images: tf.Tensor) {
  tf.assert(tf.isFinite(images), "a pixel is not finite");
  const features = tf.maxPool(tf.conv2d(images, filter, { padding: "same" }).relu(), 2);
  return features.reshape([-1, kernel.shape[0]!]).matmul(kernel).tanh();
}

/** Calls until the workers have long started, and gives what all calls agreed on. */
const MAIN = `
import model, { configure } from "./model.mjs";

export async function main() {
  const pixels = Float32Array.from({ length: ${BATCH} * 784 }, (_, i) => Math.sin(i));
  const { threads } = configure({ threads: 3 });
  const results = new Set();
  for (let round = 0; round < 10; round++) {
    for (let call = 0; call < 10; call++) results.add(model(pixels).data.join());
    await new Promise((resolve) => setTimeout(resolve, 30));
  }
  let failure;
  try {
    model(pixels.fill(NaN));
  } catch (error) {
    failure = error.message;
  }
  return { threads, results: [...results], failure, empty: model(new Float32Array(0)).shape };
}`;

const PAGE = `<!doctype html><script type="module">
const seen = { workers: 0, warnings: [] };
console.warn = (text) => seen.warnings.push(text);
globalThis.Worker = class extends Worker { counted = seen.workers++; };
const outcome = await import("./main.mjs").then(({ main }) => main()).catch((e) => ({ error: e.stack }));
await fetch("report", { method: "POST", body: JSON.stringify({ ...outcome, ...seen }) });
</script>`;

beforeAll(() => {
  compileInto(folder, tf.trace(network).concrete(tf.spec([null, 28, 28, 1])));
  const script = `import { main } from "./main.mjs";
    const warnings = [];
    console.warn = (text) => warnings.push(text);
    console.log(JSON.stringify({ ...(await main()), warnings }));`;
  writeFiles(folder, Object.entries({ "main.mjs": MAIN, "script.mjs": script, "page.html": PAGE }));
});

function expectRight(outcome, others) {
  expect(outcome).toEqual({
    results: [expect.any(String)],
    failure: expect.stringMatching(/a pixel is not finite\n.*standalone\.test\.ts:\d+/),
    empty: [0, 10],
    warnings: [],
    ...others,
  });
  const pixels = Float32Array.from({ length: BATCH * 784 }, (_, i) => Math.sin(i));
  const want = network(tf.tensor(pixels, { shape: [BATCH, 28, 28, 1] }));
  expectClose(tf.tensor(JSON.parse(`[${outcome.results[0]}]`), { shape: [BATCH, 10] }), want, 1e-4);
}

test("Node runs it on threads, and ends by itself", () => {
  expectRight(JSON.parse(run(folder, process.execPath, "script.mjs")), { threads: 3 });
});

test("so does Deno, with leave only to read", () => {
  const deno = join(ROOT, "node_modules/.bin/deno");
  expectRight(JSON.parse(run(folder, deno, "run", "--allow-read=.", "script.mjs")), { threads: 3 });
});

test("TypeScript finds its types, and they refuse a wrong call", () => {
  const use = `import model, { configure } from "./model.mjs";
    const { data, shape }: { data: Float32Array; shape: [number, 10] } = model(new Float32Array(784));
    model({ data, shape });
    configure({ threads: 1 });
    // @ts-expect-error
    model(new Int32Array(784));`;
  writeFiles(folder, [["use.mts", use]]);
  const options = ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2022"];
  expect(run(folder, join(ROOT, "node_modules/.bin/tsc"), ...options, "use.mts")).toBe("");
});

const TYPES = { ".html": "text/html", ".mjs": "text/javascript" };
const FLAGS = [
  ...["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"],
  ...["--disable-background-networking", "--disable-component-update"],
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
];

/** Serves the folder on the loopback interface, and gives what its page reports. */
async function inChromium(headers: Record<string, string>) {
  const server = createServer(async (request, response) => {
    const file = join(folder, basename(request.url!));
    if (request.method === "POST")
      server.emit("report", String(Buffer.concat(await request.toArray())));
    if (!existsSync(file)) return void response.writeHead(404).end();
    const type = TYPES[extname(file)] ?? "application/octet-stream";
    response.writeHead(200, { ...headers, "Content-Type": type }).end(readFileSync(file));
  });
  const chromium = chromiumPath();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/page.html`;
  const browser = spawn(chromium, [...FLAGS, `--user-data-dir=${newFolder()}`, url], {
    stdio: "ignore",
  });
  const closed = once(browser, "close");
  try {
    const [report] = await once(server, "report", { signal: AbortSignal.timeout(120_000) });
    return JSON.parse(report);
  } finally {
    browser.kill();
    await closed;
    server.closeAllConnections();
    server.close();
  }
}

test("a page runs it on its own thread", async () => {
  expectRight(await inChromium({}), { threads: 1, workers: 0 });
});

test("an isolated page runs it on workers too", async () => {
  const outcome = await inChromium({
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
  });
  expectRight(outcome, { threads: 3, workers: 2 });
});
