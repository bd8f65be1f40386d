import { afterAll, describe, expect, test } from "@jest/globals";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";
import { join } from "../../src/formats/file-system/path.js";
import * as tf from "../../src/index.js";
import { expectRejection, scratchPaths } from "../support/files.js";

const at = scratchPaths();
const memory = await tf.getFileSystem("memory");
const bytes = Uint8Array.from({ length: 100 }, (_, i) => i);
const listed = async (promise) => [...(await promise)];

/** Serves memory://. Under /whole it knows no ranges, and under /tagged it gives ETags. */
const requests = [];
const server = createServer(async ({ url, headers }, response) => {
  const path = `memory:/${decodeURIComponent(url)}`;
  requests.push(headers.range);
  if (url === "/silent") return;
  if (url === "/secret") return response.writeHead(headers.authorization ? 200 : 401).end();
  if (!(await memory.stat(path))) return response.writeHead(404).end();
  const file = await memory.read(path);
  if (url.startsWith("/tagged")) response.setHeader("etag", `"${file[0]}"`);
  if (url.startsWith("/whole")) return response.end(file);
  const [first, last] = headers.range.match(/\d+/g).map(Number);
  if (first >= file.length) return response.writeHead(416).end();
  const part = file.subarray(first, last + 1);
  const range = `bytes ${first}-${first + part.length - 1}/${file.length}`;
  response.writeHead(206, { "content-range": range }).end(part);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
const site = `http://127.0.0.1:${server.address().port}`;
afterAll(() => server.close().closeAllConnections());

const local = await tf.getFileSystem("file");
const http = await tf.createHttpFileSystem({ blockBytes: 16 });
const SYSTEMS = [
  ["local paths", local, at("plain"), local, at("plain")],
  ["file URLs", local, pathToFileURL(at("url")).href, local, pathToFileURL(at("url")).href],
  ["memory", memory, "memory://own", memory, "memory://own"],
  ["HTTP", http, `${site}/ranged`, memory, "memory://ranged"],
  ["HTTP without ranges", http, `${site}/whole`, memory, "memory://whole"],
];

describe.each(SYSTEMS)("%s", (_, system, root, source, sourceRoot) => {
  test("reads whole files and ranges", async () => {
    await source.makeDirectory(sourceRoot);
    await source.write(join(sourceRoot, "a é%#?"), bytes);
    await source.write(join(sourceRoot, "empty"), new Uint8Array());
    const path = join(root, "a é%#?");
    expect(await system.stat(path)).toEqual({ isDirectory: false, size: 100 });
    for (const [offset, length] of [
      [40, 0],
      [15, 2],
      [90, 50],
      [200, 1],
      [3, 90],
      [0, undefined],
    ]) {
      const wanted = [...bytes.subarray(offset, offset + (length ?? 100))];
      expect(await listed(system.read(path, offset, length))).toEqual(wanted);
    }
    (await system.read(path)).fill(0);
    expect(await listed(system.read(path))).toEqual([...bytes]);
    expect(await listed(system.read(join(root, "empty")))).toEqual([]);
    expect(await system.stat(join(root, "absent"))).toBeUndefined();
    await expectRejection(system.read(join(root, "absent")), "NOT_FOUND", "absent");
    await expectRejection(system.read(path, -1), "INVALID_ARGUMENT", "no range");
  });

  test(system === http ? "is read-only" : "appends, renames, globs and removes", async () => {
    const path = (name) => join(root, name);
    if (system === http) {
      return void (await expectRejection(
        tf.saveTensor(path("x"), tf.tensor(1)),
        "UNIMPLEMENTED",
        "read-only",
      ));
    }
    await system.makeDirectory(path("d/e"));
    await system.write(path("d/old.bin"), bytes);
    for (const byte of [1, 2]) await system.append(path("d/e/new.bin"), Uint8Array.of(byte));
    await system.rename(path("d"), path("f"));
    expect(await tf.glob(`${root}/**/*.bin`)).toEqual([path("f/e/new.bin"), path("f/old.bin")]);
    expect(await tf.glob(`${root}/f/*/`)).toEqual([path("f/e")]);
    await system.rename(path("f/e/new.bin"), path("f/old.bin"));
    expect(await listed(system.read(path("f/old.bin")))).toEqual([1, 2]);
    expect(await tf.glob(`${root}/?/{e,x}`)).toEqual([path("f/e")]);
    await expectRejection(system.write(path("d/x"), bytes), "NOT_FOUND");
    await system.remove(path("f"));
    expect((await system.list(root)).sort()).toEqual(["a é%#?", "empty"]);
  });
});

describe("over HTTP", () => {
  test("the cache drops the least recently used block, and those that are old", async () => {
    await memory.write("memory://cached", bytes);
    const requestsFor = async (options, offsets) => {
      const system = await tf.createHttpFileSystem({ blockBytes: 10, cacheBytes: 20, ...options });
      requests.length = 0;
      for (const offset of offsets) {
        await system.read(`${site}/cached`, offset, 1);
        await new Promise((resolve) => setTimeout(resolve, 2 * (options.maxAgeMs ?? 0)));
      }
      return requests.map((range) => parseInt(range.slice("bytes=".length)));
    };
    expect(await requestsFor({}, [0, 10, 1, 20, 2, 11])).toEqual([0, 10, 20, 10]);
    expect((await requestsFor({ maxAgeMs: 10 }, [0, 0])).length).toBeGreaterThan(1);
  });

  test("a file that changes is never a mix of two", async () => {
    const url = `${site}/tagged`;
    await memory.write("memory://tagged", bytes);
    await http.read(url, 0, 1);
    await memory.write("memory://tagged", bytes.toReversed());
    await expectRejection(http.read(url), "ABORTED", "changed");
    expect(await listed(http.read(url))).toEqual([...bytes].reverse());
  });

  test("headers are sent, and a silent server is given up on", async () => {
    await expectRejection(http.stat(`${site}/secret`), "UNAUTHENTICATED", "401");
    const system = await tf.createHttpFileSystem({ headers: { authorization: "x" } });
    expect(await system.stat(`${site}/secret`)).toMatchObject({ size: 0 });
    const impatient = await tf.createHttpFileSystem({ timeoutMs: 20 });
    await expectRejection(impatient.stat(`${site}/silent`), "DEADLINE_EXCEEDED", "silent");
  });
});

test("a registered file system needs only stat and read", async () => {
  await tf.saveTensor("memory://own.npy", tf.tensor([1, 2]));
  await expectRejection(tf.loadTensor("mine://own.npy"), "UNIMPLEMENTED", "registerFileSystem");
  tf.registerFileSystem("mine", { stat: (x) => memory.stat(x), read: (...x) => memory.read(...x) });
  expect((await tf.loadTensor("mine://own.npy")).toArray()).toEqual([1, 2]);
});

describe("glob", () => {
  const long = "a".repeat(200);
  const names = ["!x", ".b", "[", "a(1)", "a*", "a1", long, "b,c", "b-", "{b}", "😀"];

  test.each([
    ["a(1)*", ["a(1)"]],
    ["!*", ["!x"]],
    ["a\\*", ["a*"]],
    ["?", ["[", "😀"]],
    ["[", ["["]],
    ["[!a-z[{]*", ["!x", "😀"]],
    ["?[0-9-]", ["a1", "b-"]],
    ["{a{1,2},b{,-}}", ["a1", "b-"]],
    ["{b}*", ["{b}"]],
    ["*,*", ["b,c"]],
    ["{*,?}b", []],
    ["{.,x}*", [".b"]],
    ["*(*)b", []],
    [`${"*a".repeat(30)}b`, []],
    ["{a,a}".repeat(200), [long]],
  ])("case %#", async (pattern, expected) => {
    await memory.makeDirectory("memory://globs");
    for (const name of names) await memory.write(`memory://globs/${name}`, bytes);
    const found = await tf.glob(`memory://globs/${pattern}`);
    expect(found).toEqual(expected.map((name) => `memory://globs/${name}`));
  });
});
