// Installs all that the slow tests need, so that they can then run side by side.
import * as toolchains from "./toolchains.js";

toolchains.tensorflowEnvironment();
toolchains.emscriptenEnvironment();
toolchains.lavapipeVariables();
toolchains.chromiumPath();
toolchains.installFashionMnist();
toolchains.installIpCommand();
