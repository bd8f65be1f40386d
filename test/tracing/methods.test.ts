import { expect, test } from "@jest/globals";
import * as tf from "../../src/index.js";
import { trace } from "../../src/index.js";
import { expectError } from "../support/expect.js";

const one = tf.tensor(1);

class Scaler {
  scale = 2;
  shift = tf.tensor(0);
  unread = 0;
  #secret = 100;

  @trace
  apply(x) {
    return x.mul(this.scale).add(this.shift);
  }

  @trace({ signature: [tf.spec([null])] })
  reveal(x) {
    return this.#addSecret(x);
  }

  @trace
  #addSecret(x) {
    return x.add(this.#secret);
  }
}

test("each instance has its own traces", () => {
  const [a, b] = [new Scaler(), new Scaler()];
  b.scale = 3;
  expect([a, b, a, b].map((model) => model.apply(one).item())).toEqual([2, 3, 2, 3]);
  expect([a.apply.traceCount, b.apply.traceCount]).toEqual([1, 1]);
});

test("a field that was read retraces when it changes, and no other does", () => {
  const model = new Scaler();
  model.apply(one);
  model.unread = 1;
  expect([model.apply(one).item(), model.apply.traceCount]).toEqual([2, 1]);
  model.scale = 5;
  expect(model.apply(one).item()).toBe(5);
  model.shift = tf.tensor(10);
  expect([model.apply(one).item(), model.apply.traceCount]).toEqual([15, 3]);
});

test("an earlier state finds its trace again", () => {
  const model = new Scaler();
  const results = [2, 5, 2, 5].map((scale) => Object.assign(model, { scale }).apply(one).item());
  expect([results, model.apply.traceCount]).toEqual([[2, 5, 2, 5], 2]);
});

test("private fields and methods work, and concrete() knows its instance", () => {
  const model = new Scaler();
  expect(model.reveal(tf.tensor([1])).toArray()).toEqual([101]);
  expect(
    model.reveal
      .concrete()(tf.tensor([2, 3]))
      .toArray(),
  ).toEqual([102, 103]);
  expect(trace(model.reveal)).toBe(model.reveal);
});

test("tracing leaves the fields as they were, also when it throws", () => {
  const model = new Scaler();
  const before = Object.getOwnPropertyDescriptors(model);
  model.apply(one);
  expectError(() => model.apply(tf.tensor(1n)), "INVALID_ARGUMENT");
  expect(Object.getOwnPropertyDescriptors(model)).toEqual(before);
  expect(Object.keys(model)).toEqual(["scale", "shift", "unread"]);
});

test("a caller depends on the fields that the methods it calls have read", () => {
  const [fresh, traced] = [new Scaler(), new Scaler()];
  traced.apply(one);
  const f = trace((x) => fresh.apply(traced.apply(x)));
  expect(f(one).item()).toBe(4);
  fresh.scale = 3;
  expect(f(one).item()).toBe(6);
  traced.scale = 10;
  expect(f(one).item()).toBe(30);
});

test("fields read through getters and helpers, added later, or sealed are all seen", () => {
  class Model {
    base = 1;
    get doubled() {
      return 2 * this.base;
    }
    @trace
    apply(x) {
      return x.mul(this.doubled).add(this["extra"] ?? 0);
    }
  }
  const [open, sealed] = [new Model(), Object.seal(new Model())];
  expect([open, sealed].map((model) => model.apply(one).item())).toEqual([2, 2]);
  open["extra"] = 5;
  sealed.base = 4;
  expect([open, sealed].map((model) => model.apply(one).item())).toEqual([7, 8]);
});

test("a field that the method changes is never served stale", () => {
  class Clock {
    time = 0;
    @trace
    tick(x) {
      return x.mul(++this.time);
    }
  }
  const clock = new Clock();
  expect([1, 2, 3].map(() => clock.tick(one).item())).toEqual([1, 2, 3]);
});

test("overrides, super, static methods and fields that hold functions", () => {
  class Plain extends Scaler {
    apply(x) {
      return super.apply(x).add(10);
    }
  }
  class Traced extends Scaler {
    static factor = 7;
    @trace static times(x) {
      return x.mul(this.factor);
    }
    @trace apply(x) {
      return super.apply(x).add(20);
    }
    @trace halve = (x) => x.div(this.scale);
  }
  const model = new Traced();
  expect(
    [new Plain().apply(one), model.apply(one), Traced.times(one)].map((y) => y.item()),
  ).toEqual([12, 22, 7]);
  expect(model.halve(one).item()).toBe(0.5);
  model.scale = 4;
  expect([model.halve(one).item(), model.apply(one).item()]).toEqual([0.25, 24]);
});

test("it works as one of TypeScript's experimental decorators", () => {
  class Legacy {
    scale = 2;
    apply(x) {
      return x.mul(this.scale);
    }
  }
  const { prototype } = Legacy;
  const descriptor = trace(prototype, "apply", Object.getOwnPropertyDescriptor(prototype, "apply"));
  Object.defineProperty(prototype, "apply", descriptor);
  const model = new Legacy();
  expect([model.apply(one).item(), model.apply(one).item(), model.apply.traceCount]).toEqual([
    2, 2, 1,
  ]);
  model.scale = 3;
  expect(model.apply(one).item()).toBe(3);
});

test("a method sees what the method that calls it wrote, and neither is traced for nothing", () => {
  class Model {
    scale = 1;
    @trace inner(x) {
      return x.mul(this.scale);
    }
    @trace outer(x) {
      const results = [2, 3, 2].map((scale) => Object.assign(this, { scale }).inner(x));
      this.scale = 1;
      return tf.stack(results);
    }
  }
  const model = new Model();
  expect([model.outer(one).toArray(), model.outer(one).toArray()]).toEqual([
    [2, 3, 2],
    [2, 3, 2],
  ]);
  expect([model.inner(one).item(), model.outer.traceCount, model.inner.traceCount]).toEqual([
    1, 1, 3,
  ]);
});

test("a method that changes a field it read runs again, also in a state that it has seen", () => {
  class Model {
    sign = 1;
    @trace flip(x) {
      return x.mul((this.sign = -this.sign));
    }
    @trace count(x) {
      return x.mul((this["calls"] = (this["calls"] ?? 0) + 1));
    }
  }
  const model = new Model();
  expect([0, 1, 2, 3].map(() => model.flip(one).item())).toEqual([-1, 1, -1, 1]);
  expect([0, 1, 2].map(() => model.count(one).item())).toEqual([1, 2, 3]);
});

test("accessor fields, inherited fields and a field that takes another's place are seen", () => {
  class Model {
    accessor scale = 2;
    @trace apply(x) {
      return x.mul(this.scale).add(this["shift"] + (this["extra"] ?? 0));
    }
  }
  Model.prototype["shift"] = 0;
  const model = Object.assign(new Model(), { spare: 0 });
  const changes = [
    () => {},
    () => {},
    () => (model.scale = 3),
    () => (Model.prototype["shift"] = 10),
    () => delete model.spare && (model["extra"] = 100),
  ];
  expect(changes.map((change) => (change(), model.apply(one).item()))).toEqual([2, 2, 3, 13, 113]);
  expect([model.apply.traceCount, Object.hasOwn(model, "scale")]).toEqual([4, false]);
});

test("a method runs on the this that it is given, and on its own instance if that is a stranger", () => {
  class Base {
    static factor = 2;
    @trace static times(x) {
      return x.mul(this.factor);
    }
  }
  class Derived extends Base {
    static factor = 3;
  }
  expect([Base, Derived].map((model) => model.times(one).item())).toEqual([2, 3]);
  const [model, other] = [new Scaler(), Object.assign(new Scaler(), { scale: 5 })];
  const receivers = [other, Object.create(other), undefined, []];
  expect(receivers.map((self) => model.apply.call(self, one).item())).toEqual([5, 5, 2, 2]);
});

test("what a method read in the arrays and plain objects of its fields is seen too", () => {
  class Model {
    config = { rate: 2, epoch: 0 };
    layers = [{ bias: tf.tensor(1) }];
    log = [];
    @trace apply(x) {
      this.log.push("traced");
      return this.layers.reduce((y, { bias }) => y.add(bias), x.mul(this.config.rate));
    }
  }
  const model = new Model();
  const changes = [
    () => {},
    () => model.config.epoch++,
    () => (model.config.rate = 3),
    () => (model.layers[0].bias = tf.tensor(10)),
    () => model.layers.push({ bias: tf.tensor(100) }),
  ];
  expect(changes.map((change) => (change(), model.apply(one).item()))).toEqual([3, 3, 4, 13, 113]);
  expect(model.log).toHaveLength(4);
  expect(Object.getOwnPropertyDescriptor(model.layers, 0)).toHaveProperty("writable", true);
});

test("state that a method keeps in a tensor is refused, not restarted on every call", () => {
  class Cell {
    state = { total: one };
    @trace step(x) {
      return (this.state.total = this.state.total.add(x));
    }
  }
  const cell = new Cell();
  expect(cell.step(one).item()).toBe(2);
  expectError(() => cell.step(one), "FAILED_PRECONDITION", "escaped", "Variable");
});
