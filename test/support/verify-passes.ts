/** Every test runs under `configure({ verifyPasses: true })`, without loading the library for it. */
import { verifyBuiltIns } from "../../src/lowering/switches.js";

verifyBuiltIns(true);
