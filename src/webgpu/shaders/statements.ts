/** The body of a WGSL function, as it is written. */
export class Statements {
  readonly #lines: string[] = [];
  #names = 0;
  #depth = 1;

  line(text: string): void {
    this.#lines.push("  ".repeat(this.#depth) + text);
  }

  /** Gives the name of a new constant. */
  let(value: string): string {
    return this.#declare("let", value);
  }

  /** Gives the name of a new variable. */
  var(value: string): string {
    return this.#declare("var", value);
  }

  block(head: string, write: () => void): void {
    this.line(`${head} {`);
    this.#depth++;
    write();
    this.#depth--;
    this.line("}");
  }

  /** A loop from `begin` up to, but without, `end`. */
  count(begin: string, end: string, write: (i: string) => void, step = "1u"): void {
    const i = `v${this.#names++}`;
    this.block(`for (var ${i} = ${begin}; ${i} < ${end}; ${i} += ${step})`, () => write(i));
  }

  toString(): string {
    return this.#lines.join("\n");
  }

  #declare(keyword: string, value: string): string {
    const name = `v${this.#names++}`;
    this.line(`${keyword} ${name} = ${value};`);
    return name;
  }
}
