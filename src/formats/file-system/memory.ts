/** Files that last as long as the process: `memory://folder/file`. */
import { endOfRange, systemError } from "./errors.js";
import type { FileStatus, FileSystem } from "./file-system.js";

class MemoryFile {
  size = 0;
  /** Apart, so that appending never copies what is there. */
  readonly chunks: Uint8Array[] = [];

  append(bytes: Uint8Array): this {
    this.chunks.push(new Uint8Array(bytes));
    this.size += bytes.length;
    return this;
  }

  slice(start: number, end: number): Uint8Array {
    const bytes = new Uint8Array(end - start);
    let at = 0;
    for (const chunk of this.chunks) {
      const [from, to] = [Math.max(start, at), Math.min(end, at + chunk.length)];
      if (from < to) bytes.set(chunk.subarray(from - at, to - at), from - start);
      at += chunk.length;
    }
    return bytes;
  }
}

class Folder extends Map<string, Folder | MemoryFile> {}

function partsOf(path: string): string[] {
  const parts: string[] = [];
  for (const part of path.replace(/^[^/]*:\/\//, "").split("/")) {
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return parts;
}

export class MemoryFileSystem implements FileSystem {
  readonly #root = new Folder();

  #find(parts: readonly string[]): Folder | MemoryFile | undefined {
    let found: Folder | MemoryFile | undefined = this.#root;
    for (const part of parts) found = found instanceof Folder ? found.get(part) : undefined;
    return found;
  }

  #folder(path: string, parts = partsOf(path)): Folder {
    const found = this.#find(parts);
    if (found instanceof Folder) return found;
    throw systemError(found ? "ENOTDIR" : "ENOENT", path);
  }

  #file(path: string): MemoryFile {
    const found = this.#find(partsOf(path));
    if (found instanceof MemoryFile) return found;
    throw systemError(found ? "EISDIR" : "ENOENT", path);
  }

  #put(path: string, entry: Folder | MemoryFile): void {
    const parts = partsOf(path);
    if (this.#find(parts) instanceof Folder) throw systemError("EISDIR", path);
    this.#folder(path, parts.slice(0, -1)).set(parts.at(-1)!, entry);
  }

  #delete(path: string): void {
    const parts = partsOf(path);
    const parent = this.#find(parts.slice(0, -1));
    if (parts.length === 0) this.#root.clear();
    else if (parent instanceof Folder) parent.delete(parts.at(-1)!);
  }

  async stat(path: string): Promise<FileStatus | undefined> {
    const found = this.#find(partsOf(path));
    return found && { isDirectory: found instanceof Folder, size: found.size };
  }

  async read(path: string, offset = 0, length = Infinity): Promise<Uint8Array> {
    const file = this.#file(path);
    return file.slice(offset, endOfRange(path, offset, length, file.size));
  }

  async list(path: string): Promise<string[]> {
    return [...this.#folder(path).keys()];
  }

  async write(path: string, bytes: Uint8Array): Promise<void> {
    this.#put(path, new MemoryFile().append(bytes));
  }

  async append(path: string, bytes: Uint8Array): Promise<void> {
    if (this.#find(partsOf(path))) this.#file(path).append(bytes);
    else this.#put(path, new MemoryFile().append(bytes));
  }

  async rename(from: string, to: string): Promise<void> {
    const [source, target] = [from, to].map((path) => `${partsOf(path).join("/")}/`);
    const found = this.#find(partsOf(from)) ?? this.#file(from);
    if (source === target) return;
    const isTaken = found instanceof Folder && this.#find(partsOf(to));
    if (isTaken || target.startsWith(source)) throw systemError("EEXIST", to);
    this.#put(to, found);
    this.#delete(from);
  }

  async link(from: string, to: string): Promise<void> {
    if (this.#find(partsOf(to))) throw systemError("EEXIST", to);
    this.#put(to, this.#file(from));
  }

  async remove(path: string): Promise<void> {
    this.#delete(path);
  }

  async makeDirectory(path: string): Promise<void> {
    let folder = this.#root;
    for (const part of partsOf(path)) {
      const next = folder.get(part) ?? new Folder();
      if (next instanceof MemoryFile) throw systemError("EEXIST", path);
      folder.set(part, next);
      folder = next;
    }
  }
}
