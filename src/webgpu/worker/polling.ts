/**
 * Dawn polls for finished work through `setImmediate`, which takes a whole core for as long as the
 * GPU is busy. In this thread, a wait that has grown long polls once a millisecond instead. It does so
 * sooner for a software adapter, which needs that core.
 */
const EAGER_MS = { hardware: 20, software: 1 };

let eagerUntil = 0;

export function noteOrder(isSoftware: boolean): void {
  eagerUntil = performance.now() + EAGER_MS[isSoftware ? "software" : "hardware"];
}

export function slowLongWaits(): void {
  const soon = setImmediate;
  const poll = (callback: () => void): unknown =>
    performance.now() < eagerUntil ? soon(callback) : setTimeout(callback, 1);
  Object.assign(globalThis, { setImmediate: poll });
}
