/** Copies of a function's variables, one for each device but the first, which has the originals. */
import { CPU, onDevice } from "../../abstract/device-scope.js";
import { Cell, EagerTensor } from "../../abstract/eager-tensor.js";
import type { Storage } from "../../abstract/storage.js";
import { RANDOM_STATE_NAME } from "../../ops/random/state.js";

interface Mirror {
  readonly copies: EagerTensor[];
  /** The original's value when the copies last agreed with it. */
  agreed: Storage;
}

export class Replicas {
  readonly #mirrors = new Map<Cell, Mirror>();

  /** Drops the copies of what was assigned since `agree`. */
  refresh(): void {
    for (const [cell, { agreed }] of this.#mirrors) {
      if (cell.value.storage !== agreed) this.#mirrors.delete(cell);
    }
  }

  /** Notes that every replica has taken the same step. */
  agree(): void {
    for (const [cell, mirror] of this.#mirrors) mirror.agreed = cell.value.storage;
  }

  clear(): void {
    this.#mirrors.clear();
  }

  /** What stands for `input` on a replica. */
  inputOn(replica: number, input: EagerTensor): EagerTensor {
    const cell = input.payload;
    if (replica === 0 || !(cell instanceof Cell)) return input;
    if (!this.#mirrors.has(cell))
      this.#mirrors.set(cell, { copies: [], agreed: cell.value.storage });
    const { copies } = this.#mirrors.get(cell)!;
    return (copies[replica] ??= new EagerTensor(input.type, copyOf(cell, replica)));
  }
}

/** The random state gets a key of its own, so that replicas draw different numbers. */
function copyOf({ value, name, trainable }: Cell, replica: number): Cell {
  const own =
    name === RANDOM_STATE_NAME ? onDevice(CPU, () => value.add([0, 0, replica])) : value.alias();
  return new Cell(own as EagerTensor, name, trainable);
}
