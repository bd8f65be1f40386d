import process from "node:process";
import { api } from "../../abstract/public.js";
import { attr } from "../core/attr.js";
import { callMany } from "../core/call.js";
import { defineOp } from "../core/op.js";
import { withRank } from "../core/shape-rules.js";
import { messageOf } from "./message.js";

defineOp({
  name: "PrintV2",
  inputs: { input: "string" },
  outputs: {},
  attrs: { output_stream: attr.string("stderr"), end: attr.string("\n") },
  effect: "writes",
  infer([input]) {
    withRank(input, 0, "input");
    return [];
  },
  // TensorFlow's logs and files count as stderr: no imported function may write to a file.
  run([input], { output_stream, end }) {
    const isStdout = output_stream === "stdout";
    if (end === "\n") console[isStdout ? "log" : "error"](input.formatValues());
    else process[isStdout ? "stdout" : "stderr"].write(input.formatValues() + end);
    return [];
  },
});

/**
 * Logs a line of text and tensors, which may nest in arrays and plain objects. Unlike
 * `console.log`, under a trace it runs on every call, in program order, and shows the values.
 */
export const print = api("print", "...parts", (...parts: unknown[]): void => {
  callMany("PrintV2", [messageOf(parts)], { output_stream: "stdout" });
});
