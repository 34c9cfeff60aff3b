/**
 * Tracks which cells are stable and close to the target image. It samples on the same steps as
 * engine/settling.py.
 */
export class SettleTracker {
  #automaton;
  #history; // The render target with the last sample.
  #scratch;

  constructor(automaton) {
    const { context, manifest } = automaton;
    const { gl } = context;
    this.#automaton = automaton;
    this.#history = context.createRenderTarget(gl.RGBA32F, manifest.grid);
    this.#scratch = context.createRenderTarget(gl.RGBA32F, manifest.grid);
    this.targetTexture = context.createTexture(gl.RGBA8, manifest.imageSize, manifest.images.grown);
  }

  clear() {
    const { textures, size } = this.#history;
    const zeros = new Float32Array(4 * size[0] * size[1]);
    this.#automaton.context.writePixels(textures[0], [0, 0, ...size], zeros);
  }

  /** Call before the first step that follows an edit. */
  recordEdit() {
    this.#takeSample(0);
  }

  /** Call after every step. */
  recordStep() {
    const { steps, manifest } = this.#automaton;
    const { intervalSteps } = manifest.settling;
    if (steps % intervalSteps === 0) this.#takeSample(intervalSteps);
  }

  /** A texture of how far each cell has settled by the current step. */
  renderProgress() {
    const { steps, manifest } = this.#automaton;
    this.#runPass(steps % manifest.settling.intervalSteps);
    return this.#scratch.textures[0];
  }

  #takeSample(elapsedSteps) {
    this.#runPass(elapsedSteps);
    [this.#history, this.#scratch] = [this.#scratch, this.#history];
  }

  #runPass(elapsedSteps) {
    const { context, uniforms, manifest } = this.#automaton;
    context.runPass("settle", this.#scratch, {
      ...uniforms,
      target_texture: this.targetTexture,
      settle_texture: this.#history.textures[0],
      progress_increment: elapsedSteps / manifest.settling.fadeSteps,
    });
  }
}
