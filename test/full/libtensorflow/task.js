/** One of two processes that run the same program. */
import * as tf from "tracefn";
import { requireLoopbackOnly } from "../../../scripts/loopback-only.js";

requireLoopbackOnly();
const task = await tf.joinCluster(undefined, { trustedNetwork: true });
const own = tf.tensor([task.rank + 1]);
const results = [
  task.allGather(own),
  task.broadcastFrom(own, 1),
  task.allReduce(own, { reduction: "mean" }),
];
console.log(JSON.stringify(results.map((result) => result.toArray())));
