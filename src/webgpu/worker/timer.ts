/** Runs the jobs of a plan one by one, for a profile. */
import type { JobTimes } from "../protocol.js";
import type { Reader } from "./reader.js";
import type { Recorder } from "./recorder.js";
import { USAGE } from "./usage.js";

/** A set has at most 4096 queries, and a job takes two. */
const JOBS_A_SET = 2048;

export type Encode = (pass: GPUComputePassEncoder) => void;

export class Timer {
  constructor(
    private readonly device: GPUDevice,
    private readonly recorder: Recorder,
    private readonly reader: Reader,
  ) {}

  async time(jobs: readonly Encode[]): Promise<Omit<JobTimes, "steps">> {
    const ms: number[] = [];
    if (this.device.features.has("timestamp-query")) {
      while (ms.length < jobs.length) {
        ms.push(...(await this.#query(jobs.slice(ms.length, ms.length + JOBS_A_SET))));
      }
      return { method: "timestamps", ms };
    }
    await this.#drain();
    for (const encode of jobs) {
      encode(this.recorder.pass());
      const start = performance.now();
      await this.#drain();
      ms.push(performance.now() - start);
    }
    return { method: "round trip", ms };
  }

  #drain(): Promise<unknown> {
    this.recorder.submit();
    return this.device.queue.onSubmittedWorkDone();
  }

  /** Timestamps mark the ends of a pass, so each job gets a pass of its own. */
  async #query(jobs: readonly Encode[]): Promise<number[]> {
    const { device, recorder, reader } = this;
    const count = 2 * jobs.length;
    const length = count * BigUint64Array.BYTES_PER_ELEMENT;
    const querySet = device.createQuerySet({ type: "timestamp", count });
    const usage = USAGE.queryResolve | USAGE.copySource;
    const buffer = device.createBuffer({ size: length, usage });
    jobs.forEach((encode, i) => {
      const pass = recorder.encoder().beginComputePass({
        timestampWrites: {
          querySet,
          beginningOfPassWriteIndex: 2 * i,
          endOfPassWriteIndex: 2 * i + 1,
        },
      });
      encode(pass);
      pass.end();
    });
    recorder.encoder().resolveQuerySet(querySet, 0, count, buffer, 0);
    const [bytes] = await reader.read([{ buffer, offset: 0, length }]);
    querySet.destroy();
    buffer.destroy();
    const nanoseconds = new BigUint64Array(bytes.buffer);
    // WebGPU allows a counter to start again.
    return jobs.map(
      (_, i) => Math.max(0, Number(nanoseconds[2 * i + 1] - nanoseconds[2 * i])) / 1e6,
    );
  }
}
