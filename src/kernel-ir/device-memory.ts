/** What the residency policy asks of a device. */

/** The first `byteLength` bytes of a room. */
export interface Contents<Room> {
  readonly room: Room;
  readonly byteLength: number;
}

/** A device's memory, which it hands out as `Room`s. */
export interface DeviceMemory<Room> {
  /** As a message calls it. */
  readonly name: string;
  /** The most bytes that it can hold. */
  readonly limit: number;
  /** The room for buffers that are not known to be in use. Most of them are garbage. */
  readonly budget: number;
  /** How much more than it must a spill takes, so that a dear round trip serves many buffers. */
  readonly spillBatch: number;
  /** Null when the memory is full. */
  allocate(bytes: number): Room | null;
  free(room: Room): void;
  write(room: Room, bytes: Uint8Array): void;
  /** The bytes, valid until the device next runs or allocates. */
  view(contents: Contents<Room>): Uint8Array;
  /** Copies that JavaScript owns, each with a buffer of its own. */
  copyOut(batch: readonly Contents<Room>[]): Uint8Array[];
}
