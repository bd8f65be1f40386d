/** No profile sees into a module. */
export function stopwatchFor(): void {}

export function timed<T>(launcher: T): T {
  return launcher;
}
