// Only type-checked. If the package's types decayed to `any`, these errors would go.
import { tensor, type Tensor, trace } from "tracefn";

// @ts-expect-error A traced function keeps its parameters' types.
trace((x: Tensor) => x.neg())("one");
// @ts-expect-error There is no such dtype.
tensor(1).cast("float31");
