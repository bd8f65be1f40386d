/** From TypeScript or JavaScript to JavaScript, in two steps: without types, and then converted. */
import type { ts as TS } from "ts-morph";
import { codeFrame, locationOf } from "../code-frame.js";
import { loadCompiler, ts } from "../compiler.js";
import { descendantsOf } from "../syntax.js";
import { withCopies } from "./functions.js";
import { ModuleText, type Origin, type Output } from "./module-text.js";

export type { Output };

export interface Job extends Origin {
  /** Its extension gives the language. */
  readonly path: string;
  /** The path of the tsconfig.json that says what its decorators and fields mean. */
  readonly config?: string;
  /** What converted code imports the runtime from. Without it, only the types are removed. */
  readonly runtime?: string;
  /** Whether imports of `./x.ts` become `./x.js`. */
  readonly renamesImports?: boolean;
}

function settingsIn(config: string | undefined): TS.CompilerOptions {
  if (config === undefined) return {};
  const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic() {} };
  const options = ts.getParsedCommandLineOfConfigFile(config, {}, host)?.options ?? {};
  const { experimentalDecorators, emitDecoratorMetadata, verbatimModuleSyntax, target } = options;
  const isOld = target !== undefined && target < ts.ScriptTarget.ES2022;
  const { useDefineForClassFields = !isOld } = options;
  return {
    experimentalDecorators,
    emitDecoratorMetadata,
    verbatimModuleSyntax,
    useDefineForClassFields,
  };
}

/**
 * TypeScript can take `case (a): {` for an arrow function with a result type. This gives the text
 * with spaces for the first such parentheses, which keeps every position.
 */
function withoutMisreadCase(text: string): string | undefined {
  const file = ts.createSourceFile("module.mts", text, ts.ScriptTarget.Latest, true);
  const label = descendantsOf(file)
    .filter(ts.isCaseClause)
    .map(({ expression }) => expression)
    .filter(ts.isArrowFunction)
    .find((arrow) => arrow.type !== undefined && text[arrow.getStart()] === "(");
  if (label === undefined) return undefined;
  const [open, close] = [label.getStart(), text.lastIndexOf(")", label.type!.pos)];
  return `${text.slice(0, open)} ${text.slice(open + 1, close)} ${text.slice(close + 1)}`;
}

function withoutTypes(job: Job, text = job.source): Output {
  const { source, path, name, config, renamesImports } = job;
  const { outputText, sourceMapText, diagnostics } = ts.transpileModule(text, {
    fileName: /\.m?js$/.test(path) ? "module.mjs" : "module.mts",
    reportDiagnostics: true,
    compilerOptions: {
      ...settingsIn(config),
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.ESNext,
      newLine: ts.NewLineKind.LineFeed,
      rewriteRelativeImportExtensions: renamesImports,
      sourceMap: true,
    },
  });
  const problem = diagnostics?.find(({ file }) => file !== undefined);
  if (problem) {
    const mended = withoutMisreadCase(text);
    if (mended !== undefined) return withoutTypes(job, mended);
    const { line, character } = problem.file!.getLineAndCharacterOfPosition(problem.start!);
    const site = {
      file: name,
      line: line + 1,
      column: character + 1,
      text: source.split("\n")[line] ?? "",
    };
    const message = ts.flattenDiagnosticMessageText(problem.messageText, " ");
    throw new SyntaxError(`${locationOf(site)}: ${message}\n\n${codeFrame(site)}`);
  }
  const map = {
    ...JSON.parse(sourceMapText!),
    file: undefined,
    sources: [name],
    sourcesContent: [source],
  };
  return { code: outputText.replace(/\/\/# sourceMappingURL=\S*$/, ""), map: JSON.stringify(map) };
}

export function compile(job: Job): Output {
  loadCompiler();
  const stripped = withoutTypes(job);
  if (job.runtime === undefined) return stripped;
  const text = new ModuleText(job, stripped);
  const converted = withCopies(text.file, text);
  return text.isChanged ? text.finish(converted, job.runtime) : stripped;
}
