/**
 * Reseeds what will not heal by itself, as engine/reseeder.py does. presets/reseeding.py has the
 * policy.
 */
export class AutoReseeder {
  #automaton;
  #policy;
  #expectedCount;
  #expectedCentroid;
  #lastCheckStep = -1; // Step 0 may have an edit too.
  #lastCount = 0;

  constructor(automaton) {
    this.#automaton = automaton;
    this.#policy = automaton.manifest.reseeding;
    this.#expectedCount = this.#policy.expectedCount;
    this.#expectedCentroid = this.#policy.expectedCentroid;
  }

  /** Call between steps. */
  update() {
    const automaton = this.#automaton;
    const { steps, lastEditStep } = automaton;
    const { seedPositions } = automaton.manifest;
    const { strategy, intervalSteps, stableFraction } = this.#policy;
    if (steps < this.#lastCheckStep) {
      this.#lastCheckStep = -1;
      this.#lastCount = 0;
    }
    const nextCheckStep = Math.max(this.#lastCheckStep, lastEditStep) + intervalSteps;
    if (!seedPositions.length || steps < nextCheckStep) return;

    const alive = automaton.readAlivePositions();
    const wasEdited = lastEditStep > this.#lastCheckStep;
    const isStable = Math.abs(alive.length - this.#lastCount) < stableFraction * this.#lastCount;
    this.#lastCheckStep = steps;
    this.#lastCount = alive.length;

    if (!alive.length) {
      automaton.reset();
    } else if (strategy === "replant" && wasEdited) {
      const isDead = ([seedX, seedY]) => !alive.some(([x, y]) => x === seedX && y === seedY);
      const deadSeeds = seedPositions.filter(isDead);
      if (deadSeeds.length) automaton.plantSeeds(deadSeeds);
    } else if (strategy === "regrow" && !wasEdited && isStable) {
      if (lastEditStep === 0) {
        this.#expectedCount = alive.length;
        this.#expectedCentroid = computeCentroid(alive);
      } else if (!this.#isIntact(alive)) {
        automaton.reset();
      }
    }
  }

  #isIntact(alive) {
    const [minFraction, maxFraction] = this.#policy.countRange;
    const [x, y] = computeCentroid(alive);
    const [expectedX, expectedY] = this.#expectedCentroid;
    return (
      alive.length >= minFraction * this.#expectedCount &&
      alive.length <= maxFraction * this.#expectedCount &&
      Math.hypot(x - expectedX, y - expectedY) <= this.#policy.maxDisplacement
    );
  }
}

function computeCentroid(positions) {
  const sumAlong = (axis) => positions.reduce((sum, position) => sum + position[axis], 0);
  return [sumAlong(0) / positions.length, sumAlong(1) / positions.length];
}
