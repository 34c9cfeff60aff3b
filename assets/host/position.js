import { decodeTable } from "./decoding.js";

/**
 * The position inputs' part of the first layer, for each column and then each row: see
 * engine/update_network.py.
 */
export async function computePositionTable({ grid, frequencies, unitCounts, positionWeights }) {
  const [hiddenSize] = unitCounts;
  const { rowCount: inputCount, values: weights } = await decodeTable(positionWeights);
  const stride = 4 * Math.ceil(hiddenSize / 4);
  const encodings = grid.flatMap((side, axis) =>
    Array.from({ length: side }, (_, index) => encodePosition(frequencies, axis, index, side)),
  );
  const values = new Float32Array(encodings.length * stride);
  encodings.forEach((encoding, row) => {
    for (let input = 0; input < inputCount; input++) {
      for (let unit = 0; unit < hiddenSize; unit++) {
        values[row * stride + unit] += encoding[input] * weights[input * stride + unit];
      }
    }
  });
  return { rowCount: encodings.length, values };
}

/**
 * (sin x, cos x, sin y, cos y) for each frequency, then (y, x) ramps. The other axis's are zero.
 */
function encodePosition(frequencies, axis, index, side) {
  const coordinate = (2 * index) / Math.max(side - 1, 1) - 1;
  const waves = frequencies.flatMap((frequency) => {
    const wave = [Math.sin(frequency * coordinate), Math.cos(frequency * coordinate)];
    return axis === 0 ? [...wave, 0, 0] : [0, 0, ...wave];
  });
  const ramp = (2 * index + 1) / side - 1;
  return axis === 0 ? [...waves, 0, ramp] : [...waves, ramp, 0];
}
