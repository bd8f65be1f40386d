import { expect, test } from "@jest/globals";
import { runScript } from "./script.js";

/** Each phase checks its own result. */
async function runPhases() {
  const { phasesOf, SHAPES } = await import("./bench/large-graphs.js");
  const phases = Object.entries(phasesOf(SHAPES[process.env.SHAPE](Number(process.env.NODES))));
  for (const [, phase] of phases) await phase();
  return phases.map(([name]) => name);
}

export function testLargeGraphs(nodes: number, flags: string[] = []) {
  test.each(["chain", "wide"])(
    `a graph of ${nodes} nodes, %s, goes through every phase`,
    (SHAPE) => {
      const env = { SHAPE, NODES: String(nodes) };
      expect(runScript(runPhases, { flags, env, timeout: 9 * 60_000 })).toContain("load and call");
    },
  );
}
