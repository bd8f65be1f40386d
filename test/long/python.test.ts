import { testAgreement, WITH_FUNCTIONS } from "../support/tensorflow-agreement.js";

testAgreement((group) => (WITH_FUNCTIONS.includes(group) ? [] : ["python"]));
