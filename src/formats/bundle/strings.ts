/** A string tensor is stored as its lengths, their checksum, and then all its bytes. */
import { Cursor, fixed32, Malformed, varint } from "./bytes.js";
import { crc32c, masked } from "./crc32c.js";

/** The checksums are of the lengths as 32-bit integers, not as they are stored. */
function checksums(strings: readonly Uint8Array[]): { ofLengths: Uint8Array; crc: number } {
  const lengths = crc32c(new Uint8Array(Uint32Array.from(strings, (s) => s.length).buffer));
  const ofLengths = fixed32(masked(lengths));
  const crc = strings.reduce((sum, bytes) => crc32c(bytes, sum), crc32c(ofLengths, lengths));
  return { ofLengths, crc };
}

export function encodeStrings(strings: readonly Uint8Array[]): { bytes: Uint8Array; crc: number } {
  const { ofLengths, crc } = checksums(strings);
  const lengths = strings.map(({ length }) => varint(length));
  return { bytes: Buffer.concat([...lengths, ofLengths, ...strings]), crc };
}

const MAX_STRINGS = 2 ** 24;

export function decodeStrings(
  bytes: Uint8Array,
  count: number,
): { strings: Uint8Array[]; crc: number } {
  if (count > Math.min(bytes.length, MAX_STRINGS)) throw new Malformed("it has too many strings");
  const cursor = new Cursor(bytes);
  const lengths = Array.from({ length: count }, () => cursor.varint());
  const stored = cursor.take(4);
  const strings = lengths.map((length) => cursor.take(length));
  const { ofLengths, crc } = checksums(strings);
  if (Buffer.compare(stored, ofLengths) !== 0) throw new Malformed("its checksum is wrong");
  return { strings, crc };
}
