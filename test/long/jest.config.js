/** The sweeps that are too long for CI: `npm run test:long`. */
import slow from "../full/jest.config.js";

export default { ...slow, roots: ["<rootDir>/test/long"] };
