/**
 * Finds the branches and loops that TensorFlow 1 spells out in `Switch`, `Merge`, `Enter`, `Exit`
 * and `NextIteration` nodes. Every tensor gets a place: the loops around it, and the side of each
 * predicate on which it is computed. A `Merge` or an `Exit` ends the region of one of those.
 */
import { invalid } from "../../abstract/errors.js";
import { AttrReader } from "../../proto/attr-proto.js";
import { inNode } from "../../proto/read-function.js";
import type { NodeDef } from "../../proto/schema.js";
import { type Body, CONTROL, flowOpOf, isBackEdge, type Port } from "./body.js";
import { MAX_NESTING, MAX_SIDES } from "./limits.js";

export class Conditional {
  readonly ends: NodeDef[] = [];
  constructor(
    readonly choice: Choice,
    /** Which input of each of the `ends` a side of the choice gives. */
    readonly inputOn = new Map<NodeDef, number[]>(),
  ) {}
}

export class Loop {
  readonly ends: NodeDef[] = [];
  /** A `Merge` for each carried value. */
  readonly heads: NodeDef[] = [];
  test: NodeDef | undefined;
}

/** What `Switch` nodes choose by: a bool, or the number of one of several sides. */
interface Choice {
  readonly selector: Port;
  readonly sides: number;
}

/** From the outermost region inwards. The number is the side of a choice. */
type Place = ReadonlyMap<Choice | Loop, number>;

const OUTERMOST: Place = new Map();

export function isSwitch(node: NodeDef): boolean {
  return flowOpOf(node) === "Switch" || node.op === "_SwitchN";
}

export function sidesOf(node: NodeDef): number {
  const sides = node.op === "_SwitchN" ? new AttrReader(node.attr).one("num_outs", "int") : 2;
  if (sides !== undefined && sides >= 1 && sides <= MAX_SIDES) return sides;
  throw invalid(`a switch cannot have ${sides} outputs.`);
}

export class Regions {
  readonly #places = new Map<NodeDef, Place>();
  readonly #choices = new Map<string, Choice>();
  readonly #loops = new Map<string, Loop>();
  readonly #conditionals = new Map<Choice, Map<string, Conditional>>();
  readonly #ended = new Map<NodeDef, Conditional | Loop>();
  readonly #frontiers = new Map<Conditional | Loop, NodeDef[]>();

  /** `nodes` are the body's `ancestorsOf` its targets. */
  constructor(
    private readonly body: Body,
    nodes: readonly NodeDef[],
  ) {
    for (const node of nodes)
      this.#places.set(
        node,
        inNode(node, () => this.#place(node)),
      );
  }

  /** The conditional or the loop whose results include this node's. */
  endedBy(node: NodeDef): Conditional | Loop | undefined {
    return this.#ended.get(node);
  }

  /** What must have run before `node`, or before the whole region that it ends. */
  dependenciesOf(node: NodeDef): readonly NodeDef[] {
    const region = this.#ended.get(node);
    if (region) {
      if (!this.#frontiers.has(region)) this.#frontiers.set(region, this.#frontierOf(region));
      return this.#frontiers.get(region)!;
    }
    const inputs = this.body.inputsOf(node).map((port) => port.node);
    // A loop's body need not compute its test again.
    return isSwitch(node) ? inputs.filter(({ op }) => op !== "LoopCond") : inputs;
  }

  /** The nodes outside a region that it reads. */
  #frontierOf(region: Conditional | Loop): NodeDef[] {
    const isLoop = region instanceof Loop;
    const key = isLoop ? region : region.choice;
    const inside = new Set(region.ends);
    const outside = new Set(isLoop ? [] : [region.choice.selector.node]);
    for (const member of inside) {
      for (const { node } of this.body.inputsOf(member)) {
        (this.#places.get(node)!.has(key) ? inside : outside).add(node);
      }
    }
    return [...outside];
  }

  #place(node: NodeDef): Place {
    const inputs = this.body.inputsOf(node);
    const place = inputs
      .filter((port) => !isBackEdge(port))
      .map((port) => this.#placeOfPort(port))
      .reduce(union, OUTERMOST);
    if (place.size > MAX_NESTING) throw invalid(`control flow nests over ${MAX_NESTING} deep.`);
    const op = flowOpOf(node);
    if (op === "LoopCond") innermostLoop(place).test = node;
    if (op === "Exit") return this.#end(node, innermostLoop(place), place);
    if (op !== "Merge") return place;
    if (!inputs.some(isBackEdge)) return this.#merge(node, place);
    innermostLoop(place).heads.push(node);
    return place;
  }

  #placeOfPort({ node, index }: Port): Place {
    const place = this.#places.get(node)!;
    if (flowOpOf(node) === "Enter") {
      const frame = new AttrReader(node.attr).one("frame_name", "string") ?? "";
      return new Map(place).set(
        obtain(this.#loops, frame, () => new Loop()),
        0,
      );
    }
    if (!isSwitch(node) || index === CONTROL) return place;
    const selector = this.#selectorOf(node);
    if (selector.node.op === "LoopCond") return place;
    const key = `${selector.node.name}:${selector.index}`;
    const choice = obtain(this.#choices, key, () => ({ selector, sides: sidesOf(node) }));
    return new Map(place).set(choice, index);
  }

  /** The switches of one conditional may each see its predicate through other `Identity` nodes. */
  #selectorOf(node: NodeDef): Port {
    let selector: Port | undefined = this.body.dataOf(node)[1];
    while (selector?.node.op === "Identity") [selector] = this.body.dataOf(selector.node);
    if (selector) return selector;
    throw invalid("a switch has no predicate.");
  }

  #merge(node: NodeDef, place: Place): Place {
    const places = this.body.dataOf(node).map((port) => this.#placeOfPort(port));
    const sidesIn = (key: Choice | Loop): (number | undefined)[] => places.map((p) => p.get(key));
    const disputed = [...place.keys()].filter(
      (key): key is Choice => !(key instanceof Loop) && new Set(sidesIn(key)).size > 1,
    );
    const choice = disputed.find((key) => !sidesIn(key).includes(undefined)) ?? disputed.at(-1);
    // An optimiser has taken the other side away.
    if (choice === undefined) return place;
    // Conditionals on one predicate may follow each other, and differ only in their names.
    const name = node.name.replace(/\/[^/]*$/, "");
    const siblings = obtain(this.#conditionals, choice, () => new Map<string, Conditional>());
    const conditional = obtain(siblings, name, () => new Conditional(choice));
    const sides = sidesIn(choice);
    const inputOn = (_: unknown, side: number): number =>
      Math.max(0, sides.indexOf(sides.includes(side) ? side : undefined));
    conditional.inputOn.set(node, Array.from({ length: choice.sides }, inputOn));
    return this.#end(node, conditional, place);
  }

  #end(node: NodeDef, region: Conditional | Loop, place: Place): Place {
    region.ends.push(node);
    this.#ended.set(node, region);
    const key = region instanceof Loop ? region : region.choice;
    return new Map([...place].filter(([other]) => other !== key));
  }
}

function union(a: Place, b: Place): Place {
  const [small, large] = a.size < b.size ? [a, b] : [b, a];
  return [...small.keys()].every((key) => large.has(key)) ? large : new Map([...large, ...small]);
}

function innermostLoop(place: Place): Loop {
  const loop = [...place.keys()].findLast((key) => key instanceof Loop);
  if (loop) return loop;
  throw invalid("it belongs in a loop, but no Enter node leads to it.");
}

function obtain<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make());
  return map.get(key)!;
}
