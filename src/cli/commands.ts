/**
 * The arguments and help of every command. What a command does is in a file of `commands/` that
 * loads only when it runs, so that `--help` is quick and no command pays for another's libraries.
 * Such a file imports `../../index.js` if it uses any part of the library.
 */
import { type Command, Option } from "commander";
import {
  addCsvOptions,
  addModelOptions,
  collect,
  count,
  deviceOption,
  FORMATS,
  inputOption,
  MODEL,
} from "./options.js";

/** An action that loads its file first. The file's default export gets the arguments and options. */
export function lazily<Args extends unknown[]>(
  file: () => Promise<{ default: (...args: Args) => Promise<void> | void }>,
): (...args: Args) => Promise<void> {
  return async (...args) => (await file()).default(...args);
}

function declareModelCommands(program: Command): void {
  const inspect = program
    .command("inspect")
    .description("show a model's signatures, variables and ops")
    .argument("<model>", `${MODEL}; or a checkpoint or a file of arrays`)
    .option("--json", "print JSON")
    .option("--html [file]", "write a page with a picture of the graph and its fused groups")
    .option("--shape <name=sizes>", "an input's shape in the picture; repeatable", collect)
    .action(lazily(() => import("./commands/inspect.js")));

  const run = program
    .command("run")
    .description("run a model on inputs from files")
    .argument("<model>", MODEL)
    .addOption(inputOption())
    .option(
      "-o, --output <folder>",
      "write a .npy file an output there, or one .npz or .safetensors file",
    )
    .option("--json", "print the outputs as JSON")
    .addOption(deviceOption())
    .action(lazily(() => import("./commands/run.js")));

  const bench = program
    .command("bench")
    .description("time a model, on made-up inputs unless files give them")
    .argument("<model>", MODEL)
    .addOption(inputOption())
    .option("--shape <name=sizes>", "an input's shape, such as x=8,224,224,3; repeatable", collect)
    .option("--batch <size>", "the first size of an input that leaves it open", count, 1)
    .option("--runs <count>", "how many calls to time (default: those of two seconds)", count)
    .option("--threads <count>", "how many threads the CPU uses", count)
    .option("--json", "print JSON")
    .addOption(deviceOption())
    .action(lazily(() => import("./commands/bench.js")));

  const convert = program
    .command("convert")
    .description("write a model, or its variables, or arrays, in another format")
    .argument("<input>", `${MODEL}; or a checkpoint or a file of arrays`)
    .argument(
      "<output>",
      "a folder for a SavedModel, or a .pb, .ckpt, .npy, .npz or .safetensors file",
    )
    .addOption(
      new Option("--to <format>", "what to write (default: by the output's name)").choices(FORMATS),
    )
    .option("-f, --force", "replace the output if it exists")
    .action(lazily(() => import("./commands/convert.js")));

  [run, bench, convert].forEach(addCsvOptions);
  [inspect, run, bench, convert].forEach(addModelOptions);
}

export function declareCommands(program: Command): void {
  declareModelCommands(program);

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
  const compile = program
    .command("compile")
    .description("turn a function into a module that runs without tracefn")
    .argument("<model>", "what exportFunction() gave, or any model that load() reads")
    .option("-o, --out <folder>", "where to write the module's files", ".")
    .option("--name <name>", "the files' name (default: the model's)")
    .option("--shapes <json...>", "argument shapes that must be fast, such as [[8,3],[3]]")
    .option("--relaxed-simd", "fuse multiply-add, which Node 20 and Safari cannot run")
    .option("--no-debug-info", "leave out the source positions, and so the file paths")
    .action(lazily(() => import("./commands/compile.js")));
  addModelOptions(compile);
  program
    .command("doctor")
    .description("say which devices work, and what the others need")
    .option("--json", "print JSON")
    .action(lazily(() => import("./commands/doctor.js")));
  program
    .command("worker")
    .description("serve as one task of a TensorFlow cluster")
    .option("--cluster <json>", "the addresses of each job, or their file (default: TF_CONFIG's)")
    .option("--job <name>", "this task's job (default: TF_CONFIG's, or the first)")
    .option("--task <index>", "its number in the job (default: TF_CONFIG's)")
    .option("--threads <count>", "how many threads share an op (default: one a core)", Number)
    .option("--trusted-network", "accept that anyone who reaches the port can run code as you")
    .action(lazily(() => import("./commands/worker.js")));

  program.helpCommand("help [command]", "display help for a command");
}
