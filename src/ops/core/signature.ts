/** An op's inputs and outputs as TensorFlow declares them. */
import type { Attrs } from "../../abstract/attrs.js";
import { type DType, isDType } from "../../abstract/dtype.js";
import { invalid } from "../../abstract/errors.js";
import type { TensorType } from "../../abstract/tensor-type.js";

export interface Argument {
  readonly name: string;
  /** A dtype, or the attribute that holds the dtype (or for a mixed list, the dtypes). */
  readonly type: string;
  /** The attribute that holds the length of a list of one dtype. */
  readonly count: string | undefined;
  readonly isMixedList: boolean;
}

/** The attributes that follow from the tensors themselves: `T`, `N`, `Tin`. */
export type Bindings = Record<string, DType | number | DType[]>;

/** Each declaration reads `"T"`, `"int32"`, `"N * T"` or `"list(Tin)"`. */
export function parseArguments(declarations: Readonly<Record<string, string>>): Argument[] {
  return Object.entries(declarations).map(([name, declaration]) => {
    const [, mixed, count, type] = /^(?:list\((\w+)\)|(?:(\w+) \* )?(\w+))$/.exec(declaration)!;
    return { name, type: mixed ?? type, count, isMixedList: mixed !== undefined };
  });
}

export function isList({ count, isMixedList }: Argument): boolean {
  return isMixedList || count !== undefined;
}

/** The argument that each of `total` tensors belongs to. Several lists are equally long. */
export function spread(args: readonly Argument[], total: number): readonly Argument[] {
  const lists = args.filter(isList).length;
  const spare = total - (args.length - lists);
  if (lists === 0 ? spare !== 0 : spare < 0 || spare % lists !== 0) {
    const names = args.map((arg) => (isList(arg) ? `${arg.name}...` : arg.name)).join(", ");
    throw invalid(`expected the tensors (${names}), but got ${total}.`);
  }
  if (lists === 0) return args;
  return args.flatMap((arg) => new Array<Argument>(isList(arg) ? spare / lists : 1).fill(arg));
}

/** Works out the type attributes from `types`, and refuses tensors that contradict each other. */
export function bind(args: readonly Argument[], types: readonly TensorType[]): Bindings {
  const bindings: Bindings = {};
  const owners = spread(args, types.length);
  for (const arg of args) {
    if (arg.isMixedList) bindings[arg.type] = [];
    if (arg.count === undefined) continue;
    bindings[arg.count] = owners.filter((owner) => owner === arg).length;
  }
  owners.forEach(({ name, type, isMixedList }, i) => {
    const { dtype } = types[i];
    if (isMixedList) {
      (bindings[type] as DType[]).push(dtype);
    } else if (isDType(type)) {
      if (dtype !== type) throw invalid(`${name} must be ${type}, but is ${dtype}. Use cast().`);
    } else if ((bindings[type] ??= dtype) !== dtype) {
      const first = owners.find((owner) => owner.type === type)!.name;
      throw invalid(
        `${first} is ${bindings[type]} but ${name} is ${dtype}. ` +
          "Dtypes are never promoted: cast() one of them.",
      );
    }
  });
  return bindings;
}

/** The dtype of each of `total` outputs, where the signature decides it. */
export function outputDTypes(
  args: readonly Argument[],
  total: number,
  known: Bindings | Attrs,
): (DType | undefined)[] {
  const owners = spread(args, total);
  return owners.map((arg, i) => {
    const type = isDType(arg.type) ? arg.type : known[arg.type];
    const dtype: unknown = Array.isArray(type) ? type[i - owners.indexOf(arg)] : type;
    return isDType(dtype) ? dtype : undefined;
  });
}
