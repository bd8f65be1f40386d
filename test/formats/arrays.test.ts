import { expect, test } from "@jest/globals";
import { DENSE } from "../../src/abstract/dtype.js";
import * as tf from "../../src/index.js";
import { expectClose } from "../support/expect.js";
import { expectRejection } from "../support/files.js";

const memory = await tf.getFileSystem("memory");

function npy(header: string, hex = "") {
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\0${String.fromCharCode(header.length)}\0${header}`, "latin1"),
    Buffer.from(hex, "hex"),
  ]);
}

function safetensors(header: object, hex = "") {
  const text = JSON.stringify(header);
  return Buffer.concat([
    Buffer.from(BigUint64Array.of(BigInt(text.length)).buffer),
    Buffer.from(text),
    Buffer.from(hex, "hex"),
  ]);
}

async function loadBytes(bytes: Uint8Array) {
  await memory.write("memory://given", bytes);
  return tf.loadTensor("memory://given");
}

test.each(["npz", "safetensors"])("every dtype and odd names survive .%s", async (kind) => {
  const dtypes = DENSE.filter((dtype) => kind !== "npz" || dtype !== "bfloat16");
  const tensors = Object.fromEntries([
    ...dtypes.map((dtype) => [dtype, tf.tensor([[1, 0, 1]], { dtype })]),
    ["__proto__", tf.tensor(2)],
    ["a/é", tf.tensor([], { shape: [0, 2] })],
  ]);
  await tf.saveTensors(`memory://all.${kind}`, tensors);
  const loaded = await tf.loadTensors(`memory://all.${kind}`);
  expect(Object.keys(loaded).sort()).toEqual(Object.keys(tensors).sort());
  for (const [name, tensor] of Object.entries(tensors)) expectClose(loaded[name], tensor, 0);
});

test("a .npy file may be big-endian, in Fortran's order, and from Python 2", async () => {
  const header = "{'descr': '>i2', 'fortran_order': True, 'shape':\t(2L,\n2L), }";
  expect((await loadBytes(npy(header, "0001000200030100"))).toArray()).toEqual([
    [1, 3],
    [2, 256],
  ]);
});

const entry = (shape, end, dtype = "U8") => ({ dtype, shape, data_offsets: [0, end] });
test.each([
  [
    npy("{'descr': '<f4', 'fortran_order': False, 'shape': (1000000, 1000000)}"),
    "DATA_LOSS",
    "4000000000000 bytes",
  ],
  [npy("{'descr': '|O', 'fortran_order': False, 'shape': ()}"), "UNIMPLEMENTED", "pickled"],
  [npy("{'descr': '<f4'}"), "DATA_LOSS", "header"],
  [safetensors({ a: entry([2 ** 40], 2 ** 40) }), "DATA_LOSS", "truncated"],
  [safetensors({ a: entry([2 ** 40], 1) }, "00"), "DATA_LOSS", "claims"],
  [safetensors({ a: entry([1], 1), b: entry([1], 1) }, "00"), "DATA_LOSS", "overlaps"],
  [safetensors({ a: entry([1], 1) }, "0d0a"), "DATA_LOSS", "should have"],
  [safetensors({ a: { ...entry([1], 2), data_offsets: [1, 2] } }, "0000"), "DATA_LOSS", "gap"],
  [npy("{}").with(6, 4), "UNIMPLEMENTED", "version 4"],
  [safetensors({ a: entry([1], 1, "F8_E4M3") }, "00"), "UNIMPLEMENTED", "F8_E4M3"],
  [Buffer.from("version https://git-lfs.github.com/spec/v1\n"), "INVALID_ARGUMENT", "Git LFS"],
  [Buffer.from(""), "INVALID_ARGUMENT", "empty"],
])("a bad file is refused by name %#", async (bytes, code, cause) => {
  await expectRejection(loadBytes(bytes), code, "memory://given", cause);
});

test("a .npz with a changed value, or cut short, is refused", async () => {
  await tf.saveTensors("memory://a.npz", { a: tf.tensor(Buffer.from("values")) });
  const bytes = Buffer.from(await memory.read("memory://a.npz"));
  await expectRejection(loadBytes(bytes.with(bytes.indexOf("values"), 0)), "DATA_LOSS", "checksum");
  await expectRejection(loadBytes(bytes.subarray(0, -30)), "DATA_LOSS", "truncated");
});
