/** Learns whether a task answers without going through TensorFlow, where such a question can hang. */
import { connect } from "node:net";
import type { Member } from "./spec.js";

/** HTTP/2's greeting and empty settings. A frozen process still accepts, but does not reply. */
const GREETING = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
const [FRAME_TYPE_AT, SETTINGS] = [3, 4];

/** The address of this machine from which the task was reached, or undefined if it is silent. */
export function probe({ host, port }: Member, timeoutMs: number): Promise<string | undefined> {
  return new Promise((resolve) => {
    const socket = connect({ host, port }, () => socket.write(GREETING));
    const end = (ownAddress?: string): void => {
      clearTimeout(timer);
      socket.destroy();
      resolve(ownAddress);
    };
    const timer = setTimeout(end, timeoutMs);
    socket.on("data", (reply) =>
      end(reply[FRAME_TYPE_AT] === SETTINGS ? socket.localAddress : undefined),
    );
    socket.on("error", () => end()).on("close", () => end());
  });
}
