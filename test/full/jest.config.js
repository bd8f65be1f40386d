/** The tests that are slow, or that install outside programs: `npm run test:slow`. */
import base from "../../jest.config.js";

export default {
  ...base,
  rootDir: "../..",
  roots: ["<rootDir>/test/full"],
  testPathIgnorePatterns: [],
  testTimeout: 10 * 60_000,
};
