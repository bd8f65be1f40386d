/** The context in which `verify` calls a function: it computes op by op, and keeps what it saw. */
import type { Attrs } from "../../abstract/attrs.js";
import { currentContext } from "../../abstract/context.js";
import { CPU, currentScope } from "../../abstract/device-scope.js";
import { isDense } from "../../abstract/dtype.js";
import type { EagerTensor } from "../../abstract/eager-tensor.js";
import { here } from "../../abstract/source-position.js";
import type { Op } from "../../ops/core/op.js";
import { EagerContext } from "../../runtime/eager-context.js";
import { type Engine, engineNamed } from "../../runtime/engine.js";
import { calleeOf } from "../../tracing/call.js";
import { contentOf } from "../elements.js";
import type { Tensors, Work } from "../stepper.js";
import type { Entry } from "./align.js";
import type { Bench } from "./bench.js";
import { findCompiledFault } from "./bisect.js";
import type { VerifyDifference } from "./report.js";

/** Each keeps its tensors alive. */
const MAX_ENTRIES = 100_000;

export class Witness extends EagerContext {
  readonly entries: Entry[] = [];
  /** Whether a trace has used a variable, such as the random state, to initialise another. */
  hasInitialised = false;
  /** A custom device's own ops run there, unseen. */
  readonly #outer = currentContext();

  constructor(
    protected readonly bench: Bench,
    private readonly guard: (inputs: Tensors) => void,
  ) {
    super();
  }

  get isComplete(): boolean {
    return this.entries.length < MAX_ENTRIES;
  }

  release(): void {
    for (const { inputs, outputs } of this.entries.splice(0)) {
      for (const tensor of [...inputs, ...outputs]) tensor.dispose();
    }
  }

  protected override chooseEngine(): Engine {
    return this.bench.reference;
  }

  protected override perform(engine: Engine, op: Op, inputs: Tensors, attrs: Attrs): EagerTensor[] {
    if (currentContext().isTracing) {
      // The trace stays, and so does what it does to make its variables.
      this.hasInitialised ||= inputs.some(({ dtype }) => dtype === "resource");
      return super.perform(engine, op, inputs, attrs);
    }
    this.guard(inputs);
    return this.#outer.run(() => this.step({ engine, op, inputs, attrs }));
  }

  protected step(work: Work, look?: (each: Work) => void): EagerTensor[] {
    const keep = (tensors: Tensors): EagerTensor[] => tensors.map((x) => contentOf(x).alias());
    return this.bench.eagerly(work, (each, run) => {
      look?.(each);
      if (!this.isComplete) return run();
      const { op } = each;
      const [inputs, results] = [keep(each.inputs), run()];
      const written = op.accessesVariable && op.effect === "writes" ? [each.inputs[0]] : [];
      this.entries.push({ op, line: here(), inputs, outputs: keep([...results, ...written]) });
      return results;
    });
  }
}

/** Also holds each traced call, and each of its ops, against a device. */
export class Examiner extends Witness {
  /** That of the latest call. */
  device: string | undefined;
  fault: VerifyDifference | undefined;

  /** Without a `target`, a call runs on the device of its `withDevice`, or else of its inputs. */
  constructor(
    bench: Bench,
    guard: (inputs: Tensors) => void,
    private readonly target: string | undefined,
  ) {
    super(bench, guard);
  }

  protected override step(work: Work): EagerTensor[] {
    const { op, inputs, attrs } = work;
    const callee = calleeOf(op.name, attrs);
    if (callee === undefined || this.fault) return super.step(work);
    const scope = currentScope()?.device;
    const asked = this.target ?? (scope === this.bench.reference.name ? undefined : scope);
    this.device = asked ?? inputs.find(({ device }) => device !== CPU)?.device ?? CPU;
    const engine = engineNamed(this.device);
    const compiled = findCompiledFault(this.bench, callee, inputs, engine);
    const results = super.step(
      { ...work, engine },
      (each) => (this.fault ??= this.#tryAlone(each)),
    );
    this.fault ??= compiled;
    return results;
  }

  #tryAlone(work: Work): VerifyDifference | undefined {
    const isPortable = work.inputs.every((input) => isDense(contentOf(input).dtype));
    const found = isPortable && work.engine !== this.bench.reference && this.bench.compare(work);
    return found ? { cause: "device", op: work.op.name, location: here(), ...found[0] } : undefined;
  }
}
