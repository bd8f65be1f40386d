/** Paths that may be URIs. A path without a scheme is a local one. */
import local, { posix } from "node:path";
import { SCHEME } from "./file-system.js";

const ROOT = new RegExp(`^(${SCHEME})://[^/]*`, "i");
/** In these, names are percent-encoded, and a query may follow the path. */
const URL_SCHEMES = new Set(["file", "http", "https"]);

interface Uri {
  readonly isUrl: boolean;
  /** The scheme and the host. */
  readonly root: string;
  readonly path: string;
  readonly query: string;
}

function parse(uri: string): Uri | undefined {
  const match = ROOT.exec(uri);
  if (match === null) return undefined;
  const isUrl = URL_SCHEMES.has(match[1].toLowerCase());
  const rest = uri.slice(match[0].length);
  const path = isUrl ? rest.split(/[?#]/, 1)[0] : rest;
  return { isUrl, root: match[0], path, query: rest.slice(path.length) };
}

export function schemeOf(path: string): string {
  return ROOT.exec(path)?.[1].toLowerCase() ?? "file";
}

/** `names` are relative, with "/" between their parts. A URL keeps its query. */
export function join(folder: string, ...names: string[]): string {
  const uri = parse(folder);
  if (uri === undefined) return local.join(folder, ...names);
  const parts = names.flatMap((name) => name.split("/")).filter(Boolean);
  const encoded = uri.isUrl ? parts.map(encodeName) : parts;
  const root = uri.root.endsWith("/") && !uri.isUrl && uri.path === "" ? "" : "/";
  return uri.root + posix.join(root, uri.path, encoded.join("/")) + uri.query;
}

/** Through UTF-8, since a lone surrogate has no percent-encoding. */
function encodeName(name: string): string {
  return encodeURIComponent(Buffer.from(name).toString());
}

export function dirname(path: string): string {
  const uri = parse(path);
  if (uri === undefined) return local.dirname(path);
  // In memory://a, the "host" is a name like any other.
  if (!uri.isUrl && /^\/*$/.test(uri.path)) return `${uri.root.split("//")[0]}//`;
  return uri.root + posix.dirname(uri.path || "/") + uri.query;
}

export function basename(path: string): string {
  const uri = parse(path);
  if (uri === undefined) return local.basename(path);
  if (!uri.isUrl) return posix.basename(path.slice(path.indexOf("//")));
  try {
    return decodeURIComponent(posix.basename(uri.path));
  } catch {
    return posix.basename(uri.path);
  }
}

/** The path of the same name with `suffix` at its end. */
export function withSuffix(path: string, suffix: string): string {
  return join(dirname(path), basename(path) + suffix);
}

/** Whether a relative path stays inside the folder that it starts from, on every system. */
export function staysInside(name: string): boolean {
  const isRooted = /^([\\/]|[a-z][a-z0-9+.-]*:([\\/]|$)|[a-z]:)/i.test(name);
  return name !== "" && !isRooted && !name.includes("\0") && !name.split(/[\\/]/).includes("..");
}
