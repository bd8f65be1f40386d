/** Seeded programs of nested branches, loops, jumps, closures and helpers. All of them end. */
const NUMBERS = ["0", "1", "2", "3", "-1", "5", "0.5", "-2.5", "7", "10"];
const OPERATORS = ["+", "-", "+", "-", "*", "/", "%", "|", "&", "^", "<<", ">>", ">>>"];
const COMPARISONS = ["<", "<=", ">", ">=", "===", "!==", "==", "!="];
const MATH = ["abs", "floor", "ceil", "round", "trunc", "sign", "fround"];

interface Scope {
  readonly numbers: readonly string[];
  /** Those of the numbers that may be assigned to. */
  readonly targets: readonly string[];
  readonly functions: readonly string[];
  /** The statements that may leave from here. */
  readonly jumps: readonly string[];
  readonly depth: number;
}

class Generator {
  #state: number;
  #names = 0;

  constructor(seed: number) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1);
  }

  below(count: number) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * count);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  oneOf(...makers: (() => string)[]) {
    return this.pick(makers)();
  }

  number(scope: Scope, depth = 2): string {
    const atom = () => this.pick(this.below(3) ? scope.numbers : NUMBERS);
    if (depth === 0 || this.below(4) === 0) return `(${atom()})`;
    const [n, c] = [() => this.number(scope, depth - 1), () => this.condition(scope, depth - 1)];
    const arithmetic = () => `(${n()} ${this.pick(OPERATORS)} ${n()})`;
    return this.oneOf(
      arithmetic,
      arithmetic,
      arithmetic,
      () => `(${this.pick(["-", "~", "+"])}${n()})`,
      () => `Math.${this.pick(MATH)}(${n()})`,
      () => `Math.${this.pick(["min", "max", "imul"])}(${n()}, ${n()})`,
      () => `(${c()} ? ${n()} : ${n()})`,
      () => `(${n()} ${this.pick(["&&", "||"])} ${n()})`,
      () => `(${this.pick(["maybe", `(${c()} ? null : ${n()})`])} ?? ${n()})`,
      () => `(${c()} + ${n()})`,
      () => `Number(${c()} && ${n()})`,
      () => `${this.pick(scope.functions)}(${n()}${this.pick(["", `, ${n()}`])})`,
      () => `${this.pick(scope.targets)}${this.pick(["++", "--"])}`,
      () => this.pick(["t.sum().item()", "t.at(1).item()", "pair.p", "pair.q[0]"]),
    );
  }

  condition(scope: Scope, depth = 2): string {
    const [n, c] = [() => this.number(scope, depth), () => this.condition(scope, depth - 1)];
    const comparison = () => `(${n()} ${this.pick(COMPARISONS)} ${n()})`;
    if (depth === 0 || this.below(2) === 0) return comparison();
    return this.oneOf(
      () => `(${c()} ${this.pick(["&&", "||", "===", "!=="])} ${c()})`,
      () => `!${this.oneOf(n, c)}`,
      () =>
        this.pick(["flag", "(maybe === null)", '(mode === "up")', '(typeof maybe === "number")']),
      () => `t.max().greater(${n()}).item()`,
      () => `[${n()}, ${n()}].${this.pick(["some", "every"])}((item) => item > ${n()})`,
      () => `Number.isInteger(${n()})`,
    );
  }

  assignment(scope: Scope): string {
    const [n, c] = [() => this.number(scope), () => this.condition(scope)];
    const target = () => this.pick(scope.targets);
    // Small whole numbers keep float32 exact, however the traced ops are fused.
    const small = () => `(${n()} & 3)`;
    return this.oneOf(
      () => `${target()} = ${n()};`,
      () => `${target()} ${this.pick(["+=", "-=", "*=", "%=", "||=", "&&="])} ${n()};`,
      () => `${target()} += ${this.pick(scope.numbers)};`,
      () => `[${target()}, ${target()}] = [${n()}, ${n()}];`,
      () => `({ p: ${target()}, q: [${target()} = 4] } = pair);`,
      () =>
        `pair = { ...pair, ${this.oneOf(
          () => `p: ${n()}`,
          () => `q: [${n()}]`,
        )} };`,
      () => `flag = ${c()};`,
      () =>
        this.oneOf(
          () => `maybe = ${n()};`,
          () => `maybe ??= ${n()};`,
          () => "maybe = null;",
        ),
      () => `mode = ${c()} ? "up" : "${this.pick(["down", "flat"])}";`,
      () => `t = t.${this.pick(["add", "sub", "maximum"])}(${small()});`,
      () => `t = ${c()} ? t.neg() : x;`,
      () => `total.assignAdd(${small()});`,
    );
  }

  block(outer: Scope, extra: Partial<Scope> = {}): string {
    let scope = { ...outer, ...extra, depth: outer.depth - 1 };
    const lines: string[] = [];
    if (this.below(4) === 0) {
      // It may shadow, so its first value must not use the name.
      const name = this.pick(["u", "v", "local"]);
      const without = (names) => names.filter((other) => other !== name);
      const around = { ...scope, numbers: without(scope.numbers), targets: without(scope.targets) };
      lines.push(`let ${name} = ${this.number(around)};`);
      scope = { ...scope, numbers: [...around.numbers, name], targets: [...around.targets, name] };
    }
    for (let count = 1 + this.below(3); count > 0; count--) lines.push(this.statement(scope));
    if (this.below(5) === 0) lines.push(this.jump(scope));
    return `{\n${lines.join("\n")}\n}`;
  }

  jump(scope: Scope) {
    return `${this.pick(scope.jumps).replace("VALUE", () => this.number(scope))};`;
  }

  loop(scope: Scope): string {
    const [i, label] = [`i${this.#names++}`, `loop${this.#names}`];
    const jumps = [...scope.jumps, "break", "continue", `break ${label}`, `continue ${label}`];
    const body = (name = i) =>
      this.block(scope, { jumps, numbers: [...scope.numbers, name, name] });
    const bound = () =>
      this.oneOf(
        () => `${1 + this.below(3)}`,
        () => `(${this.number(scope, 1)} & 3)`,
      );
    const test = () => this.condition(scope, 1);
    return this.oneOf(
      () => `${label}: for (let ${i} = 0; ${i} < ${bound()}; ${i}++) ${body()}`,
      () => `{ let ${i} = 0; ${label}: while (${i}++ < 3 && ${test()}) ${body()} }`,
      () => `{ var ${i} = 0; ${label}: do ${body()} while (++${i} < ${bound()}); }`,
      () => `{ let ${i} = a & 1; ${label}: while (true) { if (++${i} > 3) break; ${body()} } }`,
      () => `${label}: for (const row of x) { const ${i} = row.item(); ${body()} }`,
      () => `${label}: for (const ${i} of [${this.number(scope, 1)}, 2]) ${body()}`,
    );
  }

  switch(scope: Scope): string {
    const inner = { jumps: [...scope.jumps, "break"] };
    const heads = ["case 0", "case 1", `case +${this.number(scope, 0)}`, "default"];
    const clauses = heads
      .filter(() => this.below(4) > 0)
      .map((head) => ({ head, at: this.below(9) }));
    const texts = clauses
      .sort((a, b) => a.at - b.at)
      .map(({ head }) => `${head}: ${this.block(scope, inner)}${this.pick(["", " break;"])}`);
    return `switch (${this.number(scope, 1)} % 3) {\n${texts.join("\n")}\n}`;
  }

  closure(scope: Scope): string {
    const name = `f${this.#names++}`;
    const inner = {
      numbers: [...scope.numbers, "p", "q"],
      targets: [...scope.targets, "p"],
      jumps: ["return VALUE"],
    };
    const body = `{ ${this.block(scope, inner)} return p; }`;
    const definition = this.pick([
      `const ${name} = (p, q = p + 1) => ${body};`,
      `function ${name}(p, q = 2) ${body}`,
    ]);
    const use = `${this.pick(scope.targets)} = ${name}(${this.number(scope, 1)});`;
    return `{ ${definition}\n${use}\n${this.statement({ ...scope, depth: 0, functions: [name] })} }`;
  }

  statement(scope: Scope): string {
    if (scope.depth <= 0 || this.below(3) === 0) return this.assignment(scope);
    const [test, block] = [() => this.condition(scope), () => this.block(scope)];
    const label = `block${this.#names++}`;
    return this.oneOf(
      () => `if (${test()}) ${block()}`,
      () => `if (${test()}) ${block()} else ${block()}`,
      () => `if (${test()}) ${this.jump(scope)}`,
      () => `if (${test()}) ${this.jump(scope)}`,
      () => this.loop(scope),
      () => this.loop(scope),
      () => this.switch(scope),
      () => this.closure(scope),
      () => `${label}: ${this.block(scope, { jumps: [...scope.jumps, `break ${label}`] })}`,
      () => `if (a === ${this.below(4)} && ${test()}) throw new Error("planned ${this.#names++}");`,
    );
  }
}

/** The source of a function of a scalar, another, and a vector of three. */
export function randomProgram(seed: number, depth: number): string {
  const generator = new Generator(seed);
  // Each result leaves some variables out, so that they are dead on the way to it.
  const result = () => {
    const shown = ["a", "b", "u", "v", "maybe ?? -9", "pair.p"].map((name) =>
      generator.below(3) ? name : "0",
    );
    return `return [VALUE, ${shown.join(", ")}, flag, mode, t, total.read()]`;
  };
  const targets = ["a", "b", "u", "v"];
  const scope = {
    numbers: targets,
    targets,
    functions: ["clamp", "steps"],
    jumps: [result(), result()],
    depth,
  };
  const statements = Array.from({ length: 3 }, () => generator.statement(scope));
  return `
const total = new tf.Variable(0);
function clamp(value, most = 4) { if (value > most) return most; return value < -most ? -most : value; }
function steps(from, by = 1) { let count = 0; for (let n = from & 7; n > 0; n -= 1 + (by & 1)) count++; return count; }
function main(first, second, x) {
let a = first.item(), b = second.item(), u = 1, v = 0;
let flag = false, maybe = null, mode = "up", pair = { p: 1, q: [b] }, t = x;
total.assign(0);
${statements.join("\n")}
${generator.jump(scope)}
}
main`;
}

export const INPUTS = [
  [0, 1, [1, 2, 3]],
  [1, -2, [0, 0, -1]],
  [2, 2.5, [3, -4, 1]],
  [3, 0, [2, 2, 2]],
  [-1.5, 7, [-1, 5, 0]],
  [6, NaN, [0, 1, 0]],
];
