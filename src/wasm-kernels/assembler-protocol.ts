/** How the assembler's worker answers a caller that is blocked, and so cannot take messages. */
export interface AssemblyRequest {
  /** Text to assemble, or a module to turn into text. */
  readonly source: string | Uint8Array;
  /** Two int32 words, the status and the length, and then the result or the error's text. */
  readonly reply: SharedArrayBuffer;
}

export interface AssemblerData {
  /** See `BUSY`. */
  readonly state: Int32Array;
  readonly endsWhenIdle: boolean;
}

export const STATUS = 0;
export const LENGTH = 1;
export const HEADER_BYTES = 8;

export const PENDING = 0;
export const ASSEMBLED = 1;
export const FAILED = 2;

/** The worker's state. It ends itself only from `IDLE`, so no request is lost. */
export const BUSY = 0;
export const IDLE = 1;
export const ENDED = 2;
