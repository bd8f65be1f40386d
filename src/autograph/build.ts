/** Converts ahead of time, for Deno and for bundlers. */
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { compileCached, withInlineMap } from "./cache.js";
import {
  hasFunctions,
  isEsModule,
  isTypeScript,
  isUsersModule,
  relativeImports,
  Selection,
} from "./selection.js";

export interface BuiltFile {
  readonly from: string;
  readonly to: string;
  readonly contents: string | Uint8Array;
  readonly isConverted: boolean;
}

function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

/** The file itself, or the user's modules in a folder. */
export function modulesAt(path: string, skipped?: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true }).flatMap((entry) => {
    const inner = join(path, entry.name);
    if (entry.name.startsWith(".") || entry.name === "node_modules" || inner === skipped) return [];
    return entry.isDirectory() ? modulesAt(inner, skipped) : isUsersModule(inner) ? [inner] : [];
  });
}

function commonFolder(folders: readonly string[]): string {
  let common = folders[0];
  while (dirname(common) !== common && !folders.every((one) => isWithin(common, one)))
    common = dirname(common);
  return common;
}

/** What the inputs and all that they import by relative paths become, in the layout that they have. */
export function planBuild(inputs: readonly string[], outDir: string): BuiltFile[] {
  const [paths, out] = [inputs.map((input) => resolve(input)), resolve(outDir)];
  const files = new Set(paths.flatMap((path) => modulesAt(path, out)));
  const selection = new Selection();
  for (const file of files) {
    if (!selection.add(file)) continue;
    for (const imported of relativeImports(file, readFileSync(file, "utf8"))) files.add(imported);
  }
  const folders = paths.filter((path) => !files.has(path));
  const root = commonFolder([...folders, ...[...files].map((file) => dirname(file))]);
  return [...files].map((from) => {
    const bytes = readFileSync(from);
    const copy = join(out, relative(root, from));
    const source = isUsersModule(from) ? bytes.toString() : "";
    const isConverted = hasFunctions(source) && isEsModule(from, source) && selection.needs(from);
    const hasTypes =
      isUsersModule(from) &&
      (isTypeScript(from) || relativeImports(from, source).some(isTypeScript));
    if (!isConverted && !hasTypes) return { from, to: copy, contents: bytes, isConverted };

    const to = copy.replace(/\.(m?)ts$/, ".$1js");
    const runtime = isConverted ? "tracefn/runtime" : undefined;
    const { code, map } = compileCached({
      source,
      path: from,
      name: relative("", from),
      runtime,
      renamesImports: true,
    });
    const sources = [relative(dirname(to), from).replaceAll(sep, "/")];
    const contents = withInlineMap({ code, map: JSON.stringify({ ...JSON.parse(map), sources }) });
    return { from, to, contents, isConverted };
  });
}

export function writeBuild(files: readonly BuiltFile[]): void {
  for (const { to, contents } of files) {
    mkdirSync(dirname(to), { recursive: true });
    writeFileSync(to, contents);
  }
}
