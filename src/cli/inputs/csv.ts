/** A table of numbers, from text with any of the usual delimiters, titles and headers. */
import { parse } from "csv-parse/sync";
import { quote } from "../../proto/names.js";
import { Failure } from "../failure.js";
import {
  type DecimalMark,
  decimalMarkOf,
  isNumeric,
  tidy,
  type Value,
  valueOf,
} from "./numbers.js";

export interface CsvOptions {
  readonly decimal?: DecimalMark;
  /** Whether the first row of numbers is a header. */
  readonly header?: boolean;
}

interface Row {
  readonly line: number;
  readonly cells: string[];
}

const DELIMITERS = ["\t", ";", "|", ","];
const SPACE = " ";
const DECLARED_DELIMITER = /^"?sep=(.)"?[ \t;,]*$/im;
/** Without the space, it may be a spreadsheet's error such as #DIV/0!, which stands for a value. */
const COMMENT = /^#( .*)?$/gm;
/** A value that is missing, failed or has a unit, which does not make its row a header. */
const FAULTY_VALUE = /^([-+.$€£(]*\d|(#?n\/?a|#nv|#.*[!?#]|null|none|-|\?)$)/;
const SAMPLED_LINES = 100;

/** By the last lines, since a title may hold any character. */
function delimiterOf(text: string, isOneColumn: boolean): string {
  const declared = DECLARED_DELIMITER.exec(text)?.[1];
  if (declared) return declared;
  const lines = text.split("\n").filter((line) => /\d|true|false|nan|inf/i.test(line));
  const sample = lines.slice(-SAMPLED_LINES).map((line) => line.replace(/"[^"]*"/g, "0").trim());
  const numeric = sample.filter(
    (line) => !/\p{L}/u.test(line.replace(/\de|true|false|nan|inf(inity)?/gi, "")),
  );
  const rows = numeric.length > 0 ? numeric : sample;
  const splits = (delimiter: string): boolean =>
    2 * rows.filter((line) => line.includes(delimiter)).length > rows.length;
  // In one column, a comma can only be a decimal mark.
  if (isOneColumn && rows.every((line) => /^[^\s;|,]+(,\d[^\s;|,]*)?$/.test(line))) {
    return rows.some((line) => line.includes(",")) ? ";" : ",";
  }
  const isSpaced = rows.some((line) => /\d +[-+.\d]/.test(line));
  const found = DELIMITERS.find(splits);
  return found ?? (isSpaced ? SPACE : ",");
}

function rowsOf(text: string, delimiter: string): Row[] {
  const rows: Row[] = [];
  const spaced = (): string => text.replace(/[ \t]+/g, SPACE).replace(/^ | $/gm, "");
  try {
    parse(delimiter === SPACE ? spaced() : text, {
      delimiter,
      relax_column_count: true,
      relax_quotes: true,
      on_record: (cells: string[], { lines }) => {
        const tidied = cells.map((cell) => tidy(cell.replace(/^\s*"(.*)"\s*$/, "$1")));
        if (tidied.some(Boolean)) rows.push({ line: lines, cells: tidied });
        return null;
      },
    });
  } catch (error) {
    throw new Failure(`this is no CSV: ${(error as Error).message}`);
  }
  return rows;
}

const filled = ({ cells }: Row): string[] => cells.filter(Boolean);
const isData = (row: Row): boolean => filled(row).every(isNumeric);
const counts = (cells: readonly string[], from = 0): boolean =>
  cells.every((cell, i) => cell === String(from + i));

/** The number of rows before the numbers. A row that may be faulty data is not among them. */
function headLength(rows: readonly Row[]): number {
  const firstData = rows.findIndex(isData);
  const lead = rows.slice(0, firstData < 0 ? rows.length - 1 : firstData);
  const isWords = (row: Row): boolean =>
    filled(row).every((cell) => !isNumeric(cell) && !FAULTY_VALUE.test(cell));
  const width = filled(rows[lead.length]).length;
  const isTitle = (row: Row): boolean => !isNumeric(filled(row)[0]) && row.cells.length < width;
  return lead.findLastIndex((row) => isWords(row) || isTitle(row)) + 1;
}

/** pandas numbers the columns of a table that has no names for them. */
function isNumberedHeader([first, ...rest]: readonly Row[], header: boolean | undefined): boolean {
  if (header !== undefined) return header;
  if (rest.length === 0 || first.cells.length < 2) return false;
  if (first.cells[0] === "" && rest[0].cells[0] !== "") return counts(first.cells.slice(1));
  const isFraction = (cell: string): boolean => /[.,]/.test(cell);
  if (!counts(first.cells) || !rest.every(({ cells }) => cells.every(isFraction))) return false;
  throw new Failure(
    `line ${first.line} is ambiguous: it may number the columns, or be data. ` +
      "Say which with --header or --no-header.",
  );
}

/** Those that hold data: not the empty ones at either side, nor the index of pandas or R. */
function columnsOf(rows: readonly Row[], header: Row | undefined): [number, number] {
  const firsts = rows.map(({ cells }) => cells[0]);
  const isIndexed = header?.cells[0] === "" && (counts(firsts) || counts(firsts, 1));
  let start = isIndexed ? 1 : 0;
  while (rows.every(({ cells }) => cells[start] === "")) start++;
  const end = rows.reduce((most, { cells }) => Math.max(most, cells.findLastIndex(Boolean) + 1), 0);
  return [start, end];
}

export function readCsv(given: string, isOneColumn: boolean, options: CsvOptions): Value[][] {
  // Old programs end a file with Ctrl-Z.
  const text = given.replace(/\r\n?/g, "\n").replaceAll("\x1a", "").replace(COMMENT, "");
  const delimiter = delimiterOf(text, isOneColumn);
  const all = rowsOf(text, delimiter);
  if (!all.some((row) => filled(row).some(isNumeric))) throw new Failure("it holds no numbers.");
  let head = options.header === false ? 0 : headLength(all);
  if (head === 0 && isNumberedHeader(all, options.header)) head++;
  const rows = all.slice(head);
  if (rows.length === 0) throw new Failure("it holds no numbers below its header.");
  const mark = options.decimal ?? decimalMarkOf(rows, delimiter);
  const [start, end] = columnsOf(rows, all[head - 1]);
  const widest = rows.find(({ cells }) => cells[end - 1])!;

  return rows.map(({ line, cells }) => {
    if (cells.length < end) {
      const other = `line ${widest.line} has ${end - start}`;
      throw new Failure(`line ${line} has ${cells.length - start} values, but ${other}.`);
    }
    return cells.slice(start, end).map((cell, i) => {
      const value = valueOf(cell, mark);
      if (value !== undefined) return value;
      const place = `line ${line}, column ${start + i + 1}`;
      if (cell === "") throw new Failure(`${place} is empty. Write a number there, or NaN.`);
      const why = isNumeric(cell) ? ` with "${mark}" as the decimal mark, which others have` : "";
      throw new Failure(`${place}: ${quote(cell)} is no number${why}. Correct or remove it.`);
    });
  });
}
