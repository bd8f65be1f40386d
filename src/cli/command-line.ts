/** Runs one command line, and turns whatever happens into a message and an exit code. */
import { createRequire } from "node:module";
import process from "node:process";
import { Command, CommanderError } from "commander";
import { printable } from "../abstract/text.js";
import { declareCommands } from "./commands.js";
import { EXIT, Failure } from "./failure.js";
import { printError } from "./terminal.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

function createProgram(): Command {
  const program = new Command("tracefn")
    .description("Work with TensorFlow models, and with source that tracefn traces.")
    .version(version)
    .exitOverride()
    .showHelpAfterError("Add --help to see the usage.")
    .configureOutput({ outputError: (text, write) => write(printable(text)) });
  declareCommands(program);
  return program;
}

/** Whether the message says it all. The class is not imported, since `--help` needs no library. */
function isExpected(error: unknown): error is Error {
  if (typeof error !== "object" || error === null) return false;
  const { name, code, syscall } = error as NodeJS.ErrnoException;
  if (name === "TraceFnError") return code !== "INTERNAL";
  return error instanceof Failure || syscall !== undefined;
}

/** Where no code of the user's led to an error, the nearest caller is the argument parser. */
function messageOf({ message }: Error): string {
  return message.replace(/\n {2}\(from .*[\\/]commander[\\/].*\)$/, "");
}

function report(error: unknown): number {
  // Commander has printed the help, the version or its complaint.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;
  const isBrief = isExpected(error) && !process.env.TRACEFN_STACK;
  printError(`error: ${isBrief ? messageOf(error) : ((error as Error)?.stack ?? String(error))}`);
  return error instanceof Failure ? error.exitCode : EXIT.failure;
}

/** Gives the exit code. */
export async function runCommandLine(args: readonly string[]): Promise<number> {
  try {
    await createProgram().parseAsync(args, { from: "user" });
    return EXIT.success;
  } catch (error) {
    return report(error);
  }
}
