/** Keeps the latest result for each file on disk, so that a warm start parses nothing. */
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import process from "node:process";
import { compile, type Job, type Output } from "./convert/index.js";

function hashOf(...parts: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

function folder(): string | undefined {
  const { TRACEFN_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  if (TRACEFN_CACHE_DIR === "off") return undefined;
  const home = XDG_CACHE_HOME || LOCALAPPDATA || join(homedir(), ".cache");
  return join(TRACEFN_CACHE_DIR || join(home, "tracefn"), "sources");
}

/** A cache that cannot be read or written only costs time. */
function ifPossible<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function configAbove(path: string): string | undefined {
  const config = join(dirname(path), "tsconfig.json");
  if (existsSync(config)) return config;
  return dirname(path) === path ? undefined : configAbove(dirname(path));
}

/** The text of a tsconfig.json, and of those that it extends by a relative path. */
function configTexts(path: string | undefined, seen = new Set<string>()): string[] {
  if (path === undefined || seen.has(path)) return [];
  const text = ifPossible(() => readFileSync(path, "utf8")) ?? "";
  const [extended = ""] = /"extends"\s*:\s*(\[[^\]]*|"[^"]*")/.exec(text) ?? [];
  const parents = [...extended.matchAll(/"(\.[^"]*?)(?:\.json)?"/g)].map(([, name]) =>
    resolve(dirname(path), `${name}.json`),
  );
  return [text, ...parents.flatMap((parent) => configTexts(parent, seen.add(path)))];
}

/** In the package, this file holds the whole converter. */
let converter: string | undefined;

export function compileCached(given: Omit<Job, "config">): Output {
  const job = { ...given, config: configAbove(given.path) };
  const directory = ifPossible(folder);
  if (directory === undefined) return compile(job);
  converter ??= hashOf(readFileSync(new URL(import.meta.url), "utf8"));
  const key = hashOf(converter, job, configTexts(job.config));
  const entry = join(directory, `${hashOf({ ...job, source: undefined })}.json`);
  const kept = ifPossible(
    () => JSON.parse(readFileSync(entry, "utf8")) as { output: Output; seal: string },
  );
  if (kept && kept.seal === hashOf(key, kept.output)) return kept.output;

  const output = compile(job);
  ifPossible(() => {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const draft = `${entry}.${process.pid}`;
    writeFileSync(draft, JSON.stringify({ output, seal: hashOf(key, output) }));
    renameSync(draft, entry);
  });
  return output;
}

export function withInlineMap({ code, map }: Output): string {
  const data = Buffer.from(map).toString("base64");
  return `${code}\n//# sourceMappingURL=data:application/json;base64,${data}\n`;
}
