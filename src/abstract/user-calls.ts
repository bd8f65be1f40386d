/** What the tools that name the user's lines need to know of the code that runs. */

let linesWanted = 0;

/** Starts or ends one demand that a tape note the line of each op, which is slow. */
export function wantEveryLine(isWanted: boolean): void {
  linesWanted += isWanted ? 1 : -1;
}

export function isEveryLineWanted(): boolean {
  return linesWanted > 0;
}
