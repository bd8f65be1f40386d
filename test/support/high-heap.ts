/** Imported first, it moves all tensors of a test file to addresses that are negative as int32. */
import "../../src/index.js";
import { machine } from "../../src/wasm-kernels/device.js";

// A block that is never touched takes addresses, but no memory.
machine().heap.allocate(3 * 2 ** 30);
