/** A GraphDef, with the constants and variables that all of its signatures share. */
import { byteWidth, isDense } from "../../abstract/dtype.js";
import { EagerTensor } from "../../abstract/eager-tensor.js";
import { invalid, TraceFnError } from "../../abstract/errors.js";
import { isKnown, sizeOf } from "../../abstract/shape.js";
import { Storage } from "../../abstract/storage.js";
import { formatType } from "../../abstract/tensor-type.js";
import type { Variable } from "../../ops/state/variable.js";
import { AttrReader } from "../../proto/attr-proto.js";
import { quote, within } from "../../proto/names.js";
import { byName } from "../../proto/read-function.js";
import type { GraphDef, NodeDef, TensorProto } from "../../proto/schema.js";
import { readTensor, repeatedBytes } from "../../proto/tensor-proto.js";
import { readDType, readShape } from "../../proto/type-proto.js";
import { FunctionBody, type Library } from "./body.js";
import { MAX_REPEATED_BYTES } from "./limits.js";

export const VARIABLE_OPS: ReadonlySet<string> = new Set(["VarHandleOp", "VariableV2", "Variable"]);

/** The `shared_name` with which TensorFlow asks for a variable that is not shared. */
const ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

/** Nodes with one such name are one variable. */
export function variableNameOf(node: NodeDef): string {
  const shared = new AttrReader(node.attr).one("shared_name", "string");
  return shared && shared !== ANONYMOUS ? shared : node.name;
}

/** From this size on, the tag and the length before a tensor's content take four bytes. */
const MIN_ADOPTED_BYTES = 2 ** 14;
const HEADER_BYTES = 4;

export class ModelGraph {
  readonly nodes: ReadonlyMap<string, NodeDef>;
  readonly library: Library;
  /** The version of the GraphDef format, or 0 where the file does not say. */
  readonly producer: number;
  /** By `variableNameOf`. A reader fills it in. */
  readonly variables = new Map<string, Variable>();
  readonly #constants = new Map<NodeDef, EagerTensor>();
  readonly #functions = new Map<string, FunctionBody>();
  #repeatedBytes = 0;

  /** With `ownsBytes`, large constants stay in the buffer that `def` was decoded from. */
  constructor(
    def: GraphDef,
    private readonly ownsBytes: boolean,
  ) {
    const functions = def.library?.function ?? [];
    if (functions.some(({ signature }) => !signature)) throw invalid("a function has no name.");
    this.nodes = byName(def.node, ({ name }) => name, "nodes");
    this.library = byName(functions, ({ signature }) => signature.name, "functions");
    this.producer = def.versions?.producer ?? 0;
  }

  functionNamed(name: string): FunctionBody {
    if (!this.#functions.has(name)) {
      const def = this.library.get(name);
      if (def === undefined) throw invalid(`the function ${quote(name)} is not in the library.`);
      const place = (): string => `the function ${quote(name)}`;
      this.#functions.set(
        name,
        within(place, () => new FunctionBody(def, this.library)),
      );
    }
    return this.#functions.get(name)!;
  }

  variableOf(node: NodeDef): Variable {
    const variable = this.variables.get(variableNameOf(node));
    if (variable) return variable;
    throw new TraceFnError(
      "FAILED_PRECONDITION",
      `the file has no value for the variable ${quote(node.name)}. Freeze the graph, or export ` +
        "it as a SavedModel with its variables.",
    );
  }

  /** Gives a `Const` node a value that is stored elsewhere. */
  setConstant(node: NodeDef, value: EagerTensor): void {
    // No tape can watch it, so a trace may hold it as a constant.
    value.isLiteral = true;
    this.#constants.set(node, value);
  }

  constantOf(node: NodeDef): EagerTensor {
    if (!this.#constants.has(node)) this.setConstant(node, this.#readConstant(node));
    return this.#constants.get(node)!;
  }

  #readConstant(node: NodeDef): EagerTensor {
    const proto = tensorProtoOf(node);
    const type = { dtype: readDType(proto.dtype), shape: readShape(proto.tensor_shape) };
    const { dtype, shape } = type;
    if (!isKnown(shape)) return readTensor(proto);
    const content = proto.tensor_content;
    if (content.length === 0) {
      this.#repeatedBytes += repeatedBytes(proto);
      if (this.#repeatedBytes <= MAX_REPEATED_BYTES) return readTensor(proto);
      throw invalid(
        `a constant claims to be ${formatType(type)}, but the file lacks its values. Constants ` +
          `that repeat a value may take ${MAX_REPEATED_BYTES / 2 ** 30} GiB in all.`,
      );
    }
    if (!this.ownsBytes || !isDense(dtype) || dtype === "bool") return readTensor(proto);
    const width = byteWidth(dtype);
    const isAdoptable =
      content.length === sizeOf(shape) * width &&
      content.length >= MIN_ADOPTED_BYTES &&
      content.byteOffset % width <= HEADER_BYTES;
    if (!isAdoptable) return readTensor(proto);
    return new EagerTensor({ dtype, shape }, Storage.of(alignedInPlace(content, width)));
  }
}

export function tensorProtoOf({ attr }: NodeDef): TensorProto {
  const proto = attr.find(({ key }) => key === "value")?.value?.tensor;
  if (proto) return proto;
  throw invalid('the attribute "value" holds no tensor.');
}

/** Moves the bytes back over their own header, which has been read, to spare a copy. */
function alignedInPlace({ buffer, byteOffset, length }: Uint8Array, width: number): Uint8Array {
  const excess = byteOffset % width;
  const bytes = new Uint8Array(buffer, byteOffset - excess, length + excess);
  return (excess > 0 ? bytes.copyWithin(0, excess) : bytes).subarray(0, length);
}
