/** Finds, by their types, the mistakes that tracing cannot see or cannot mend. */
import { relative } from "node:path";
import type { ts as TS } from "ts-morph";
import type { Site } from "../code-frame.js";
import { ts } from "../compiler.js";
import { descendantsOf } from "../syntax.js";
import { OuterState } from "./outer-state.js";
import { Program } from "./program.js";
import { tensorUses } from "./tensor-uses.js";
import { tracedFunctions } from "./traced-code.js";

export interface Problem extends Site {
  readonly message: string;
}

function problemAt(source: TS.SourceFile, offset: number, message: string): Problem {
  const { line, character } = source.getLineAndCharacterOfPosition(offset);
  const [text] = source.text.slice(offset - character).split(/\r|\n/, 1);
  return {
    file: relative("", source.fileName),
    line: line + 1,
    column: character + 1,
    text,
    message,
  };
}

/** The problems in the files at these absolute paths, and in the helpers of what they trace. */
export function check(paths: readonly string[]): Problem[] {
  const program = new Program(paths);
  const files = paths.map((path) => program.program.getSourceFile(path)!);
  const unparsed = files.flatMap((file) =>
    program.program.getSyntacticDiagnostics(file).slice(0, 1),
  );
  if (unparsed.length > 0) {
    return unparsed.map(({ file, start, messageText }) =>
      problemAt(file, start, ts.flattenDiagnosticMessageText(messageText, " ")),
    );
  }
  const traced = tracedFunctions(files, program);
  const nodes = new Set([...files, ...traced].flatMap((node) => descendantsOf(node)));
  const findings = [
    ...[...nodes].flatMap((node) => tensorUses(node, program)),
    ...new OuterState(program, traced).findings(),
  ];
  return findings
    .map(({ node, message }) => problemAt(node.getSourceFile(), node.getStart(), message))
    .sort((a, b) => a.file.localeCompare(b.file) || a.line - b.line || a.column - b.column);
}
