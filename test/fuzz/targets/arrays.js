/** npy, npz and safetensors. */
import { crc32, deflateRawSync } from "node:zlib";
import * as tf from "../../../src/index.js";
import { filesOf, mount } from "../sandbox.js";

const tensors = {
  a: tf.ones([2, 3]),
  b: tf.tensor([true]),
  c: tf.zeros([0, 2], { dtype: "int64" }),
};
const saved = async (name) =>
  (await filesOf((to) => tf.saveTensors(`${to}/${name}`, tensors)))[name];
const isBytes = (input) => input instanceof Uint8Array;

const reader = (name) => async (bytes) => {
  const read = await tf.loadTensors(`${await mount({ [name]: bytes })}/${name}`);
  for (const tensor of Object.values(read)) tensor.toString();
};

/** Little-endian integers, each given as a pair of its width and its value. */
const integers = (...pairs) =>
  Buffer.concat(
    pairs.map(([width, n]) => Buffer.from(BigInt64Array.of(BigInt(n)).buffer, 0, width)),
  );

function npyBytes(input) {
  if (isBytes(input)) return input;
  const { version, header, data } = input;
  const start = integers([2, version], [version === 1 ? 2 : 4, header.length]);
  return Buffer.concat([Buffer.from("\x93NUMPY", "latin1"), start, Buffer.from(header), data]);
}

const ARRAYS = [
  [1, "'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)"],
  [2, "'descr': '>i8', 'fortran_order': True, 'shape': (2L, 1L, 3L)"],
  [3, "'descr': '|b1', 'fortran_order': True, 'shape': (0, 5)"],
  [1, "'descr': [('a', '<f2')], 'fortran_order': False, 'shape': ()"],
].map(([version, text]) => ({ version, header: `{${text}, }\n`, data: Buffer.alloc(48, 2) }));

export const npy = {
  words: ["True", "False", "'shape': (", "'descr': '", "f2", "u1", "O", "U3", "c8", "=", "0, "],
  seeds: () => [...ARRAYS, npyBytes(ARRAYS[0])],
  prepare: npyBytes,
  run: reader("x.npy"),
};

/** A zip archive of one member. What it `claims` takes the place of what is true. */
function zipBytes({ name, array, copies, claims }) {
  const plain = npyBytes(array);
  const stored = claims.method === 8 ? deflateRawSync(plain) : plain;
  const { flags, method, size = plain.length, storedSize = stored.length, offset } = claims;
  const common = [[2, 20], [2, flags], [2, method], [4, 0], [4, crc32(plain)], [4, storedSize], [4, size], [4, name.length]]; // prettier-ignore
  const local = Buffer.concat([integers([4, 0x04034b50], ...common), Buffer.from(name), stored]);
  const entry = integers([4, 0x02014b50], [2, 20], ...common, [2, 0], [8, 0], [4, offset]);
  const listed = Buffer.concat(new Array(copies % 64).fill([entry, Buffer.from(name)]).flat());
  const end = [[8, 0x06054b50], [2, copies], [2, copies], [4, listed.length], [4, local.length], [2, 0]]; // prettier-ignore
  return Buffer.concat([local, listed, integers(...end)]);
}

export const npz = {
  words: [...npy.words, ".npy", "__MACOSX/"],
  async seeds() {
    const member = (claims) => ({ name: "a.npy", array: ARRAYS[0], copies: 1, claims });
    const members = [{ method: 0, size: 118, storedSize: 118 }, { method: 0 }, { method: 8 }].map(
      (claims) => member({ flags: 0, offset: 0, ...claims }),
    );
    return [...members, zipBytes(members[2]), await saved("x.npz")];
  },
  prepare: (input) => (isBytes(input) ? input : zipBytes(input)),
  run: reader("x.npz"),
};

export const safetensors = {
  words: ["F16", "BF16", "F64", "U8", "I64", "BOOL", "F8_E4M3", "__metadata__"],
  async seeds() {
    const bytes = Buffer.from(await saved("x.safetensors"));
    const end = 8 + bytes.readUInt32LE();
    const [header, data] = [bytes.toString("utf8", 8, end), bytes.subarray(end)];
    const tree = { __metadata__: { format: "pt" }, ...JSON.parse(header) };
    return [bytes, { header, data }, { header: tree, data }];
  },
  prepare(input) {
    if (isBytes(input)) return input;
    const { header, data } = input;
    const text = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
    return Buffer.concat([integers([8, text.length]), text, data]);
  },
  run: reader("x.safetensors"),
};
