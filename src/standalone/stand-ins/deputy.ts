/** A module's calls are synchronous, so nothing is ever handed to another thread. */
export const handOver = undefined;
