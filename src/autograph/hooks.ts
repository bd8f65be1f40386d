/** Node's module hooks. Newer Nodes call them synchronously, and older ones on a thread. */
import { readFileSync } from "node:fs";
import type {
  LoadFnOutput,
  LoadHookContext,
  ResolveFnOutput,
  ResolveHookContext,
} from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { compileCached, withInlineMap } from "./cache.js";
import { hasFunctions, isTypeScript, isUsersModule, Selection, sourceAt } from "./selection.js";

type Eventually<T> = T | Promise<T>;

function andThen<T>(value: Eventually<T>, next: (value: T) => T): Eventually<T> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** By its URL, so that a helper in a package that does not depend on tracefn finds it too. */
const RUNTIME = new URL("runtime.js", import.meta.url).href;

const selection = new Selection();

function usersPath(url: string | undefined): string | undefined {
  const path = url?.startsWith("file:") ? fileURLToPath(url) : undefined;
  return path !== undefined && isUsersModule(path) ? path : undefined;
}

/** In the user's modules, `./x.js` may mean `./x.ts`. */
function respelled(specifier: string, parentURL: string): string {
  if (!/^\.\.?(\/|$)/.test(specifier)) return specifier;
  const url = new URL(specifier, parentURL);
  const path = sourceAt(fileURLToPath(url), fileURLToPath(parentURL));
  return path === undefined ? specifier : pathToFileURL(path).href + url.search + url.hash;
}

export function resolve(
  specifier: string,
  context: ResolveHookContext,
  next: (specifier: string, context: ResolveHookContext) => Eventually<ResolveFnOutput>,
): Eventually<ResolveFnOutput> {
  const importer = usersPath(context.parentURL);
  if (importer === undefined || isRequire(context)) return next(specifier, context);
  return andThen(next(respelled(specifier, context.parentURL!), context), (resolved) => {
    const imported = usersPath(resolved.url);
    if (imported !== undefined) selection.link(importer, imported);
    return resolved;
  });
}

function isRequire({ conditions }: { conditions: Iterable<string> }): boolean {
  return [...(conditions ?? [])].includes("require");
}

export function load(
  url: string,
  context: LoadHookContext,
  next: (url: string, context: LoadHookContext) => Eventually<LoadFnOutput>,
): Eventually<LoadFnOutput> {
  const path = usersPath(url);
  if (path === undefined) return next(url, context);
  const compiled = (source: string): LoadFnOutput | undefined => {
    const runtime = hasFunctions(source) && selection.needs(path) ? RUNTIME : undefined;
    if (runtime === undefined && !isTypeScript(path)) return undefined;
    const output = compileCached({ source, path, name: path, runtime });
    return { format: "module", source: withInlineMap(output), shortCircuit: true };
  };
  if (isTypeScript(path)) return compiled(readFileSync(path, "utf8"))!;
  return andThen(next(url, context), (loaded) => {
    if (loaded.format !== "module") return loaded;
    const { source } = loaded;
    return (
      compiled(typeof source === "string" ? source : new TextDecoder().decode(source)) ?? loaded
    );
  });
}
