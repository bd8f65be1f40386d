/** Mutates any tree of objects, arrays, numbers, strings and bytes, and mostly keeps its types. */
import { serialize } from "node:v8";
import { randomStream } from "../support/data.js";

const POWERS = [5, 6, 7, 8, 16, 31, 32, 53, 63].flatMap((n) => [2 ** n, 2 ** n - 1, -(2 ** n)]);
const NUMBERS = [
  ...POWERS,
  2 ** 30,
  2 ** 31 - 2,
  2 ** 32 + 1,
  1e5,
  1e6,
  1e7,
  0.5,
  -0,
  1e38,
  NaN,
  Infinity,
];
const STRANGERS = [null, true, 0, -1, "", "x", [], [[]], {}, [null], { toString: 0, valueOf: 0 }];
const WORDS = [
  ...["__proto__", "constructor", "toString", "null", "-1", "0", "4294967296", "1e999", "../"],
  ...[..."\0\n\r\t \"'\\/:,.^-[]{}()<>#%*é\ud800\ufeff"],
];
/** Long enough for time that is quadratic in it to pass the cap. */
const LONG = 2 ** 17;

export const weightOf = (value) => serialize(value).length;
const isBytes = (value) => value instanceof Uint8Array;
const isBranch = (value) => typeof value === "object" && value !== null && !isBytes(value);

function clone(value) {
  if (!isBranch(value)) return value;
  if (Array.isArray(value)) return value.map(clone);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, clone(item)]));
}

/** Every place in a tree, named after its key or that of its array. */
function slotsOf(owner, name = "", slots = []) {
  for (const key of Object.keys(owner)) {
    const slot = { owner, key, name: Array.isArray(owner) ? `${name}[]` : key };
    slots.push(slot);
    if (isBranch(owner[key])) slotsOf(owner[key], slot.name, slots);
  }
  return slots;
}

export class Mutator {
  #random;
  #corpus;
  #words;

  /** `corpus` may grow. `words` are those of the target's language. */
  constructor(seed, corpus, words = []) {
    [this.#random, this.#corpus, this.#words] = [randomStream(seed), corpus, words];
  }

  /** A third come from the seeds, which are the first of the corpus, and are known to be valid. */
  next(seeds) {
    const parent = this.#corpus[this.#below(this.#oneIn(3) ? seeds : this.#corpus.length)];
    const root = { input: clone(parent) };
    do this.#mutate(root);
    while (this.#oneIn(3));
    return root.input;
  }

  #below = (limit) => Math.floor(this.#random() * limit);
  #oneIn = (odds) => this.#below(odds) === 0;
  #pick = (items) => items[this.#below(items.length)];

  #mutate(root) {
    const slots = slotsOf(root);
    // Another number is the likeliest change to get past a reader and into a kernel.
    const numbers = slots.filter(({ owner, key }) => typeof owner[key] === "number");
    const choices = numbers.length > 4 && this.#oneIn(2) ? numbers : slots;
    // By name first, so that a long list of values does not draw all the mutations.
    const name = this.#pick([...new Set(choices.map((slot) => slot.name))]);
    const { owner, key } = this.#pick(choices.filter((slot) => slot.name === name));
    const old = owner[key];
    const donor = () => {
      const others = this.#oneIn(2) ? slots : slotsOf({ input: this.#pick(this.#corpus) });
      const slot = this.#pick(others.filter((other) => other.name === name));
      return clone(slot ? slot.owner[slot.key] : old);
    };
    const isRoot = owner === root;
    if (!isRoot && this.#oneIn(25)) owner[key] = clone(this.#pick(STRANGERS));
    else if (!isRoot && this.#oneIn(5)) owner[key] = donor();
    else owner[key] = this.#changed(old, donor);
    if (isBranch(old) || !this.#oneIn(4)) return;
    // A size, a dtype or a name that changes everywhere at once leaves the whole consistent.
    for (const slot of slots) if (slot.owner[slot.key] === old) slot.owner[slot.key] = owner[key];
  }

  #changed(value, donor) {
    if (typeof value === "boolean") return !value;
    if (typeof value === "number") return this.#number(value);
    if (typeof value === "string") return this.#text(value, donor);
    if (isBytes(value)) return this.#bytes(Buffer.from(value), donor);
    if (Array.isArray(value)) return this.#list(value, donor);
    if (value == null) return donor();
    const other = donor();
    if (this.#oneIn(2)) delete value[this.#pick(Object.keys(value))];
    else if (isBranch(other))
      Object.assign(value, Object.fromEntries(Object.entries(other).slice(-1)));
    return value;
  }

  #number(value) {
    const choices = [0, 1, -1, value + 1, value - 1, -value, 2 * value, this.#below(24) - 4];
    return this.#pick(this.#oneIn(3) ? NUMBERS : choices);
  }

  #word() {
    return this.#pick(this.#words.length === 0 || this.#oneIn(3) ? WORDS : this.#words);
  }

  #text(text, donor) {
    if (text.length < 24 && this.#oneIn(3)) return this.#word();
    const numerals = [...text.matchAll(/\d+/g)];
    if (numerals.length > 0 && this.#oneIn(4)) {
      const { 0: old, index } = this.#pick(numerals);
      return text.slice(0, index) + this.#number(Number(old)) + text.slice(index + old.length);
    }
    const piece = (source) => source.substr(this.#below(source.length), 1 + this.#below(24));
    const other = donor();
    let added = this.#pick(["", this.#word(), piece(typeof other === "string" ? other : text)]);
    if (added && this.#oneIn(12)) {
      added = added.repeat(this.#oneIn(8) ? Math.ceil(LONG / added.length) : 2 + this.#below(40));
    }
    const at = this.#below(text.length + 1);
    const cut = this.#pick([0, 0, 1, 1, this.#below(16), this.#oneIn(4) ? text.length : 2]);
    return text.slice(0, at) + added + text.slice(at + cut);
  }

  #bytes(bytes, donor) {
    const at = this.#below(bytes.length);
    if (bytes.length === 0 || this.#oneIn(3)) {
      const asText = (x) => (isBytes(x) ? Buffer.from(x).toString("latin1") : x);
      return Buffer.from(
        this.#text(asText(bytes), () => asText(donor())),
        "latin1",
      );
    }
    if (this.#oneIn(3)) bytes[at] ^= 1 << this.#below(8);
    else if (this.#oneIn(4)) bytes.fill(this.#pick([0, 255]), at, Math.min(bytes.length, at + 4));
    else bytes[at] = this.#number(bytes[at]);
    return bytes;
  }

  #list(items, donor) {
    const [at, other] = [this.#below(items.length + 1), donor()];
    const item = this.#pick(Array.isArray(other) && other.length > 0 ? other : items) ?? 1;
    const copies = isBranch(item) || !this.#oneIn(10) ? 1 : this.#pick([3, 8, 33, 255]);
    if (this.#oneIn(10)) return this.#oneIn(2) ? [] : items.reverse();
    return this.#oneIn(2)
      ? items.toSpliced(Math.min(at, items.length - 1), 1)
      : items.toSpliced(at, 0, ...new Array(copies).fill(clone(item)));
  }
}
