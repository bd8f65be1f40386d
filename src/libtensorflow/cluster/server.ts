/** TensorFlow's server, as `tracefn worker` runs it. */
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { TraceFnError } from "../../abstract/errors.js";
import { library } from "../library.js";
import { applySettings } from "../settings.js";
import { Status } from "../status.js";
import { type Member, serverDef } from "./spec.js";

/** Gives `port`, or any for 0, if it is free. TensorFlow would share one that is taken, or abort. */
export async function freePort(port: number): Promise<number> {
  const server = createServer().listen(port);
  try {
    await once(server, "listening");
  } catch (cause) {
    const reason = `cannot listen on port ${port}: ${(cause as Error).message}. Choose another.`;
    throw new TraceFnError("UNAVAILABLE", reason, { cause });
  }
  const { port: found } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return found;
}

/** It serves until the process ends: TensorFlow cannot stop a server. */
export async function startServer(members: readonly Member[], self: Member): Promise<void> {
  const { c } = library();
  await freePort(self.port);
  const [status, def] = [new Status(c), serverDef(members, self, applySettings(c))];
  const server = status.check(c.TF_NewServer(def, def.length, status.pointer));
  status.check(c.TF_ServerStart(server, status.pointer));
}
