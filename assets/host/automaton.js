import { CellTextures, selectPartRanges } from "./cells.js";
import { decodeBits, decodeTable } from "./decoding.js";
import { computePositionTable } from "./position.js";
import { SettleTracker } from "./settling.js";

const CELLS_PER_TILE = 32;
const STEPS_PER_MASK_TEXEL = 4; // Without an alive mask.
const WHOLE_GRID_RADIUS = 1e6;
// With no GPU, Chromium shades 2×2 pixels at once, and other browsers 4×4.
const POINT_SIZE = globalThis.chrome ? 2 : 4;

/**
 * The state and its step, as in engine/fragment.py but without the early-Z pass, which is slower
 * here.
 */
export class Automaton {
  wind = 0;
  seed = Math.floor(Math.random() * 2 ** 32);
  steps = 0;
  lastEditStep = 0;
  revision = 0; // Incremented whenever the state changes.
  #onChange;
  #isEdited = true;
  #sideMaskPixels;
  #stateCells;
  #updateCells;
  #maskTargets; // The current masks, and the previous ones.
  #maskKey;
  #gridRect;
  #tileRect;
  #slotRect;

  /** Compiles and decodes what it needs. `onChange` is called after every step and edit. */
  static async create(context, manifest, onChange) {
    const partRanges = selectPartRanges(context, manifest.partRangeOptions);
    const cellPasses = partRanges.flatMap(({ passSuffix }) =>
      manifest.cellPasses.map((name) => name + passSuffix),
    );
    await context.compilePasses([...manifest.startupPasses, ...cellPasses]);
    const uniforms = {
      ...manifest.uniforms,
      grid: manifest.grid,
      unit_counts: manifest.unitCounts,
    };
    uniforms.weights = context.createTableTexture(await decodeTable(manifest.weights));
    if (manifest.positionWeights) {
      uniforms.position = context.createTableTexture(await computePositionTable(manifest));
    }
    await context.waitUntilIdle();
    return new Automaton(context, manifest, partRanges, uniforms, onChange);
  }

  constructor(context, manifest, partRanges, uniforms, onChange) {
    const { gl } = context;
    const { grid, margin, tileSize } = manifest;
    const tileCounts = grid.map((side, axis) => Math.ceil(side / tileSize[axis]));
    const tiledSize = tileCounts.map((count, axis) => count * tileSize[axis]);
    const paddedSize = tiledSize.map((side) => side + 2 * margin);
    const maskSize = tileCounts.map((count) => count + 2);
    this.context = context;
    this.manifest = manifest;
    this.fireRate = manifest.fireRate;
    this.#onChange = onChange;
    this.#gridRect = [margin, margin, ...grid];
    this.#slotRect = [margin, margin, ...tiledSize];
    this.#tileRect = [1, 1, ...tileCounts];
    this.#stateCells = new CellTextures(context, paddedSize, partRanges);
    this.#updateCells = new CellTextures(context, paddedSize, partRanges);
    this.#maskTargets = [0, 1].map(() => context.createRenderTarget(gl.RGBA32UI, maskSize));
    this.uniforms = { ...uniforms, state_textures: this.#stateCells.textures };
    if (manifest.settling) this.settling = new SettleTracker(this);
    if (manifest.sideMask) this.#sideMaskPixels = createSideMaskPixels(manifest);
    this.reset();
  }

  /** The uniforms that determine which cells fire next. */
  get firingUniforms() {
    return { seed: this.seed, step_index: this.steps, wind: this.wind, fire_rate: this.fireRate };
  }

  /** A Float32Array of each cell's channels, row by row from the top. */
  get state() {
    const { channelCount, grid } = this.manifest;
    const parts = this.#stateCells.readParts(this.#gridRect);
    return new Float32Array(grid[0] * grid[1] * channelCount).map((_, index) => {
      const cell = Math.floor(index / channelCount);
      const channel = index % channelCount;
      return parts[channel >> 2][4 * cell + (channel & 3)];
    });
  }

  set state(state) {
    const { channelCount, grid } = this.manifest;
    this.#stateCells.textures.forEach((texture, textureIndex) => {
      const pixels = new Float32Array(4 * grid[0] * grid[1]).map((_, index) => {
        const channel = 4 * textureIndex + (index & 3);
        return channel < channelCount ? state[(index >> 2) * channelCount + channel] : 0;
      });
      this.context.writePixels(texture, this.#gridRect, pixels);
    });
    this.#recordEdit();
  }

  reset() {
    this.steps = 0;
    this.damage(0, 0, WHOLE_GRID_RADIUS);
    this.plantSeeds(this.manifest.seedPositions);
    this.settling?.clear();
  }

  plantSeeds(positions) {
    const { seedCell, margin } = this.manifest;
    const channels = new Float32Array(4 * this.#stateCells.textures.length);
    channels.set(seedCell);
    this.#stateCells.textures.forEach((texture, index) => {
      const pixel = channels.subarray(4 * index);
      for (const [x, y] of positions) {
        this.context.writePixels(texture, [x + margin, y + margin, 1, 1], pixel);
      }
    });
    this.#recordEdit();
  }

  /** Erases the cells within `radius` of the segment from (x, y) to `end`. */
  damage(x, y, radius, end = [x, y]) {
    const { noise } = this.manifest;
    const uniforms = { ...this.firingUniforms, stroke: [x, y, ...end], radius, noise };
    this.#stateCells.runPass("erase", uniforms, { rect: this.#gridRect });
    if (this.#sideMaskPixels) {
      const lastTexture = this.#stateCells.textures.at(-1);
      this.context.writePixels(lastTexture, this.#gridRect, this.#sideMaskPixels);
    }
    this.#recordEdit();
  }

  step(count = 1) {
    for (let index = 0; index < count; index++) {
      if (this.#isEdited) this.settling?.recordEdit();
      this.#runStepPasses();
      this.steps++;
      this.#isEdited = false;
      this.settling?.recordStep();
      this.#recordChange();
    }
  }

  /** The [x, y] of each cell that was alive after the last step. */
  readAlivePositions() {
    const [, , columnCount, rowCount] = this.#tileRect;
    const [tileWidth, tileHeight] = this.manifest.tileSize;
    const masks = this.context.readPixels(this.#maskTargets[0], 0, this.#tileRect, Uint32Array);
    const positions = [];
    // Each tile has one bit for each cell, row by row, as in glsl/step/tiles.glsl.
    for (let tile = 0; tile < columnCount * rowCount; tile++) {
      const left = (tile % columnCount) * tileWidth;
      const top = Math.floor(tile / columnCount) * tileHeight;
      for (let bit = 0; bit < CELLS_PER_TILE; bit++) {
        const isAlive = (masks[4 * tile] >>> bit) & 1;
        if (isAlive) positions.push([left + (bit % tileWidth), top + Math.floor(bit / tileWidth)]);
      }
    }
    return positions;
  }

  /** glsl/step/fragment_step.glsl describes the passes. */
  #runStepPasses() {
    const { hasAliveMask } = this.manifest;
    const [, , columnCount, rowCount] = this.#tileRect;
    const pointCount = (columnCount * rowCount * CELLS_PER_TILE) / POINT_SIZE ** 2;
    if (this.#maskKey !== this.#getMaskKey(this.steps) || (hasAliveMask && this.#isEdited)) {
      if (hasAliveMask) {
        const options = { rect: this.#tileRect };
        this.context.runPass("alive_mask", this.#maskTargets[0], this.uniforms, options);
      }
      this.#computeMasks(this.steps);
    }
    const updateOptions = { rect: this.#slotRect, pointCount };
    this.#updateCells.runPass("update", this.#getStepUniforms(), updateOptions);
    if (hasAliveMask) this.#computeMasks(this.steps + 1);
    this.#stateCells.runPass("commit", this.#getStepUniforms(), { rect: this.#gridRect });
  }

  #computeMasks(stepIndex) {
    const uniforms = { ...this.#getStepUniforms(), step_index: stepIndex };
    this.#maskTargets.reverse();
    this.context.runPass("masks", this.#maskTargets[0], uniforms, { rect: this.#tileRect });
    this.#maskKey = this.#getMaskKey(stepIndex);
  }

  /** Everything but the state that determines the masks of the step `stepIndex`. */
  #getMaskKey(stepIndex) {
    const texelIndex = this.manifest.hasAliveMask
      ? stepIndex
      : Math.floor(stepIndex / STEPS_PER_MASK_TEXEL);
    return [texelIndex, this.seed, this.wind, this.fireRate].join();
  }

  #getStepUniforms() {
    return {
      ...this.uniforms,
      ...this.firingUniforms,
      tiles: this.#maskTargets[0].textures[0],
      previous_tiles: this.#maskTargets[1].textures[0],
      update_textures: this.#updateCells.textures,
      point_size: POINT_SIZE,
    };
  }

  #recordEdit() {
    this.#isEdited = true;
    this.lastEditStep = this.steps;
    this.#recordChange();
  }

  #recordChange() {
    this.revision++;
    this.#onChange();
  }
}

/**
 * The last four channels of a pair of textures, which damage must not change: see model/merge.py.
 */
function createSideMaskPixels({ grid, sideMask }) {
  const pixels = new Float32Array(4 * grid[0] * grid[1]);
  decodeBits(sideMask, grid[0] * grid[1]).forEach((side, cell) => {
    pixels[4 * cell + 3] = side;
  });
  return pixels;
}
