/** Binds the resource arguments of an imported function to variables. */
import { describeValue, invalid } from "../abstract/errors.js";
import { isPlainObject } from "../abstract/nest.js";
import { formatType, type TensorType, typesAgree } from "../abstract/tensor-type.js";
import { RANDOM_STATE_NAME, randomState } from "../ops/random/state.js";
import { Variable } from "../ops/state/variable.js";
import { listOf, quote, quoteAll } from "./names.js";

const MAX_MISSING_NAMED = 50;

/** Variables in the order of the resource arguments, or by their names. */
export type Resources = readonly Variable[] | Readonly<Record<string, Variable>>;

export interface ResourceArgument {
  readonly name: string;
  /** The type of the variable's value, where the file records it. */
  readonly held: TensorType | undefined;
}

function describeArgument({ name, held }: ResourceArgument): string {
  return quote(name) + (held ? ` (${formatType(held)})` : "");
}

function isRandomState({ name, held }: ResourceArgument): boolean {
  return name === RANDOM_STATE_NAME && (!held || typesAgree(held, randomState().type));
}

function toMap(resources: Resources, names: readonly string[]): Map<string, unknown> {
  const takes = names.length === 0 ? "no resource arguments" : `the resources ${quoteAll(names)}`;
  if (Array.isArray(resources)) {
    if (resources.length > names.length) {
      throw invalid(`the function takes ${takes}, but was given ${resources.length}.`);
    }
    return new Map(Array.from(resources, (variable, i) => [names[i], variable]));
  }
  if (!isPlainObject(resources)) {
    throw invalid(`resources must be an array or an object, but is ${describeValue(resources)}.`);
  }
  const strangers = Object.keys(resources).filter((key) => !names.includes(key));
  if (strangers.length === 0) return new Map(Object.entries(resources));
  throw invalid(`the function takes ${takes}, but was given ${quoteAll(strangers)}.`);
}

/** The variable for each of `args`. The random state is this process's own, unless one is given. */
export function bindResources(args: readonly ResourceArgument[], resources: Resources): Variable[] {
  const given = toMap(
    resources,
    args.map(({ name }) => name),
  );
  if (args.some(isRandomState) && !given.get(RANDOM_STATE_NAME)) {
    given.set(RANDOM_STATE_NAME, randomState());
  }
  const missing = args.filter(({ name }) => given.get(name) === undefined);
  if (missing.length > 0) {
    const list = listOf(missing, describeArgument, MAX_MISSING_NAMED);
    throw invalid(
      `the function takes variables that were not given: ${list}. ` +
        "Pass them as { resources }, in an array in that order or in an object by name.",
    );
  }
  return args.map((arg) => {
    const variable = given.get(arg.name);
    const isVariable = variable instanceof Variable;
    if (isVariable && typesAgree(arg.held ?? variable.type, variable.type)) return variable;
    throw invalid(
      `the resource ${describeArgument(arg)} needs a Variable of that type, ` +
        `but was given ${isVariable ? `a ${variable}` : describeValue(variable)}.`,
    );
  });
}
