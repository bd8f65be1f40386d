import { testLargeGraphs } from "../support/large-graphs.js";

testLargeGraphs(100_000);
