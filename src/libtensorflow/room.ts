/** Where a tensor's bytes lie in TensorFlow, and the books that let them go without disposal. */
import type { DType } from "../abstract/dtype.js";
import type { ConcreteType } from "../abstract/eager-tensor.js";
import { TraceFnError } from "../abstract/errors.js";
import { Payload } from "../abstract/storage.js";
import { type DeviceMemory, Residency } from "../kernel-ir/residency.js";
import { beforeReading, own } from "../metrics/built-in.js";
import type { Pointer } from "./c-api.js";
import { Hold } from "./hold.js";
import { returnFreePages } from "./library.js";
import { attrEntry, type Callable, callable, type Session } from "./session.js";

/** The `shared_name` of a variable that lives for as long as its handle does. */
const ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

type VariableOps = Readonly<Record<"create" | "assign" | "read", Callable>>;

const variableOps = new Map<DType, VariableOps>();

/** They leave the shape open, since TensorFlow would keep a kernel for each. */
function variableOpsFor(dtype: DType): VariableOps {
  if (!variableOps.has(dtype)) {
    const type = attrEntry("dtype", "type", dtype);
    const identity = [
      attrEntry("shape", "shape", null),
      attrEntry("shared_name", "string", ANONYMOUS),
    ];
    variableOps.set(dtype, {
      create: callable("VarHandleOp", [type, ...identity], 1),
      assign: callable("AssignVariableOp", [type], 0),
      read: callable("ReadVariableOp", [type], 1),
    });
  }
  return variableOps.get(dtype)!;
}

/** One device of one session. */
export interface Place {
  readonly session: Session;
  readonly fullName: string;
  /** Whether what this process uploads is there already. */
  readonly isHost: boolean;
}

/**
 * One value on one device: as a tensor, as the content of a variable, or as both, which share their
 * memory. Each form is made from the other when it is first needed.
 */
export class Room {
  place!: Place;
  type!: ConcreteType;
  #tensor: Pointer | undefined;
  #variable: Pointer | undefined;

  /** Takes over a handle on the value, or on a variable that holds it. */
  fill(place: Place, type: ConcreteType, tensor?: Pointer, variable?: Pointer): this {
    this.place = place;
    this.type = type;
    this.#tensor = tensor;
    this.#variable = variable;
    return this;
  }

  get tensor(): Pointer {
    return (this.#tensor ??= this.#run("read", [this.#variable!])[0]);
  }

  /** Nothing may write to it. */
  get variable(): Pointer {
    return (this.#variable ??= this.newVariable());
  }

  newVariable(): Pointer {
    const { tensor } = this;
    const [variable] = this.#run("create", []);
    try {
      this.#run("assign", [variable, tensor]);
      return variable;
    } catch (error) {
      this.place.session.release(variable);
      throw error;
    }
  }

  /** Hands over the variable, to be updated in place. The room is empty afterwards. */
  takeVariable(): Pointer {
    const { variable } = this;
    this.#variable = undefined;
    this.empty();
    return variable;
  }

  read(): Uint8Array {
    return this.place.session.download(this.tensor);
  }

  empty(): void {
    if (this.#tensor) this.place.session.release(this.#tensor);
    if (this.#variable) this.place.session.release(this.#variable);
    this.#tensor = this.#variable = undefined;
  }

  #run(op: keyof VariableOps, inputs: readonly Pointer[]): Pointer[] {
    return this.place.session.execute(
      variableOpsFor(this.type.dtype)[op],
      this.place.fullName,
      inputs,
    );
  }
}

const BUDGET = 2 ** 28;
let allocatedSinceTrim = 0;

function newRoom(bytes: number): Room {
  if ((allocatedSinceTrim += bytes) > BUDGET) {
    allocatedSinceTrim = 0;
    returnFreePages();
  }
  return new Room();
}

/** TensorFlow allocates for itself, so a room is empty until its device fills it. */
const memory: DeviceMemory<Room> = {
  name: "TensorFlow's memory",
  limit: Infinity,
  budget: BUDGET,
  spillBatch: 2 ** 20,
  allocate: newRoom,
  free: (room) => room.empty(),
  write: () => {},
  view: ({ room }) => room.read(),
  copyOut: (batch) => batch.map(({ room }) => readUnlessLost(room)),
};

/** A tensor whose worker died must not fail the op that makes room, but whoever reads it later. */
function readUnlessLost(room: Room): Uint8Array {
  try {
    return room.read();
  } catch (error) {
    if (!(error instanceof TraceFnError)) throw error;
    const get = (): never => {
      throw error;
    };
    return new Proxy(new Uint8Array(), { get });
  }
}

export const residency = new Residency(memory, "tensorflow");
beforeReading(() => (own.deviceMemory.of("tensorflow").value = residency.bytes));

/** A resource or a variant that an op of TensorFlow's own made, and that only its ops can read. */
export class Opaque extends Payload {
  readonly #hold: Hold;

  constructor(
    readonly session: Session,
    readonly handle: Pointer,
  ) {
    super();
    this.#hold = new Hold(session.release.bind(session, handle));
  }

  protected free(): void {
    this.#hold.release();
  }

  override toString(): string {
    return "(held by TensorFlow)";
  }
}
