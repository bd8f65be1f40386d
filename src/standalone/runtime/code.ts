/** What the module was compiled with. `start` sets it, before the device first runs. */
export interface Code {
  /** Every kernel and routine. */
  bytes: Uint8Array<ArrayBuffer>;
  module: WebAssembly.Module;
  /** The source of a function that makes the calling thread a worker of the pool. */
  worker: string;
}

export const code = {} as Code;
