import { testLargeGraphs } from "../support/large-graphs.js";

// On this stack, a frame for each node overflows. The largest kernel takes half of it.
testLargeGraphs(4000, ["--stack-size=320"]);
