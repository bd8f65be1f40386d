/** A module explains nothing. */
export function outlineOnCpu(): void {}
