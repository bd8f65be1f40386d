/**
 * What converted code assigns to. A read of a place that outlives the trace becomes a guard, and a
 * write under a tensor's condition goes into that region's journal, to be undone and merged.
 */
import { MutableTensor } from "../../abstract/context.js";
import { StandIn } from "../../abstract/stand-in.js";
import { dependOn, describeChange, type Guard, tick } from "../../tracing/guards.js";
import { checkStorable, refuseChange } from "./contents.js";
import { isOuter, state, within } from "./state.js";

/** What a variable holds before its declaration, and after its last use. It merges with anything. */
export const DEAD = Symbol("dead");

export abstract class Place {
  #writtenAt = 0;
  /** When the trace started that depends on this already. */
  #guardedFor = 0;
  /** The guard that `count++` went without, which is due if the count is ever used. */
  #owed: Guard | undefined;
  /** Set once `count++` has run under a tensor's condition, so that the count is not eager code's. */
  #refuseUse: (() => never) | undefined;

  constructor(
    readonly name: string,
    public bornAt: number,
  ) {}

  abstract peek(): unknown;
  abstract poke(value: unknown): void;

  read(): unknown {
    const value = this.peek();
    this.guard(value);
    return value;
  }

  /** For a read whose value only goes back into this place: a side effect, and no input. */
  readToUpdate(): unknown {
    const value = this.peek();
    if (!isOuter(this.bornAt)) return value;
    if (value instanceof Object) this.guard(value);
    else if (isOuter(this.#writtenAt)) this.#owed = this.#guardOf(value);
    return value;
  }

  /** The other half of `readToUpdate`. A count that the trace never uses may change anywhere. */
  writeUpdate(value: unknown): unknown {
    const { trace, site } = state;
    const isCount = typeof value === "number" && isOuter(this.bornAt) && this.#guardedFor === 0;
    if (!trace?.region || !isCount) return this.write(value);
    const { region } = trace;
    this.#refuseUse = () => within("site", site, () => refuseChange(this.name, region));
    this.poke(value);
    return value;
  }

  write(value: unknown): unknown {
    const region = state.trace?.region;
    if (isOuter(this.bornAt)) {
      // Variables are made while tracing, whether or not their branch is taken.
      const isFirstVariable = value instanceof MutableTensor && this.peek() == null;
      if (region && !isFirstVariable) refuseChange(this.name);
      checkStorable([value], this.name);
    } else if (region && this.bornAt < region.bornAt) {
      region.note(this);
    }
    this.poke(value);
    this.#writtenAt = tick();
    return value;
  }

  protected guard(value: unknown): void {
    const { trace } = state;
    if (trace) this.#refuseUse?.();
    if (!trace || !isOuter(this.bornAt)) return;
    if (this.#owed && !isOuter(this.#writtenAt)) dependOn([this.#owed]);
    if (this.#guardedFor !== trace.startedAt) dependOn([this.#guardOf(value)]);
    this.#guardedFor = trace.startedAt;
  }

  #guardOf(value: unknown): Guard {
    const writtenAt = Math.max(this.bornAt, this.#writtenAt);
    return {
      isLenient: value instanceof StandIn,
      holds: () => Object.is(this.peek(), value),
      explain: () => describeChange(this.name, value, this.peek()),
      writtenAt: () => writtenAt,
    };
  }
}

/** A variable of converted code that is assigned to. */
export class Cell extends Place {
  #value: unknown = DEAD;

  constructor(name: string) {
    super(name, tick());
  }

  declare(value?: unknown): this {
    this.bornAt = tick();
    this.#value = value;
    return this;
  }

  /** The variable of the next turn of a `for`, which closures of this turn do not see. */
  copy(): Cell {
    return new Cell(this.name).declare(this.#value);
  }

  peek(): unknown {
    return this.#value;
  }

  poke(value: unknown): void {
    this.#value = value;
  }

  override read(): unknown {
    if (this.#value !== DEAD) return super.read();
    throw new ReferenceError(`Cannot access '${this.name}' before initialization`);
  }
}

/** A variable of code that ran before the trace began. An import has no `poke` of its own. */
class OuterVariable extends Place {
  constructor(
    name: string,
    readonly peek: () => unknown,
    readonly poke: (value: unknown) => void,
  ) {
    super(name, 0);
  }
}

/** The one place of this trace for a key of `owner`. */
export function intern<P extends Place>(
  owner: object,
  key: unknown,
  make: () => P,
  isSame: (known: P) => boolean = () => true,
): P {
  const all = state.trace?.places;
  if (!all) return make();
  if (!all.has(owner)) all.set(owner, new Map());
  const places = all.get(owner)!;
  const known = places.get(key) as P | undefined;
  if (!known || !isSame(known)) places.set(key, make());
  return places.get(key) as P;
}

/** `declaration` names a variable of the source, of which each call of its function has its own. */
export function outerVariable(
  declaration: object,
  name: string,
  peek: () => unknown,
  poke?: (value: unknown) => void,
): Place {
  const isSame = (known: Place): boolean => {
    if (!poke) return true;
    const value = peek();
    poke(DEAD);
    const sawIt = known.peek() === DEAD;
    poke(value);
    return sawIt;
  };
  const readOnly = (): never => {
    throw new TypeError("Assignment to constant variable.");
  };
  return intern(declaration, name, () => new OuterVariable(name, peek, poke ?? readOnly), isSame);
}
