/** Gathers work into one command buffer until something needs it to be submitted. */
export class Recorder {
  #encoder: GPUCommandEncoder | undefined;
  #pass: GPUComputePassEncoder | undefined;

  constructor(private readonly device: GPUDevice) {}

  pass(): GPUComputePassEncoder {
    return (this.#pass ??= this.encoder().beginComputePass());
  }

  /** For copies, which cannot lie inside a pass. */
  encoder(): GPUCommandEncoder {
    this.#pass?.end();
    this.#pass = undefined;
    return (this.#encoder ??= this.device.createCommandEncoder());
  }

  submit(): void {
    if (this.#encoder === undefined) return;
    this.device.queue.submit([this.encoder().finish()]);
    this.#encoder = undefined;
  }
}
