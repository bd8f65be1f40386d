/** The case table, with the kernels assembled as the portable build assembles them. */
import { assemble } from "../../src/portable/assembler.js";
import { testCheckedCases } from "../support/checked-cases.js";

process.env.TRACEFN_CACHE_DIR = "off";
globalThis.sharedAssemble = assemble;
await testCheckedCases(1);
