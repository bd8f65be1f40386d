/** The examples that train, in Node and Deno. Each exits with an error unless it learns. */
import { beforeAll, describe, expect, test } from "@jest/globals";
import { installFashionMnist } from "../../scripts/toolchains.js";
import { ROOT, run } from "../support/command.js";
import { inDeno, inNode } from "../support/examples.js";

beforeAll(() => void run(ROOT, "npm", "run", "build:example"));

describe("the CNN", () => {
  const accuracyIn = (output) => Number(/10000 unseen images: ([\d.]+)%/.exec(output)?.[1]);

  beforeAll(installFashionMnist);

  test("reaches 88% on all of Fashion-MNIST in Node", () => {
    expect(accuracyIn(inNode("cnn"))).toBeGreaterThanOrEqual(88);
  });

  test("learns in Deno", () => {
    expect(accuracyIn(inDeno("cnn", "--steps", "60", "--accuracy", "70"))).toBeGreaterThan(70);
  });

  test("says where to get the data", () => {
    expect(() => inNode("cnn", "--data", "examples")).toThrow(/is missing.*dataset-fashion-mnist/);
  });
});

describe.each([
  ["Node", inNode],
  ["Deno", inDeno],
])("in %s", (_, example) => {
  test("the transformer learns a text, and writes", () => {
    const output = example("transformer", "--steps", "100", "--length", "50");
    const [loss, entropy] = /text: ([\d.]+);.*: ([\d.]+)/.exec(output)!.slice(1).map(Number);
    expect(loss).toBeLessThan(entropy - 0.5);
    expect(output).toMatch("goes on for 50 characters");
  });

  test("the rates of the ODE are found", () => {
    const rows = [...example("ode", "--steps", "120").matchAll(/found (\S+) +true (\S+)/g)];
    expect(rows.map(([, found, truth]) => Math.abs(found / truth - 1) < 0.05)).toEqual(
      Array(4).fill(true),
    );
  });
});

test("an example that has not learnt fails", () => {
  expect(() => inNode("ode", "--steps", "1")).toThrow("The rates were not found");
});

test.each([
  ["Node", () => inNode("logging-device")],
  ["Deno", () => inDeno("logging")],
])("the logging device sees ops, copies and a whole call in %s", (_, example) => {
  expect(example()).toMatch(/copy in.*Square\(.*copy out.*norm\(Tensor float32\[2\]\).*\n5\n/s);
});

test("the server answers, refuses a wrong body, and sheds load", () => {
  const script = `
    import { once } from "node:events";
    import * as tf from "tracefn";
    import { makeClassifier } from "./build/server/src/model.js";
    import { classifierServer, IMAGE_BYTES } from "./build/server/src/server.js";
    tf.configure({ maxCallsInFlight: 1 });
    const server = classifierServer(makeClassifier().async).listen(0, "127.0.0.1");
    await once(server, "listening");
    const post = (length) =>
      fetch("http://127.0.0.1:" + server.address().port, { method: "POST", body: new Uint8Array(length) });
    const answers = await Promise.all([IMAGE_BYTES, IMAGE_BYTES, 3].map(post));
    const { probabilities } = await answers.find(({ ok }) => ok).json();
    const text = await (await fetch("http://127.0.0.1:" + server.address().port + "/metrics")).text();
    const isCounted = text.includes('_count{function="classify",device="cpu",mode="async"} 1');
    console.log(JSON.stringify([answers.map(({ status }) => status).sort(), probabilities, isCounted]));
    server.close().closeAllConnections();`;
  const output = run(ROOT, process.execPath, "--input-type=module", "--eval", script);
  // Without biases, a black image gives every class the same score.
  expect(JSON.parse(output)).toEqual([[200, 400, 503], Array(10).fill(Math.fround(0.1)), true]);
});
