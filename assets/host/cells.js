/**
 * One float texture for each part (four channels) of the cells of a grid. WebGL2 promises only four
 * draw buffers, so a pass may have to run once for each range of parts.
 */
export class CellTextures {
  #context;
  #targets;

  /** `partRanges` is an entry of the manifest's `partRangeOptions`. */
  constructor(context, size, partRanges) {
    this.#context = context;
    this.#targets = partRanges.map(({ partCount, passSuffix }) => ({
      ...context.createRenderTarget(context.gl.RGBA32F, size, partCount),
      passSuffix,
    }));
    this.textures = this.#targets.flatMap((target) => target.textures);
  }

  /** Writes every part. The arguments are as for `GLContext.runPass`. */
  runPass(name, uniforms, options) {
    for (const target of this.#targets) {
      this.#context.runPass(name + target.passSuffix, target, uniforms, options);
    }
  }

  /** A Float32Array for each part, with the pixels in `rect`. */
  readParts(rect) {
    return this.#targets.flatMap((target) =>
      target.textures.map((_, index) =>
        this.#context.readPixels(target, index, rect, Float32Array),
      ),
    );
  }
}

/** The first of `options` whose widest range the device can draw. The last needs no check. */
export function selectPartRanges(context, options) {
  return options.find(
    (ranges) => ranges === options.at(-1) || context.supportsFloatTarget(ranges[0].partCount),
  );
}
