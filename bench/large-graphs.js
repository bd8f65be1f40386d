/** Takes a very deep and a very wide graph through all that a graph can go through, and checks each. */
import assert from "node:assert/strict";
// By its path, since the tests use this file without installing the benchmark.
import * as tf from "../dist/bundle/index.js";

const POINTS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8];

/** Each gives a function of about `nodes` ops, and in plain numbers its value and slope at a point. */
export const SHAPES = {
  chain(nodes) {
    const turns = nodes / 4;
    return {
      fn({ x }) {
        let y = x;
        for (let i = 0; i < turns; i++) y = y.add(x).mul(x).tanh().neg();
        return { y };
      },
      at(x) {
        let [y, slope] = [x, 1];
        for (let i = 0; i < turns; i++) {
          const next = Math.tanh((y + x) * x);
          [y, slope] = [-next, -(1 - next ** 2) * ((slope + 1) * x + y + x)];
        }
        return [y, slope];
      },
    };
  },
  wide(nodes) {
    // Each factor is a node too.
    const factors = Array.from({ length: nodes / 2 }, (_, i) => (1 + i / nodes) / nodes);
    const total = factors.reduce((a, b) => a + b);
    return {
      fn({ x }) {
        const parts = factors.map((factor) => x.mul(factor));
        return { y: tf.addN(parts).add(tf.stack(parts).sum({ axis: 0 })) };
      },
      at: (x) => [2 * total * x, 2 * total],
    };
  },
};

/** The phases by name. Each needs those before it. */
export function phasesOf({ fn, at }) {
  const x = tf.tensor(POINTS);
  const [values, slopes] = [0, 1].map((i) => POINTS.map((point) => at(point)[i]));
  const check = (actual, expected) =>
    assert.ok(actual.sub(expected).abs().max().item() < 1e-3, `${actual} is not ${expected}`);
  const traced = tf.trace(fn);
  const applied = (f) => (x) => f({ x }).y;
  const gradient = (f) => tf.grad((x) => f({ x }).y.sum());
  const folder = "memory://large-graph";
  let concrete, library, graphDef;
  return {
    tracing: () => (concrete = traced.concrete({ x })),
    "first call": () => check(traced({ x }).y, values),
    "walk and print": () => {
      const { graph } = concrete;
      assert.ok(
        graph.nodes.every((node) => node.consumers.length > 0 || node === graph.nodes.at(-1)),
      );
      assert.ok(String(graph).split("\n").length > graph.nodes.length / 2);
    },
    explain: () => assert.match(String(traced.explain()), /kernel/i),
    gradient: () => check(gradient(traced)(x), slopes),
    "eager tape": () => check(gradient(fn)(x), slopes),
    jvp: () => check(tf.jvp(applied(traced), x, tf.onesLike(x))[1], slopes),
    vmap: () => check(tf.vmap(applied(traced))(tf.stack([x, x])), values),
    export: () => (library = tf.exportFunction(concrete)),
    "import and call": () => check(tf.importFunction(library)(x), values),
    "GraphDef export": () => (graphDef = tf.exportGraphDef(concrete)),
    "GraphDef import": () =>
      check(Object.values(tf.importGraphDef(graphDef, { inputMap: { x } }))[0], values),
    save: () => tf.save(folder, { signatures: { concrete } }),
    "load and call": async () =>
      check((await tf.load(folder)).signatures.concrete({ x }).y, values),
  };
}

/** The milliseconds of processor time that each phase takes. */
async function timePhases(graph) {
  const times = {};
  for (const [name, phase] of Object.entries(phasesOf(graph))) {
    const start = process.cpuUsage();
    await phase();
    const { user, system } = process.cpuUsage(start);
    times[name] = (user + system) / 1000;
  }
  return times;
}

/** One round is enough, since the times are long. */
async function largeGraphRows() {
  const rows = [];
  for (const [name, shape] of Object.entries(SHAPES)) {
    // The first assembles the kernels, and warms the engine up.
    await timePhases(shape(2000));
    const [few, many] = [await timePhases(shape(10_000)), await timePhases(shape(100_000))];
    for (const phase in few) {
      rows.push([`10,000 nodes, 100,000 nodes, ${name}: ${phase}`, few[phase], many[phase]]);
    }
  }
  return rows;
}

/** It takes as long as all the rest, so it runs only when `--only` names it. */
export const LARGE_GRAPH_STUDY = { name: "large graphs", rows: largeGraphRows, isOnRequest: true };
