/**
 * The arguments and help of every command. What a command does is in a file of `commands/` that
 * loads only when it runs, so that `--help` is quick and no command pays for another's libraries.
 * Such a file imports `../../index.js` if it uses any part of the library.
 */
import type { Command } from "commander";

/** An action that loads its file first. The file's default export gets the arguments and options. */
export function lazily<Args extends unknown[]>(
  file: () => Promise<{ default: (...args: Args) => Promise<void> | void }>,
): (...args: Args) => Promise<void> {
  return async (...args) => (await file()).default(...args);
}

export function declareCommands(program: Command): void {
  program
    .command("build")
    .description("convert source ahead of time, for Deno and bundlers")
    .argument("[paths...]", "modules and folders; what they import comes too (default: src, or .)")
    .option("-o, --out-dir <folder>", "where the JavaScript goes", "build")
    .action(lazily(() => import("./commands/build.js")));
  program
    .command("check")
    .description("find the mistakes in traced code that its types show")
    .argument("<paths...>", "modules and folders")
    .action(lazily(() => import("./commands/check.js")));
  program
    .command("compile")
    .description("turn a function into a module that runs without tracefn")
    .argument("<model>", "what exportFunction() gave, or any model that load() reads")
    .option("-o, --out <folder>", "where to write the module's files", ".")
    .option("--name <name>", "the files' name (default: the model's)")
    .option("--function <name>", "the function or the signature (default: the main one)")
    .option("--inputs <tensors...>", "the tensors to feed, as for load()")
    .option("--outputs <tensors...>", "the tensors to compute, as for load()")
    .option("--tags <tags...>", "which graph of a SavedModel")
    .option("--shapes <json...>", "argument shapes that must be fast, such as [[8,3],[3]]")
    .option("--relaxed-simd", "fuse multiply-add, which Node 20 and Safari cannot run")
    .option("--no-debug-info", "leave out the source positions, and so the file paths")
    .action(lazily(() => import("./commands/compile.js")));

  program.helpCommand("help [command]", "display help for a command");
}
