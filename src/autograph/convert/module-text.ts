/**
 * The module that is being converted. Its new text is put together as plain strings, with marks in
 * them that say where each piece came from, and that `finish` turns into a source map.
 */
import {
  GenMapping,
  maybeAddMapping,
  setSourceContent,
  toEncodedMap,
} from "@jridgewell/gen-mapping";
import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import type { ts as TS } from "ts-morph";
import { MAX_LINE_LENGTH } from "../code-frame.js";
import { ts } from "../compiler.js";
import { childrenOf } from "../syntax.js";
import { Scopes } from "./scopes.js";

export interface Output {
  readonly code: string;
  /** A source map, as JSON. */
  readonly map: string;
}

export interface Origin {
  /** What errors and the source map call the file. */
  readonly name: string;
  readonly source: string;
}

const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/;

export class ModuleText {
  readonly file: TS.SourceFile;
  readonly scopes: Scopes;
  /** The name of the runtime. Every other new name starts with it, and none of the user's does. */
  readonly runtime: string;
  readonly #origin: Origin;
  readonly #map: TraceMap;
  readonly #mark: string;
  readonly #sites = new Map<number, number>();
  #names = 0;

  /** `stripped` is the source without its types. */
  constructor(origin: Origin, { code, map }: Output) {
    this.file = ts.createSourceFile("module.js", code, ts.ScriptTarget.Latest, true);
    this.scopes = new Scopes(this.file);
    this.#origin = origin;
    this.#map = new TraceMap(map);
    let [runtime, mark] = ["$tf", 0xe000];
    while (code.includes(runtime)) runtime += "_";
    while ((code + origin.source + origin.name).includes(String.fromCharCode(mark))) mark++;
    [this.runtime, this.#mark] = [runtime, String.fromCharCode(mark)];
  }

  get isChanged(): boolean {
    return this.#sites.size > 0;
  }

  newName(): string {
    return `${this.runtime}${this.#names++}`;
  }

  /** Says that what follows comes from `node`. */
  markOf(node: TS.Node): string {
    return this.#mark + node.getStart(this.file) + this.#mark;
  }

  /** An expression for the `Site` of `node`. */
  siteOf(node: TS.Node): string {
    const start = node.getStart(this.file);
    if (!this.#sites.has(start)) this.#sites.set(start, this.#sites.size);
    return `${this.runtime}Sites[${this.#sites.get(start)}]`;
  }

  /** A call of one of the runtime's operations, on behalf of `node`. */
  operation(name: string, node: TS.Node, ...args: string[]): string {
    return `${this.markOf(node)}${this.runtime}.${name}(${[this.siteOf(node), ...args].join(", ")})`;
  }

  /** The text of `node` up to `end`, with `visit` of each child in its place. */
  copy(node: TS.Node, visit: (child: TS.Node) => string, end = node.end): string {
    const { text } = this.file;
    let [result, at] = ts.isSourceFile(node)
      ? ["", 0]
      : [this.markOf(node), node.getStart(this.file)];
    for (const child of childrenOf(node).filter((child) => child.end <= end)) {
      result += text.slice(at, child.getStart(this.file)) + visit(child);
      at = child.end;
    }
    return result + text.slice(at, end);
  }

  /** The module of `text`, which imports the runtime from `specifier`. */
  finish(text: string, specifier: string): Output {
    const [shebang = ""] = /^#!.*\n/.exec(text) ?? [];
    const pieces = (shebang + this.#preamble(specifier) + text.slice(shebang.length)).split(
      this.#mark,
    );
    const { name: source } = this.#origin;
    const map = new GenMapping();
    setSourceContent(map, source, this.#origin.source);
    let [code, line, column] = ["", 1, 0];
    pieces.forEach((piece, i) => {
      if (i % 2 === 1) {
        // Of several marks in one place, the last is the innermost.
        const original = pieces[i + 1] && this.#originalOf(Number(piece));
        if (original) maybeAddMapping(map, { generated: { line, column }, source, original });
        return;
      }
      const lines = piece.split(LINE_BREAK);
      code += piece;
      line += lines.length - 1;
      column = (lines.length > 1 ? 0 : column) + lines.at(-1)!.length;
    });
    return { code, map: JSON.stringify(toEncodedMap(map)) };
  }

  /** None for what the compiler added, such as its helpers for decorators. */
  #originalOf(offset: number): { line: number; column: number } | undefined {
    const { line, character } = this.file.getLineAndCharacterOfPosition(offset);
    const found = originalPositionFor(this.#map, { line: line + 1, column: character });
    return found.line === null ? undefined : found;
  }

  #preamble(specifier: string): string {
    const all = this.#origin.source.split(LINE_BREAK);
    const places = [...this.#sites.keys()].map((offset) => {
      const { line, column } = this.#originalOf(offset) ?? { line: 1, column: 0 };
      return [line, column + 1];
    });
    const lines = places.map(([line]) => [line, all[line - 1].slice(0, MAX_LINE_LENGTH)]);
    const table = [this.#origin.name, Object.fromEntries(lines), places].map((part) =>
      JSON.stringify(part).replace(/[\u2028\u2029]/g, " "),
    );
    const { runtime } = this;
    return (
      `import ${runtime} from ${JSON.stringify(specifier)};\n` +
      `const ${runtime}Sites = ${runtime}.sitesOf(${table.join(", ")});\n`
    );
  }
}
