/**
 * Dawn polls for finished work through `setImmediate`, which takes a whole core for as long as the
 * GPU is busy. In this thread, a wait that has grown long polls once a millisecond instead.
 */
const EAGER_MS = 20;

let lastOrder = 0;

export function noteOrder(): void {
  lastOrder = performance.now();
}

export function slowLongWaits(): void {
  const soon = setImmediate;
  const poll = (callback: () => void): unknown =>
    performance.now() - lastOrder < EAGER_MS ? soon(callback) : setTimeout(callback, 1);
  Object.assign(globalThis, { setImmediate: poll });
}
