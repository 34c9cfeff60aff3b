// Detects whether an element is on a light or a dark background, however the page is styled.

import { createContext2d } from "./dom.js";

const MAX_DARK_TEXT_LUMA = 0.85;
const measuredColors = new Map();

export function computeLuma([red, green, blue]) {
  return 0.299 * red + 0.587 * green + 0.114 * blue;
}

/**
 * Returns "light" or "dark". `probe` has the `outline-color` Canvas, a page's default background.
 */
export function detectColorScheme(element, probe) {
  let backgroundLuma = 0;
  let transmittance = 1;
  for (let node = element; node && transmittance > 0; node = getFlatTreeParent(node)) {
    const { luma, alpha } = measureBackground(node);
    backgroundLuma += transmittance * alpha * luma;
    transmittance *= 1 - alpha;
  }
  backgroundLuma += transmittance * measureColor(getComputedStyle(probe).outlineColor).luma;
  // White text on a light background implies a dark backdrop that is not an ancestor.
  const textLuma = measureColor(getComputedStyle(element).color).luma;
  return backgroundLuma > 0.5 && textLuma < MAX_DARK_TEXT_LUMA ? "light" : "dark";
}

function getFlatTreeParent(node) {
  return node.assignedSlot ?? node.parentElement ?? node.parentNode.host;
}

function measureBackground(node) {
  const { backgroundColor, backgroundImage, color } = getComputedStyle(node);
  if (backgroundImage === "none") return measureColor(backgroundColor);
  // An image's pixels cannot be read, but the text's colour was chosen to contrast with them.
  return { luma: 1 - measureColor(color).luma, alpha: 1 };
}

/** The luma and alpha of any CSS colour, from 0 to 1. */
function measureColor(color) {
  if (!measuredColors.has(color)) {
    const context2d = createContext2d([1, 1]);
    context2d.fillStyle = color;
    context2d.fillRect(0, 0, 1, 1);
    const pixel = context2d.getImageData(0, 0, 1, 1).data;
    measuredColors.set(color, { luma: computeLuma(pixel) / 255, alpha: pixel[3] / 255 });
  }
  return measuredColors.get(color);
}
