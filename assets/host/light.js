const LIGHT_FADE_MS = 300;

/** The light of a PBR model: distant, until it moves in to follow a pointer over the element. */
export class Light {
  #distantDirection;
  #position = [0, 0, 1];
  #isFollowing = false;
  #fadeEndTime = 0;

  constructor(distantDirection) {
    this.#distantDirection = distantDirection;
  }

  get isFading() {
    return performance.now() < this.#fadeEndTime;
  }

  /** Homogeneous [x, y, height, w] in cells: w is 1 for a position, and 0 for a direction. */
  get vector() {
    const remainingFraction = this.#remainingMs / LIGHT_FADE_MS;
    const weight = this.#isFollowing ? 1 - remainingFraction : remainingFraction;
    const [, , height] = this.#position;
    const blend = (value, axis) =>
      weight * value + (1 - weight) * height * this.#distantDirection[axis];
    return [...(weight ? this.#position.map(blend) : this.#distantDirection), weight];
  }

  /** `position` is [x, y, height] in cells, or undefined once the pointer has left. */
  moveTo(position) {
    if (Boolean(position) !== this.#isFollowing) {
      this.#fadeEndTime = performance.now() + LIGHT_FADE_MS - this.#remainingMs;
    }
    this.#isFollowing = Boolean(position);
    this.#position = position ?? this.#position;
  }

  get #remainingMs() {
    return Math.max(this.#fadeEndTime - performance.now(), 0);
  }
}
