#!/usr/bin/env node
/** The `tracefn` command. */
import process from "node:process";
import { runCommandLine } from "./command-line.js";

// A reader such as `head` may leave before all is written, which is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

process.exitCode = await runCommandLine(process.argv.slice(2));
