/** The user's files, with their types. */
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import type { ts as TS } from "ts-morph";
import { loadCompiler, ts } from "../compiler.js";
import { unwrapped } from "../syntax.js";

/** The types of this very package serve a file that has none installed beside it. */
const LIBRARY_TYPES = fileURLToPath(new URL("../index.d.ts", import.meta.url));

export interface Finding {
  readonly node: TS.Node;
  readonly message: string;
}

export class Program {
  readonly program: TS.Program;
  readonly checker: TS.TypeChecker;

  constructor(paths: readonly string[]) {
    const { Project } = loadCompiler();
    const tsConfigFilePath = ts.findConfigFile(dirname(paths[0]), ts.sys.fileExists);
    const project = new Project({ tsConfigFilePath, skipAddingFilesFromTsConfig: true });
    project.compilerOptions.set({
      target: ts.ScriptTarget.ES2022,
      lib: ["lib.esnext.d.ts"],
      module: ts.ModuleKind.ESNext,
      moduleResolution: ts.ModuleResolutionKind.Bundler,
      paths: { tracefn: [LIBRARY_TYPES], ...project.getCompilerOptions().paths },
      types: [],
      allowJs: true,
      // What may be missing is rightly tested by `if`.
      strictNullChecks: true,
      noUncheckedIndexedAccess: true,
    });
    for (const path of paths) project.addSourceFileAtPath(path);
    this.program = project.getProgram().compilerObject;
    this.checker = this.program.getTypeChecker();
  }

  /** The types that `node` may have, one by one. */
  typesOf(node: TS.Node): readonly TS.Type[] {
    return this.partsOf(this.checker.getTypeAtLocation(node));
  }

  partsOf(given: TS.Type): readonly TS.Type[] {
    const type = this.checker.getBaseConstraintOfType(given) ?? given;
    return type.isUnion() ? type.types : [type];
  }

  /** What a name or a property stands for, through imports. */
  symbolOf(node: TS.Node): TS.Symbol | undefined {
    const { checker } = this;
    const symbol = ts.isShorthandPropertyAssignment(node.parent)
      ? checker.getShorthandAssignmentValueSymbol(node.parent)
      : checker.getSymbolAtLocation(unwrapped(node as TS.Expression));
    return symbol && symbol.flags & ts.SymbolFlags.Alias
      ? checker.getAliasedSymbol(symbol)
      : symbol;
  }

  declarationOf(node: TS.Node): TS.Declaration | undefined {
    return this.symbolOf(node)?.valueDeclaration;
  }
}

export function isTensor(type: TS.Type): boolean {
  return ["dataSync", "logSumExp"].every((name) => type.getProperty(name) !== undefined);
}

export function isUsers(node: TS.Node): boolean {
  const { isDeclarationFile, fileName } = node.getSourceFile();
  return !isDeclarationFile && !fileName.includes("/node_modules/");
}
