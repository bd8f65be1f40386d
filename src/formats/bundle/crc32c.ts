/** CRC-32C, sixteen bytes a step. */

const POLYNOMIAL = 0x82f63b78;
const STEP = 16;
const MASK_DELTA = 0xa282ead8;

/** Table `k` holds the checksum of each byte followed by `k` zeros. */
const TABLES = new Int32Array(256 * STEP);
for (let byte = 0; byte < 256; byte++) {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
  TABLES[byte] = crc;
}
for (let i = 256; i < TABLES.length; i++) {
  TABLES[i] = (TABLES[i - 256] >>> 8) ^ TABLES[TABLES[i - 256] & 255];
}

function extendByBytes(crc: number, bytes: Uint8Array): number {
  for (let i = 0; i < bytes.length; i++) crc = (crc >>> 8) ^ TABLES[(crc ^ bytes[i]) & 255];
  return crc;
}

/** What a word adds, when `after` more words of its step follow it. */
function share(word: number, after: number): number {
  const base = 1024 * after;
  return (
    TABLES[base + 768 + (word & 255)] ^
    TABLES[base + 512 + ((word >>> 8) & 255)] ^
    TABLES[base + 256 + ((word >>> 16) & 255)] ^
    TABLES[base + (word >>> 24)]
  );
}

function extendByWords(crc: number, words: Int32Array): number {
  for (let i = 0; i < words.length; i += 4) {
    const rest = share(words[i + 1], 2) ^ share(words[i + 2], 1) ^ share(words[i + 3], 0);
    crc = rest ^ share(crc ^ words[i], 3);
  }
  return crc;
}

/** The checksum of `bytes`, or of what gave `earlier` followed by `bytes`. */
export function crc32c(bytes: Uint8Array, earlier = 0): number {
  const head = -bytes.byteOffset & 3;
  if (bytes.length < head + STEP) return ~extendByBytes(~earlier, bytes) >>> 0;
  const tail = bytes.length - ((bytes.length - head) % STEP);
  const words = new Int32Array(bytes.buffer, bytes.byteOffset + head, (tail - head) / 4);
  const crc = extendByWords(extendByBytes(~earlier, bytes.subarray(0, head)), words);
  return ~extendByBytes(crc, bytes.subarray(tail)) >>> 0;
}

/** The form in which files hold a checksum. */
export function masked(crc: number): number {
  return (((crc >>> 15) | (crc << 17)) + MASK_DELTA) >>> 0;
}
