export default {
  roots: ["<rootDir>/test"],
  testMatch: ["**/*.test.ts"],
  // These run under Deno, and under `npm run test:full`.
  testPathIgnorePatterns: ["/test/deno/", "/test/full/"],
  extensionsToTreatAsEsm: [".ts"],
  moduleNameMapper: { "^(\\.{1,2}/.*)\\.js$": "$1" },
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
  testTimeout: 60_000,
};
