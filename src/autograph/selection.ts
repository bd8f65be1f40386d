/** Which of a program's files need converting, judged by their text without parsing it. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const TRACES = /(?<!console\.)\btrace\s*[(<:]|(@|(?<!console)\.)trace\b|\btrace\s+as\b/;
const USES_TENSORS = /["']tracefn["']|\.item\s*[(<]/;
/** Every function has one of these. So has an `if`, which costs a parse and no more. */
const FUNCTION = /=>|\)\s*(\/[/*]|[{:])|\bclass\b/;
const IMPORT = /\b(?:from|import)\s*\(?\s*["'](\.\.?(?:\/[^"'\n]*)?)["']/g;
const LIBRARY_FOLDER = fileURLToPath(new URL("..", import.meta.url));

export function isTypeScript(path: string): boolean {
  return /\.m?ts$/.test(path);
}

/** Whether `path` is a module that the user wrote. */
export function isUsersModule(path: string): boolean {
  const isInstalled = /[\\/]node_modules[\\/]/.test(path) || path.startsWith(LIBRARY_FOLDER);
  return /(?<!\.d)\.m?[jt]s$/.test(path) && !isInstalled;
}

export function hasFunctions(source: string): boolean {
  return FUNCTION.test(source);
}

/** CommonJS cannot import the runtime. */
export function isEsModule(path: string, source: string): boolean {
  return !path.endsWith(".js") || /(^|[;}])\s*(import|export)\b(?!\s*[(:=])/m.test(source);
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The file that an import of `path` means, as TypeScript finds it. */
export function sourceAt(path: string, importer: string): string | undefined {
  const endings = [".ts", ".js", "/index.ts", "/index.js"];
  const typed = path.replace(/\.(m?)js$/, ".$1ts");
  const spelled = isTypeScript(importer) ? [typed, path] : [path, typed];
  return [...spelled, ...endings.map((ending) => path + ending)].find(isFile);
}

export function relativeImports(path: string, source: string): string[] {
  return [...source.matchAll(IMPORT)].flatMap(
    ([, name]) => sourceAt(resolve(dirname(path), name), path) ?? [],
  );
}

interface Module {
  readonly traces: boolean;
  readonly usesTensors: boolean;
  readonly imports: Set<Module>;
  readonly importers: Set<Module>;
}

function reachable(from: readonly Module[], by: "imports" | "importers"): Set<Module> {
  const found = new Set(from);
  for (const module of found) for (const next of module[by]) found.add(next);
  return found;
}

/** The user's modules that are known so far, with all that they import by relative paths. */
export class Selection {
  readonly #modules = new Map<string, Module>();
  #needed: Set<Module> | undefined;

  link(importer: string, imported: string): void {
    const [from, to] = [this.add(importer), this.add(imported)];
    if (!from || !to || from.imports.has(to)) return;
    from.imports.add(to);
    to.importers.add(from);
    this.#needed = undefined;
  }

  add(given: string): Module | undefined {
    if (!isUsersModule(given) || !isFile(given)) return undefined;
    const path = realpathSync(given);
    if (!this.#modules.has(path)) {
      const source = readFileSync(path, "utf8");
      const [traces, usesTensors] = [TRACES.test(source), USES_TENSORS.test(source)];
      this.#modules.set(path, { traces, usesTensors, imports: new Set(), importers: new Set() });
      this.#needed = undefined;
      for (const imported of relativeImports(path, source)) this.link(path, imported);
    }
    return this.#modules.get(path);
  }

  /**
   * In a program that traces, code that uses tensors may run under a trace, and so may its helpers.
   * So may the callbacks of whoever imports a module that traces.
   */
  needs(path: string): boolean {
    const module = this.add(path);
    if (this.#needed === undefined) {
      const all = [...this.#modules.values()];
      const tracing = all.filter(({ traces }) => traces);
      const users = all.filter(
        ({ traces, usesTensors }) => traces || (usesTensors && tracing.length > 0),
      );
      this.#needed = new Set([...reachable(users, "imports"), ...reachable(tracing, "importers")]);
    }
    return module !== undefined && this.#needed.has(module);
  }
}
