import "../support/checked.js";
import { shareEverything, testCheckedCases } from "../support/checked-cases.js";
import { testCheckedLayers } from "../support/checked-layers.js";

shareEverything();
await testCheckedCases(1);
testCheckedLayers(30);
