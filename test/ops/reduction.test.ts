import { cases } from "../cases/reduction.js";
import { testCases } from "../support/case.js";

testCases(cases);
