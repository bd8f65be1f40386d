/** One GET of a range, from servers that honour ranges and from those that do not. */
import { type ErrorCode, TraceFnError } from "../../abstract/errors.js";
import { fileError } from "./errors.js";

/** A server that knows no ranges sends the whole file, which is then held in memory. */
const MAX_WHOLE_BYTES = 2 ** 31;

const STATUS_CODES = new Map<number, ErrorCode>([
  [401, "UNAUTHENTICATED"],
  [403, "PERMISSION_DENIED"],
]);

export interface RequestSettings {
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
}

export interface Reply {
  /** The ETag or the date, if the server gives one. */
  readonly validator: string | undefined;
  readonly isDirectory: boolean;
  /** That of the file. Undefined if the body is the whole file, and not the range. */
  readonly size: number | undefined;
  body(): Promise<Uint8Array>;
}

/** Gives `use` the reply, or undefined if there is no such file. */
export async function requestRange<T>(
  url: string,
  [start, end]: readonly [number, number],
  { headers, timeoutMs }: RequestSettings,
  use: (reply: Reply | undefined) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), timeoutMs);
  try {
    const response = await fetch(url, {
      headers: { ...headers, range: `bytes=${start}-${end - 1}` },
      signal: controller.signal,
    });
    return await use(replyOf(url, response, [start, end], () => timer.refresh()));
  } catch (error) {
    if (error instanceof TraceFnError) throw error;
    if (controller.signal.aborted) {
      const problem = `the server was silent for ${timeoutMs} ms. Try again.`;
      throw fileError("DEADLINE_EXCEEDED", url, problem);
    }
    const { message } = ((error as Error).cause ?? error) as Error;
    throw fileError("UNAVAILABLE", url, `the request failed (${message}). Try again.`, error);
  } finally {
    clearTimeout(timer);
    // Lets go of a body that was not wanted.
    controller.abort();
  }
}

function replyOf(
  url: string,
  response: Response,
  [start, end]: readonly [number, number],
  onProgress: () => void,
): Reply | undefined {
  const { status, headers } = response;
  if (status === 404 || status === 410) return undefined;
  const head = {
    validator: headers.get("etag") ?? headers.get("last-modified") ?? undefined,
    isDirectory: new URL(response.url || url).pathname.endsWith("/"),
  };
  // No range of an empty file can be satisfied.
  if (status === 416) return { ...head, size: 0, body: async () => new Uint8Array() };
  if (!response.ok) {
    const code = STATUS_CODES.get(status) ?? "UNAVAILABLE";
    throw fileError(code, url, `the server answered with status ${status}.`);
  }
  const body = (limit: number): Promise<Uint8Array> => readBody(url, response, limit, onProgress);
  if (status !== 206) return { ...head, size: undefined, body: () => body(MAX_WHOLE_BYTES) };

  const range = /^bytes (\d+)-\d+\/(\d+)$/.exec(headers.get("content-range") ?? "");
  if (range === null || Number(range[1]) !== start) {
    throw fileError("UNAVAILABLE", url, "the server sent another range than was asked for.");
  }
  return { ...head, size: Number(range[2]), body: () => body(end - start) };
}

async function readBody(
  url: string,
  { body }: Response,
  limit: number,
  onProgress: () => void,
): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  const reader = body?.getReader();
  let length = 0;
  for (let next; (next = await reader?.read())?.done === false;) {
    length += next!.value!.length;
    if (length > limit) {
      const problem = `the server sends more than ${limit} bytes at once. Download the file first.`;
      throw fileError("RESOURCE_EXHAUSTED", url, problem);
    }
    chunks.push(next!.value!);
    onProgress();
  }
  return Buffer.concat(chunks, length);
}
