/** Serves a CNN over HTTP, to this machine only, and stays responsive while it computes. */
import * as tf from "tracefn";
import { fail, readFlags } from "../../shared/command.ts";
import { IMAGE_SHAPE, makeClassifier } from "./model.ts";
import { classifierServer, IMAGE_BYTES } from "./server.ts";

const { port, device } = readFlags({ port: 8080, device: "cpu" });
tf.configure({ maxCallsInFlight: 32 });

const model = makeClassifier();
// The first call traces and compiles, and that does block.
await tf.withDevice(device, () => model.async(tf.zeros([1, ...IMAGE_SHAPE], { dtype: "uint8" })));

classifierServer((images, options) => tf.withDevice(device, () => model.async(images, options)))
  .on("error", (error) => fail(`${error.message}. Choose another --port.`))
  .listen(port, "127.0.0.1", () => {
    console.log(
      `Try: head -c ${IMAGE_BYTES} /dev/urandom | curl --data-binary @- http://127.0.0.1:${port}`,
    );
  });
