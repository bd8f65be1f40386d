/** `tracefn worker`. */
import { existsSync, readFileSync } from "node:fs";
import { configureTensorFlow } from "../../index.js";
import { startServer } from "../../libtensorflow/cluster/server.js";
import {
  describeMembers,
  findSelf,
  membersOf,
  parseJson,
  specOrDefault,
  type TfConfig,
} from "../../libtensorflow/cluster/spec.js";
import { checkTrust } from "../../libtensorflow/cluster/trust.js";
import type { ClusterSpec } from "../../libtensorflow/cluster/types.js";
import { UsageError } from "../failure.js";
import { print } from "../terminal.js";

interface Options {
  readonly cluster?: string;
  readonly job?: string;
  readonly task?: string;
  readonly threads?: number;
  readonly trustedNetwork?: boolean;
}

/** A spec, or a whole TF_CONFIG, as text or in a file. */
function readCluster(given: string): TfConfig {
  const isText = given.trimStart().startsWith("{");
  if (!isText && !existsSync(given))
    throw new UsageError(`--cluster is no JSON and no file: ${given}`);
  const parsed = parseJson<TfConfig>(isText ? given : readFileSync(given, "utf8"), "--cluster");
  return parsed.cluster ? parsed : { cluster: parsed as ClusterSpec };
}

export default async function serve(options: Options): Promise<void> {
  checkTrust(options.trustedNetwork, "--trusted-network");
  const { cluster, task } = options.cluster === undefined ? {} : readCluster(options.cluster);
  const members = membersOf(specOrDefault(cluster));
  const self = findSelf(members, options.job ?? task?.type, options.task ?? task?.index);
  configureTensorFlow({ intraOpThreads: options.threads });
  await startServer(members, self);
  print(`${describeMembers([self])} is listening on every interface.`);
  // The server's threads do not keep the process alive.
  await new Promise(() => setInterval(() => {}, 2 ** 30));
}
