import { ones, spec, type Tensor, tensor, trace, Variable } from "tracefn";

class Dense {
  weights = new Variable(ones([2, 1]));

  @trace({ signature: [spec([null, 2])] })
  predict(x: Tensor): Tensor {
    return x.matmul(this.weights).add(0.5).relu();
  }
}

console.log(
  new Dense()
    .predict(tensor([1, 2, -3, -4], { shape: [2, 2] }))
    .dataSync()
    .join(),
);
