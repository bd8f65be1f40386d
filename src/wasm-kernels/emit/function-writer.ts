/** Collects the locals and the statements of one WAT function. */
export class FunctionWriter {
  readonly #locals: string[] = [];
  readonly #lines: string[] = [];
  #labels = 0;

  line(text: string): void {
    this.#lines.push(text);
  }

  /** A new local. It is named by the expression that reads it. */
  local(type: "i32" | "v128", initial?: string): string {
    const name = `$${type[0]}${this.#locals.length}`;
    this.#locals.push(`(local ${name} ${type})`);
    const local = `(local.get ${name})`;
    if (initial !== undefined) this.set(local, initial);
    return local;
  }

  set(local: string, value: string): void {
    this.line(`(local.set ${local.slice("(local.get ".length, -1)} ${value})`);
  }

  increase(local: string, amount: string): void {
    this.set(local, `(i32.add ${local} ${amount})`);
  }

  when(condition: string, body: () => void): void {
    this.line(`(if ${condition} (then`);
    body();
    this.line("))");
  }

  /** Runs `body`, and again for as long as `condition` holds. */
  doWhile(condition: string, body: () => void): void {
    const label = `$loop${this.#labels++}`;
    this.line(`(loop ${label}`);
    body();
    this.line(`(br_if ${label} ${condition}))`);
  }

  while(condition: string, body: () => void): void {
    this.when(condition, () => this.doWhile(condition, body));
  }

  /** `body` gets the label that leaves it. */
  block(body: (exit: string) => void): void {
    const label = `$block${this.#labels++}`;
    this.line(`(block ${label}`);
    body(label);
    this.line(")");
  }

  toString(): string {
    return [...this.#locals, ...this.#lines].join("\n");
  }
}

export function i32(value: number): string {
  return `(i32.const ${value})`;
}
