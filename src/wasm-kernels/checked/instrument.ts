/** Rewrites a module so that each of its loads and stores is first looked up in the `Warden`'s table. */
import { assemble, disassemble } from "../assembler.js";
import { STACK_BYTES } from "../code.js";
import { savedOrMade } from "../kernel-cache.js";
import { COUNT, FAULT, RANGE_BYTES, RANGES, SINK } from "./warden.js";

/** In Binaryen's flat text: the type, the verb, the bits, their form, the offset and the lane. */
const ACCESS =
  /\b(v128|[if]\d\d)\.(load|store)(\d*)(x\d)?\w*(?: offset=(\d+))?(?: align=\d+)?( \d+)?$/gm;
const STACK_POINTER = /\(import "env" "__stack_pointer" \(global (\S+)/;

/** A function that stands in for one instruction, and has its type. */
function standIn(name: string, match: readonly (string | undefined)[]): string {
  const [whole, type, verb, bits, lanes = "x1", offset = 0, lane] = match;
  const bytes = (Number(bits || type!.slice(1)) / 8) * Number(lanes.slice(1));
  const isStore = verb === "store";
  const takesValue = isStore || lane !== undefined;
  const address = `(call $allowed (local.get 0) (i64.const ${offset}) (i64.const ${bytes})
    (i32.const ${Number(isStore)}))`;
  return `(func ${name} (param i32 ${takesValue ? type : ""}) (result ${isStore ? "" : type})
    (${whole!.replace(/ offset=\d+/, "")} ${address} ${takesValue ? "(local.get 1)" : ""}))`;
}

/**
 * Gives the address to use. A stray access goes to the sink rather than trap, since a trap would
 * leave the thread's stack pointer where it was.
 */
function lookUp(table: number): string {
  const at = (offset: number): string => `(i32.const ${table + offset})`;
  const isWithin = (start: string, end: string): string =>
    `(i32.and (i64.ge_u (local.get $start) ${start}) (i64.le_u (local.get $end) ${end}))`;
  const field = (offset: number): string => `(i64.load offset=${offset} (local.get $range))`;
  const stackTop = "(global.get $stackTop)";
  const pass = "(then (return (i32.wrap_i64 (local.get $start))))";
  return `(func $allowed (param $base i32) (param $offset i64) (param $bytes i64) (param $writes i32)
    (result i32) (local $start i64) (local $end i64) (local $range i32)
    (local.set $start (i64.add (i64.extend_i32_u (local.get $base)) (local.get $offset)))
    (local.set $end (i64.add (local.get $start) (local.get $bytes)))
    (if ${isWithin(`(i64.sub ${stackTop} (i64.const ${STACK_BYTES}))`, stackTop)} ${pass})
    (local.set $range
      (i32.add ${at(RANGES)} (i32.mul (i32.load ${at(COUNT)}) (i32.const ${RANGE_BYTES}))))
    (block $stray (loop $next
      (br_if $stray (i32.eq (local.get $range) ${at(RANGES)}))
      (local.set $range (i32.sub (local.get $range) (i32.const ${RANGE_BYTES})))
      (br_if $next (i32.eqz ${isWithin(field(0), field(8))}))
      (if (i32.ge_u (i32.wrap_i64 ${field(16)}) (local.get $writes)) ${pass})))
    (if (i64.eqz (i64.atomic.rmw.cmpxchg ${at(FAULT)} (i64.const 0) (local.get $bytes))) (then
      (i64.store ${at(FAULT + 8)} (local.get $start))
      (i32.store ${at(FAULT + 16)} (local.get $writes))))
    ${at(SINK)})`;
}

function rewrite(module: Uint8Array, table: number): string {
  const standIns = new Map<string, { name: string; text: string }>();
  const code = disassemble(module).replace(ACCESS, (...match: string[]) => {
    const name = `$access${standIns.size}`;
    if (!standIns.has(match[0])) standIns.set(match[0], { name, text: standIn(name, match) });
    return `call ${standIns.get(match[0])!.name}`;
  });
  const stackPointer = STACK_POINTER.exec(code)?.[1];
  const additions = [
    "(global $stackTop (mut i64) (i64.const 0))",
    stackPointer &&
      `(func $noteStack (global.set $stackTop (i64.extend_i32_u (global.get ${stackPointer}))))
      (start $noteStack)`,
    lookUp(table),
    ...Array.from(standIns.values(), ({ text }) => text),
  ];
  return `${code.slice(0, code.lastIndexOf(")"))}\n${additions.join("\n")})`;
}

/** `table` is the warden's address. A thread may also use its own stack. */
export function instrumented(module: Uint8Array, table: number): Uint8Array<ArrayBuffer> {
  // All that the result depends on, so that a module which is saved needs no Binaryen.
  const recipe = [ACCESS, standIn, rewrite, lookUp(table), module].join();
  return savedOrMade(recipe, () => assemble(rewrite(module, table)));
}
