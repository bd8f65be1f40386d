/** The integers that a bundle's tables and strings are made of. */

/** Says what is wrong with some bytes. Whoever knows the file names it. */
export class Malformed extends Error {}

export function varint(value: number): Uint8Array {
  const bytes: number[] = [];
  for (; value >= 128; value = Math.floor(value / 128)) bytes.push((value % 128) + 128);
  return Uint8Array.from([...bytes, value]);
}

export function fixed32(value: number): Uint8Array {
  return Uint8Array.of(value, value >>> 8, value >>> 16, value >>> 24);
}

/** A key as a string of one character a byte, which sorts as its bytes do. */
export function keyOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1");
}

export function bytesOf(key: string): Buffer {
  return Buffer.from(key, "latin1");
}

export class Cursor {
  constructor(
    private readonly bytes: Uint8Array,
    public position = 0,
  ) {}

  take(length: number): Uint8Array {
    const start = this.position;
    this.position += length;
    if (start < 0 || this.position > this.bytes.length) throw new Malformed("a length is wrong");
    return this.bytes.subarray(start, this.position);
  }

  varint(): number {
    for (let value = 0, scale = 1; scale < 2 ** 56; scale *= 128) {
      const byte = this.bytes.at(this.position++);
      if (byte === undefined) break;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    throw new Malformed("a number has no end");
  }

  fixed32(): number {
    const [a, b, c, d] = this.take(4);
    return (a | (b << 8) | (c << 16) | (d << 24)) >>> 0;
  }
}
