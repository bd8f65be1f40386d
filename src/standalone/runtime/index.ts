/** What the generated code of a module may refer to. `scripts/build-standalone.js` starts here. */
import "../../index.js";

export { TraceFnError } from "../../abstract/errors.js";
export { allOps } from "../../ops/core/op.js";
export { randomState } from "../../ops/random/state.js";
export { setSeed } from "../../ops/random/stateful.js";
export { configure, start } from "./start.js";
