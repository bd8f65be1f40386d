import type { GraphParts } from "../../tracing/graph.js";
import type { Opening } from "./opening.js";

/** What the module was compiled with. `start` sets it, before the device first runs. */
export interface Code {
  /** Every kernel and routine. */
  bytes: Uint8Array<ArrayBuffer>;
  module: WebAssembly.Module;
  /** The source of a function that makes the calling thread a worker of the pool. */
  worker: string;
  entry: GraphParts;
  openings: readonly Opening[];
  /** Until the first call ends, nothing is done that pays only over many. */
  isFirstCall: boolean;
}

export const code = {} as Code;
