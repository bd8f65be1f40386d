/** Which tasks a cluster has, and where they listen. */
import process from "node:process";
import { describeValue, invalid } from "../../abstract/errors.js";
import { isPlainObject } from "../../abstract/nest.js";
import type { Draft } from "../../proto/schema.js";
import { type ConfigProto, messages } from "../messages.js";
import type { ClusterSpec } from "./types.js";

export const CLIENT_JOB = "client";

export interface Member {
  readonly job: string;
  readonly index: number;
  /** As messages and device names have it. */
  readonly name: string;
  readonly host: string;
  readonly port: number;
}

export function memberAt(job: string, index: number, address: unknown): Member {
  const name = `/job:${job}/replica:0/task:${index}`;
  const match =
    typeof address === "string" && /^(?:([\w.-]+)|\[([\da-f:.]+)\]):(\d+)$/i.exec(address);
  const port = match ? Number(match[3]) : 0;
  if (match && port >= 1 && port < 2 ** 16)
    return { job, index, name, host: match[1] ?? match[2], port };
  throw invalid(`the address of ${name} must be "host:port", not ${describeValue(address)}.`);
}

export function addressOf({ host, port }: Pick<Member, "host" | "port">): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function describeMembers(members: readonly Member[]): string {
  return members.map((member) => `${member.name} (${addressOf(member)})`).join(" and ");
}

function membersOfJob([job, tasks]: [string, unknown]): Member[] {
  if (!/^[A-Za-z]\w*$/.test(job) || job === CLIENT_JOB || job === "localhost") {
    throw invalid(`a job cannot be named ${describeValue(job)}. Use a name such as "worker".`);
  }
  if (!Array.isArray(tasks) && !isPlainObject(tasks)) {
    throw invalid(`the job "${job}" must be a list of addresses, not ${describeValue(tasks)}.`);
  }
  return Object.entries(tasks).map(([index, address]) => {
    if (/^(0|[1-9]\d{0,8})$/.test(index)) return memberAt(job, Number(index), address);
    throw invalid(
      `the tasks of "${job}" have numbers, and not names like ${describeValue(index)}.`,
    );
  });
}

/** In the order of their jobs' names and their numbers. The first leads the collectives. */
export function membersOf(spec: ClusterSpec): Member[] {
  const jobs = isPlainObject(spec) ? Object.entries(spec) : [];
  const members = jobs.sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(membersOfJob);
  if (members.length === 0) {
    throw invalid('a cluster lists the addresses of each job, as { worker: ["host:2222"] } does.');
  }
  const addresses = members.map(addressOf);
  const repeated = addresses.find((address, i) => addresses.indexOf(address) !== i);
  if (repeated) throw invalid(`two tasks have the address ${repeated}.`);
  return members;
}

export interface TfConfig {
  cluster?: ClusterSpec;
  task?: { type?: string; index?: number };
}

export function parseJson<T>(text: string, what: string): T {
  try {
    return JSON.parse(text.replace(/^\ufeff/, "")) ?? {};
  } catch (error) {
    throw invalid(`${what} is not JSON: ${(error as Error).message}.`);
  }
}

export function readTfConfig(): TfConfig {
  return parseJson(process.env.TF_CONFIG || "{}", "TF_CONFIG");
}

export function specOrDefault(spec: ClusterSpec | undefined): ClusterSpec {
  const found = spec ?? readTfConfig().cluster;
  if (found !== undefined) return found;
  throw invalid("no cluster is given, and TF_CONFIG has none.");
}

/** The member that this process is: the one that is given, or else the one of TF_CONFIG. */
export function findSelf(members: readonly Member[], job?: string, task?: number | string): Member {
  const configured = job === undefined || task === undefined ? readTfConfig().task : undefined;
  const [wanted, index] = [job ?? configured?.type ?? members[0].job, task ?? configured?.index];
  if (index === undefined && members.length > 1) throw invalid("say which task this process is.");
  const self = members.find(
    (x) => x.job === wanted && [x.index, String(x.index)].includes(index ?? x.index),
  );
  if (self) return self;
  const asked = `task ${describeValue(index)} in the job ${describeValue(wanted)}`;
  throw invalid(`the cluster has no ${asked}, but ${describeMembers(members)}.`);
}

export function serverDef(
  members: readonly Member[],
  self: Member,
  config: Draft<ConfigProto>,
): Uint8Array {
  const jobs = new Map<string, Record<number, string>>();
  for (const member of new Set([...members, self])) {
    jobs.set(member.job, { ...jobs.get(member.job), [member.index]: addressOf(member) });
  }
  const experimental = { collective_group_leader: members[0].name };
  return messages.encode("Server", {
    cluster: { job: Array.from(jobs, ([name, tasks]) => ({ name, tasks })) },
    job_name: self.job,
    task_index: self.index,
    default_session_config: { ...config, experimental },
    protocol: "grpc",
  });
}
