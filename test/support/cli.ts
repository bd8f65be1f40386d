import { jest } from "@jest/globals";
import { runCommandLine } from "../../src/cli/command-line.js";

/** Runs `tracefn ARGS…` in this process. */
export async function tracefn(...args: string[]) {
  const output = { stdout: "", stderr: "" };
  const spies = (["stdout", "stderr"] as const).map((name) =>
    jest.spyOn(process[name], "write").mockImplementation((text) => {
      output[name] += text;
      return true;
    }),
  );
  try {
    return { status: await runCommandLine(args), ...output };
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}
