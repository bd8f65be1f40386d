import { existsSync } from "node:fs";
import { oneLine } from "../../abstract/text.js";
import { type BuiltFile, planBuild, writeBuild } from "../../autograph/build.js";
import { Failure, UsageError } from "../failure.js";
import { print } from "../terminal.js";

function plan(inputs: readonly string[], outDir: string): BuiltFile[] {
  try {
    return planBuild(inputs, outDir);
  } catch (error) {
    throw error instanceof SyntaxError ? new Failure(error.message) : error;
  }
}

export default function build(given: readonly string[], { outDir }: { outDir: string }): void {
  const inputs = given.length > 0 ? given : [existsSync("src") ? "src" : "."];
  const files = plan(inputs, outDir);
  if (files.length === 0) throw new UsageError(`there is no module in ${inputs.join(" or ")}.`);
  const owners = new Map(files.map(({ from }) => [from, from]));
  for (const { from, to } of files) {
    const owner = owners.get(to);
    if (owner === to)
      throw new UsageError(
        `${to} is an input, and would be overwritten. Choose another --out-dir.`,
      );
    if (owner)
      throw new Failure(
        `${owner} and ${from} would both become ${to}. Remove one, or name the files to build.`,
      );
    owners.set(to, from);
  }
  writeBuild(files);
  const converted = files.filter(({ isConverted }) => isConverted).length;
  print(
    oneLine(
      `Wrote ${files.length} file${files.length === 1 ? "" : "s"} to ${outDir}, ${converted} converted.`,
    ),
  );
}
