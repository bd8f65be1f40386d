/** The source positions of nodes, to and from TensorFlow's `GraphDebugInfo`. */
import { invalid } from "../abstract/errors.js";
import type { SourcePosition } from "../abstract/source-position.js";
import { inert } from "./names.js";
import type { Draft, Entry, FrameProto, FunctionDef, Int64 } from "./schema.js";
import { decode, encode, toBigInt } from "./wire.js";

const MAX_PATH_LENGTH = 4096;
const POSITION = /^(.*?):(\d+)(?::(\d+))?$/s;
/** TensorFlow's stacks may end in its own code, or in Keras's. */
const LIBRARY_FILE = /[\\/](site|dist)-packages[\\/]/;

/** Gives each distinct item the next number. */
function numberOf<T>(numbers: Map<T, number>, item: T): number {
  if (!numbers.has(item)) numbers.set(item, numbers.size);
  return numbers.get(item)!;
}

/** Each position is a stack of one frame, and the two share their id. */
export function writeDebugInfo(functions: readonly Draft<FunctionDef>[]): Uint8Array {
  const ids = new Map<SourcePosition, number>();
  const name_to_trace_id = functions.flatMap(({ signature, node_def = [] }) =>
    node_def.flatMap(({ name, position }) =>
      position && POSITION.test(position)
        ? { key: `${name}@${signature?.name}`, value: numberOf(ids, position) + 1 }
        : [],
    ),
  );
  const files = new Map<string, number>();
  const frames_by_id = Array.from(ids.keys(), (position, i) => {
    const [, file, line, col = 0] = POSITION.exec(position)!;
    const frame = { file_index: numberOf(files, file), line: Number(line), col: Number(col) };
    return { key: i + 1, value: frame };
  });
  const traces_by_id = frames_by_id.map(({ key }) => ({ key, value: { frame_id: [key] } }));
  return encode("DebugInfo", {
    files: [...files.keys()],
    frames_by_id,
    name_to_trace_id,
    traces_by_id,
  });
}

function byId<Value>(entries: readonly Entry<Value, Int64>[]): (id: Int64) => Value | undefined {
  const values = new Map(entries.map(({ key, value }) => [toBigInt(key), value]));
  return (id) => values.get(toBigInt(id));
}

/** Sets the `position` of each node that the `GraphDebugInfo` in `bytes` has a stack for. */
export function attachPositions(functions: readonly FunctionDef[], bytes: Uint8Array): void {
  const info = decode("DebugInfo", bytes);
  if (info === undefined) {
    throw invalid("the debug information is no GraphDebugInfo: it is cut short or damaged.");
  }
  const [frameOf, traceOf] = [byId(info.frames_by_id), byId(info.traces_by_id)];
  const traces = new Map([
    // The older form, whose stacks hold their frames.
    ...info.traces.map(({ key, value }) => [key, value] as const),
    ...info.name_to_trace_id.map(({ key, value }) => [key, traceOf(value)] as const),
  ]);
  const files = info.files.map((file) => inert(file.slice(0, MAX_PATH_LENGTH)));
  const isWhole = (frame: FrameProto | null | undefined): frame is FrameProto =>
    !!frame && frame.line > 0 && !!files[frame.file_index];

  for (const { signature, node_def } of functions) {
    for (const node of node_def) {
      const trace = traces.get(`${node.name}@${signature.name}`);
      if (!trace) continue;
      const stack = [...trace.file_line_cols, ...trace.frame_id.map(frameOf)].filter(isWhole);
      const frame = stack.findLast((x) => !LIBRARY_FILE.test(files[x.file_index])) ?? stack.at(-1);
      if (frame === undefined) continue;
      const { file_index, line, col } = frame;
      node.position = `${files[file_index]}:${line}${col > 0 ? `:${col}` : ""}`;
    }
  }
}
