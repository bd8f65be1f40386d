/** A file of the package, by its path from the root. `src/` and `dist/` lie equally deep in it. */
export function packageFile(path: string): URL {
  return new URL(`../../${path}`, import.meta.url);
}
