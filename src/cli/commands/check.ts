import { resolve } from "node:path";
import { oneLine } from "../../abstract/text.js";
import { modulesAt } from "../../autograph/build.js";
import { check } from "../../autograph/check/index.js";
import { codeFrame, locationOf } from "../../autograph/code-frame.js";
import { Failure, UsageError } from "../failure.js";
import { print } from "../terminal.js";

export default function checkFiles(inputs: readonly string[]): void {
  const paths = inputs.flatMap((input) => modulesAt(resolve(input)));
  const odd = paths.find((path) => !/\.[cm]?[jt]sx?$/.test(path));
  if (odd !== undefined) throw new UsageError(`${odd} is not a TypeScript or JavaScript file.`);
  if (paths.length === 0) throw new UsageError(`there is no module in ${inputs.join(" or ")}.`);
  const problems = check(paths);
  for (const problem of problems) {
    print(`${oneLine(`${locationOf(problem)}: ${problem.message}`)}\n${codeFrame(problem)}\n`);
  }
  const { length } = problems;
  if (length > 0) throw new Failure(`found ${length} problem${length === 1 ? "" : "s"}.`);
}
