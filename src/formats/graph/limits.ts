/** Bounds on what a model may ask for, far above real ones. docs/models.md lists them. */

/** How deep calls, branches and loops nest. */
export const MAX_NESTING = 100;

/** The nodes of one signature, with each call replaced by the function that it calls. */
export const MAX_NODES = 2 ** 20;

/** The outputs of a switch. Each is a branch to trace, and a file need spell none of them out. */
export const MAX_SIDES = 2 ** 10;

/** The bytes, in all, of constants that a file gives by a shape and a value to repeat. */
export const MAX_REPEATED_BYTES = 2 ** 30;
