/**
 * A call to a frozen task blocks its thread for ever, and TensorFlow has no deadline for that. This
 * thread keeps asking each task, and cuts this process's connections to one that stays silent.
 */
import { lookup } from "node:dns/promises";
import { readdirSync } from "node:fs";
import { BlockList } from "node:net";
import { parentPort, workerData } from "node:worker_threads";
import { bind, openLibrary } from "../ffi.js";
import { probe } from "./probe.js";
import type { Member } from "./spec.js";

export interface WatchdogData {
  readonly members: readonly Member[];
  readonly timeoutMs: number;
  /** For each member whether it is silent, and then how many roll calls there have been. */
  readonly state: Int32Array;
}

const SOCKETS = {
  getpeername: ["int", "int", "pointer", "pointer"],
  shutdown: ["int", "int", "int"],
} as const;
const [SHUT_RDWR, IPV4_BYTES, IPV6_BYTES] = [2, 16, 28];
const MAX_INTERVAL_MS = 1000;

const { members, timeoutMs, state } = workerData as WatchdogData;
const intervalMs = Math.min(MAX_INTERVAL_MS, timeoutMs / 4);
const libc = bind(SOCKETS, openLibrary(null));

function isConnectedTo(descriptor: number, hosts: BlockList, port: number): boolean {
  const [peer, length] = [Buffer.alloc(IPV6_BYTES), Uint32Array.of(IPV6_BYTES)];
  if (libc.getpeername(descriptor, peer, length) !== 0 || peer.readUInt16BE(2) !== port)
    return false;
  if (length[0] === IPV4_BYTES) return hosts.check(peer.subarray(4, 8).join("."));
  return hosts.check(peer.toString("hex", 8, 24).match(/.{4}/g)!.join(":"), "ipv6");
}

async function cutConnections({ host, port }: Member): Promise<void> {
  const hosts = new BlockList();
  for (const { address, family } of await lookup(host, { all: true }).catch(() => [])) {
    hosts.addAddress(address, family === 6 ? "ipv6" : "ipv4");
  }
  for (const descriptor of readdirSync("/dev/fd").map(Number)) {
    if (isConnectedTo(descriptor, hosts, port)) libc.shutdown(descriptor, SHUT_RDWR);
  }
}

async function watch(member: Member): Promise<never> {
  for (;;) {
    const isSilent = (await probe(member, timeoutMs)) === undefined;
    if (isSilent) await cutConnections(member);
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
  }
}

async function callRoll(patienceMs: number): Promise<void> {
  const answers = await Promise.all(members.map((member) => probe(member, patienceMs)));
  answers.forEach((answer, i) => Atomics.store(state, i, Number(answer === undefined)));
  Atomics.add(state, members.length, 1);
  Atomics.notify(state, members.length);
}

parentPort!.on("message", callRoll);
parentPort!.postMessage("ready");
void Promise.all(members.map(watch));
