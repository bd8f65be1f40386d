import "@tensorflow/tfjs-backend-wasm";
import tf from "@tensorflow/tfjs-core";

tf.enableProdMode();
await tf.setBackend("wasm");
const x = tf.tensor([1, 2, 3]);
console.log(tf.add(x, x).dataSync().join());
