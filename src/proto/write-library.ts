/** Collects the functions that some graphs reach, under names that their content decides. */
import type * as Crypto from "node:crypto";
import type { Graph } from "../tracing/graph.js";
import { legalFunctionName } from "./names.js";
import type { Draft, FunctionDef } from "./schema.js";
import { encode, fromText, load } from "./wire.js";
import { writeFunction } from "./write-function.js";

const HASH_DIGITS = 16;
const HASH_SUFFIX = new RegExp(`_[0-9a-f]{${HASH_DIGITS}}$`);

function hashOf(bytes: Uint8Array): string {
  const { createHash } = load("node:crypto") as typeof Crypto;
  return createHash("sha256").update(bytes).digest("hex").slice(0, HASH_DIGITS);
}

function positionsOf({ node_def = [] }: Draft<FunctionDef>): string {
  return node_def.map(({ position }) => position).join("\n");
}

export class LibraryWriter {
  readonly #names = new Map<Graph, string>();
  readonly #functions = new Map<string, Draft<FunctionDef>>();

  constructor(
    private readonly keepsPositions = false,
    /** Rewrites each graph before it is written. */
    private readonly prepare = (graph: Graph): Graph => graph,
  ) {}

  get functions(): Draft<FunctionDef>[] {
    return [...this.#functions.values()];
  }

  /**
   * Adds the graph, unless it is there and may be shared. To differentiate a branch or a loop,
   * TensorFlow rewrites its functions under names that two such nodes would both claim.
   */
  readonly nameOf = (graph: Graph, { isOwn } = { isOwn: false }): string => {
    if (isOwn) return this.#add(graph, true);
    if (!this.#names.has(graph)) this.#names.set(graph, this.#add(graph, false));
    return this.#names.get(graph)!;
  };

  #add(graph: Graph, isOwn: boolean): string {
    const base = legalFunctionName(graph.name.replace(HASH_SUFFIX, ""));
    const def = writeFunction(this.prepare(graph), base, this.nameOf);
    let name = `${base}_${hashOf(encode("Function", def))}`;
    if (isOwn) name = `${base}_${hashOf(fromText(name + this.#functions.size))}`;
    // Equal functions from different lines stay apart, so that an error shows the right one.
    const differs = (other = def): boolean => positionsOf(other) !== positionsOf(def);
    while (this.keepsPositions && differs(this.#functions.get(name))) {
      name = `${base}_${hashOf(fromText(name))}`;
    }
    this.#functions.set(name, { ...def, signature: { ...def.signature, name } });
    return name;
  }
}
