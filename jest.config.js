import { availableParallelism } from "node:os";

export default {
  roots: ["<rootDir>/test"],
  testMatch: ["**/*.test.ts"],
  // These run under Deno, and under `npm run test:full`.
  testPathIgnorePatterns: ["/test/deno/", "/test/full/", "/test/long/"],
  extensionsToTreatAsEsm: [".ts"],
  testEnvironment: "<rootDir>/test/support/environment.js",
  setupFiles: ["<rootDir>/test/support/verify-passes.ts"],
  moduleNameMapper: {
    "^\\./assembler\\.js$": "<rootDir>/test/support/assembler.js",
    "^(\\.{1,2}/.*)\\.js$": "$1",
  },
  transform: {
    "\\.ts$": [
      "@swc/jest",
      {
        jsc: {
          target: "es2022",
          parser: { syntax: "typescript", decorators: true },
          transform: { decoratorVersion: "2022-03" },
        },
      },
    ],
  },
  // The default leaves one core idle, which on two cores is half of them.
  maxWorkers: Math.min(4, availableParallelism()),
  testTimeout: 60_000,
};
