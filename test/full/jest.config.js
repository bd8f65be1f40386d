/** The tests that are slow, or that install outside programs: `npm run test:slow`. */
import base from "../../jest.config.js";
import { lavapipeVariables } from "../../scripts/toolchains.js";

// A test has only a copy of the environment, which the Vulkan loader does not see.
Object.assign(process.env, lavapipeVariables());

export default {
  ...base,
  rootDir: "../..",
  roots: ["<rootDir>/test/full"],
  testPathIgnorePatterns: [],
  testTimeout: 10 * 60_000,
};
