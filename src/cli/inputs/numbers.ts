/** Numbers as people and spreadsheets write them. */
import { Failure } from "../failure.js";

export type DecimalMark = "." | ",";
export type Value = number | bigint | boolean;

const WORDS = new Map<string, Value>([
  ["true", true],
  ["false", false],
  ["nan", NaN],
  ...["inf", "infinity", "∞"].flatMap((word): [string, number][] => [
    [word, Infinity],
    [`+${word}`, Infinity],
    [`-${word}`, -Infinity],
  ]),
]);
const NUMERAL = /^[+-]?(?=[.,]?\d)[\d.,]+(e[+-]?\d+)?$/;
/** Such as 1,234: a thousand and more, or one and a bit. */
const AMBIGUOUS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
const SPACED_THOUSANDS = /^[+-]?\d{1,3}([\s'’]\d{3})+([.,]\d*)?$/;

/** Without what only decorates a number. */
export function tidy(cell: string): string {
  const text = cell.trim().toLowerCase().replace(/[−–]/g, "-");
  return SPACED_THOUSANDS.test(text) ? text.replace(/[\s'’]/g, "") : text;
}

/** These three take tidy text. */
export function isNumeric(text: string): boolean {
  return NUMERAL.test(text) || WORDS.has(text);
}

const NOTATIONS = {
  ".": /^[+-]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?(e[+-]?\d+)?$/,
  ",": /^[+-]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[+-]?\d+)?$/,
};

/** Undefined if it is no number with that mark. An integer too large for a double is a bigint. */
export function valueOf(text: string, mark: DecimalMark): Value | undefined {
  if (!NUMERAL.test(text)) return WORDS.get(text);
  if (!NOTATIONS[mark].test(text)) return undefined;
  const plain =
    mark === "." ? text.replaceAll(",", "") : text.replaceAll(".", "").replace(",", ".");
  const number = Number(plain);
  return Number.isSafeInteger(number) || /[.e]/.test(plain) ? number : BigInt(plain);
}

/** The first number that only one mark explains decides for the file. */
export function decimalMarkOf(
  rows: readonly { line: number; cells: readonly string[] }[],
  delimiter: string,
): DecimalMark {
  // A semicolon is the delimiter where the comma is the decimal mark.
  const usual = delimiter === ";" ? "," : ".";
  let doubt: string | undefined;
  for (const { line, cells } of rows) {
    for (const cell of cells) {
      if (!AMBIGUOUS.test(cell)) {
        const [fitsPoint, fitsComma] = [NOTATIONS["."].test(cell), NOTATIONS[","].test(cell)];
        if (fitsPoint !== fitsComma) return fitsPoint ? "." : ",";
      } else if (!cell.includes(usual)) {
        doubt ??= `line ${line}: ${cell} is ambiguous: is that a decimal mark, or one of thousands?`;
      }
    }
  }
  if (doubt === undefined) return usual;
  throw new Failure(`${doubt} Give the decimal mark with --decimal . or --decimal ,`);
}
