/**
 * Writes the example's data: the first images of Fashion-MNIST's training set and of its test set.
 * `node scripts/fashion-mnist-subset.js [FOLDER]` reads the full set from FOLDER, by default from
 * where Debian's package dataset-fashion-mnist puts it.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";

const SOURCE = process.argv[2] ?? "/usr/share/datasets/fashion-mnist";
const TARGET = new URL("../examples/fashion-mnist/data/", import.meta.url);
const PARTS = [
  { from: "train", to: "train", count: 6000 },
  { from: "t10k", to: "test", count: 1000 },
];

/** An IDX file of bytes, cut to the first `count` items. */
function firstItems(idx, count) {
  const header = 4 + 4 * idx[3];
  const itemSize = (idx.length - header) / idx.readUInt32BE(4);
  const subset = Buffer.from(idx.subarray(0, header + count * itemSize));
  subset.writeUInt32BE(count, 4);
  return subset;
}

for (const { from, to, count } of PARTS) {
  for (const file of ["images-idx3-ubyte.gz", "labels-idx1-ubyte.gz"]) {
    const full = gunzipSync(readFileSync(join(SOURCE, `${from}-${file}`)));
    const subset = gzipSync(firstItems(full, count), { level: 9 });
    writeFileSync(new URL(`${to}-${file}`, TARGET), subset);
  }
}
