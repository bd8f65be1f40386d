const STACK_DEPTH = 40;
const LIBRARY_URL = new URL("..", import.meta.url);
const LIBRARY_FOLDERS = [LIBRARY_URL.href, decodeURIComponent(LIBRARY_URL.pathname)];
const FRAME_LOCATION = /^\s*at (?:async )?(?:.*? \()?(.+:\d+:\d+)\)?$/;

/** The innermost call from the user's code. Capturing is cheap; the text is made when first read. */
export class SourcePosition {
  #frames: { stack?: string } | null = {};
  #text: string | undefined;

  constructor() {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = STACK_DEPTH;
    Error.captureStackTrace(this.#frames!, SourcePosition);
    Error.stackTraceLimit = limit;
  }

  /** `file:line:column`, or undefined when no frame is the user's. */
  get text(): string | undefined {
    if (this.#frames) {
      this.#text = String(this.#frames.stack)
        .split("\n")
        .map((frame) => FRAME_LOCATION.exec(frame)?.[1])
        .find((location) => location !== undefined && isUsers(location));
      this.#frames = null;
    }
    return this.#text;
  }

  toString(): string {
    return this.text ?? "an unknown line";
  }
}

function isUsers(location: string): boolean {
  const path = location.replaceAll("\\", "/").replace(/^(?=[A-Za-z]:\/)/, "/");
  return !/^(node|ext):/.test(path) && !LIBRARY_FOLDERS.some((folder) => path.startsWith(folder));
}

let pinned: SourcePosition | undefined;

/** The user's line on whose behalf the current code runs. */
export function here(): SourcePosition {
  return pinned ?? new SourcePosition();
}

/** Runs `action` on behalf of an earlier line, such as the one that traced an op. */
export function atPosition<T>(position: SourcePosition | undefined, action: () => T): T {
  const outer = pinned;
  pinned = position ?? outer;
  try {
    return action();
  } finally {
    pinned = outer;
  }
}
