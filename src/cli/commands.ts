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
  program.helpCommand("help [command]", "display help for a command");
}
