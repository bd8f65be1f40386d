/** A second client of the workers that `cluster.js` runs. */
import assert from "node:assert/strict";
import * as tf from "tracefn";
import { requireLoopbackOnly } from "../../../scripts/loopback-only.js";

requireLoopbackOnly();
const cluster = await tf.connectCluster(undefined, { trustedNetwork: true, timeoutMs: 60_000 });
const [first] = cluster.devices;
const square = tf.trace((x) => x.square());
const count = cluster.sharedVariable("count", 0).read();
assert.equal(tf.withDevice(first, () => square(count)).item(), 9);
assert.equal((await tf.withDevice(first, () => square.async(count))).item(), 9);
assert.deepEqual(Object.values(await cluster.checkAlive()), [true, true]);
cluster.close();
console.log("done");
