import * as tf from "tracefn";

const x = tf.tensor([1, 2, 3]);
console.log(x.add(x).dataSync().join());
