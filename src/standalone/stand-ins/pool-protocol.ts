import { awaitChange as original } from "../../wasm-kernels/pool-protocol.js";
import { isPage } from "../runtime/platform.js";

export * from "../../wasm-kernels/pool-protocol.js";

/** A page's own thread may not sleep. Its caller asks again, and so spins through the last chunks. */
export const awaitChange: typeof original = (...args) => !isPage && original(...args);
