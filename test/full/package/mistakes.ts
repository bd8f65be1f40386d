// Only type-checked. If the package's types decayed to `any`, these errors would go.
import {
  grad,
  jvp,
  tensor,
  type Tensor,
  trace,
  type TypedArray,
  valueAndGrad,
  Variable,
  vmap,
} from "tracefn";

// @ts-expect-error A traced function keeps its parameters' types.
trace((x: Tensor) => x.neg())("one");
// @ts-expect-error There is no such dtype.
tensor(1).cast("float31");

const model = { w: new Variable(1) };
const [, gradients] = valueAndGrad(() => model.w.square())(model);
gradients.w.neg();
// @ts-expect-error A gradient has the structure of the argument, even if `f` names no parameter.
gradients.b.neg();
grad(() => model.w.square())([model.w])[0].neg();
// A parameter without a type is a tensor.
grad((x) => x.square())(tensor(1)).neg();
grad(grad(grad((x: Tensor) => x.square())))(tensor(1)).neg();
vmap(grad((x: Tensor) => x.square()))(tensor([1])).neg();
trace(grad((p: typeof model, x: Tensor) => p.w.mul(x)))(model, tensor(1)).w.neg();
// @ts-expect-error The other arguments keep their types.
grad((x: Tensor, y: Tensor) => x.mul(y))(tensor(1), "one");
jvp((p) => p.w.square(), model, { w: 1 })[1].neg();
jvp((a, b) => a.mul(b), [tensor(1), tensor(2)], [1, 0])[1].neg();

// What people write must check, though a trace may not know a shape and a dtype has no type.
const image = tensor([[1]]);
image.broadcastTo(image.shape).reshape([image.shape[0], -1]);
const pixels: number[] = Array.from(image.dataSync());
new Float32Array(image.dataSync()).set(pixels);
const labels: Int32Array = image.cast("int32").dataSync();
// @ts-expect-error The array is the one that is stated.
labels.set(image.dataSync<BigInt64Array>());
export const read = <T extends TypedArray>(x: Tensor): T => x.dataSync<T>();
image.data().then((values) => values[0].toFixed());
// @ts-expect-error Its elements may be bigints.
image.dataSync<TypedArray>()[0].toFixed();
