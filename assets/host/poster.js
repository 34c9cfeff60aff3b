// The poster is the grown image, drawn without WebGL. It reproduces glsl/views/, so that the
// running automaton replaces it seamlessly.

import { drawCharacterPoster } from "./characters.js";
import { rescaleCrop } from "./crop.js";
import { createContext2d } from "./dom.js";
import { createPixelLayout, getLatticeOrigin } from "./layout.js";
import { computeLuma } from "./scheme.js";

const BAYER_MATRIX = [0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5];
const DOT_RADIUS = 0.47; // As a fraction of the pitch.
const MIN_VISIBLE_ALPHA = 0.1;
const MAX_TONE_SITES = 100_000; // Each is computed on the main thread.

export function drawPoster(context2d, manifest, options) {
  const { view, style } = options;
  if (manifest.views[view].siteType === "characters") {
    drawCharacterPoster(context2d, manifest, options);
    return;
  }
  const isSmooth = options.layout.crop && manifest.views[view].siteType === "pixels";
  const layout = isSmooth && view === "tones" ? limitSiteCount(options.layout) : options.layout;
  const [pitch] = layout.pitch;
  const size = layout.siteCounts.map((count) => count * pitch);
  const marks = renderMarks(manifest, { ...options, layout });
  context2d.imageSmoothingEnabled = isSmooth || pitch < 2;
  context2d.drawImage(marks, ...getLatticeOrigin(layout), ...size);
  if (view === "braille") {
    context2d.translate(...layout.origin);
    const dot = renderDot(pitch, style.is_light_theme);
    context2d.fillStyle = context2d.createPattern(dot, "repeat");
    context2d.globalCompositeOperation = "destination-in";
    context2d.fillRect(-layout.origin[0], -layout.origin[1], ...layout.canvasSize);
  }
}

function limitSiteCount(layout) {
  const [columnCount, rowCount] = layout.siteCounts;
  const factor = Math.min(Math.sqrt(MAX_TONE_SITES / (columnCount * rowCount)), 1);
  return createPixelLayout(layout, rescaleCrop(layout.crop, factor));
}

/** A canvas with one pixel for each site. */
function renderMarks({ images, imageSize }, { view, style, layout }) {
  const [siteSize] = layout.siteSize;
  const [columnCount] = layout.siteCounts;
  const context2d = createContext2d(layout.siteCounts);
  const [firstX, firstY] = layout.firstSite;
  const image = layout.crop ? images.decoded : images.grown;
  context2d.imageSmoothingEnabled = Boolean(layout.crop) || siteSize > 1;
  if (layout.crop) context2d.imageSmoothingQuality = "high";
  context2d.drawImage(image, -firstX, -firstY, ...imageSize.map((side) => side / siteSize));
  if (view === "color") return context2d.canvas;

  const imageData = context2d.getImageData(0, 0, ...layout.siteCounts);
  const { data } = imageData;
  for (let site = 0; site < data.length / 4; site++) {
    const offset = 4 * site;
    const alpha = data[offset + 3] / 255;
    if (alpha === 0) continue;
    const rgb = [data[offset] / 255, data[offset + 1] / 255, data[offset + 2] / 255];
    const [x, y] = [firstX + (site % columnCount), firstY + Math.floor(site / columnCount)];
    const threshold = getDitherThreshold(view, x, y);
    const mark =
      view === "tones" ? getToneMark(rgb, alpha, style) : getDotMark(rgb, alpha, threshold, style);
    for (let channel = 0; channel < 3; channel++)
      data[offset + channel] = 255 * mark.color[channel];
    data[offset + 3] = mark.isVisible ? 255 : 0;
  }
  context2d.putImageData(imageData, 0, 0);
  return context2d.canvas;
}

function getToneMark(rgb, alpha, { palette, tones }) {
  const distances = palette.map((tone) =>
    Math.hypot(...tone.map((value, index) => value - rgb[index])),
  );
  const color = tones[distances.indexOf(Math.min(...distances))];
  return { color, isVisible: alpha > MIN_VISIBLE_ALPHA };
}

function getDotMark(rgb, alpha, threshold, style) {
  const lightness = ((computeLuma(rgb) - 0.5) * style.contrast + 0.5 + style.brightness) * alpha;
  const density = style.is_light_theme !== style.is_inverted ? alpha - lightness : lightness;
  const isVisible = density > (style.is_light_theme ? 1 - threshold : threshold);
  if (!style.is_colored) return { color: style.foreground_color, isVisible };
  const gain = style.is_light_theme ? 0.75 : Math.max(...rgb) ** -0.5;
  return { color: rgb.map((value) => value * gain), isVisible };
}

function getDitherThreshold(view, x, y) {
  if (view === "braille") return (BAYER_MATRIX[4 * (y % 4) + (x % 4)] + 0.5) / 16;
  const phase = (x * 0.75487767 + y * 0.56984029) % 1; // The R2 sequence.
  return 0.03 + 0.94 * Math.abs(2 * phase - 1);
}

/** A canvas with the coverage of one round dot, as in glsl/views/dot.glsl. */
function renderDot(pitch, isLightTheme) {
  const context2d = createContext2d([pitch, pitch]);
  if (pitch > 2) {
    context2d.arc(pitch / 2, pitch / 2, DOT_RADIUS * pitch, 0, 2 * Math.PI);
    context2d.fill();
    return context2d.canvas;
  }
  for (let y = 0; y < 2; y++) {
    for (let x = 0; x < 2; x++) {
      context2d.globalAlpha = 1 - (isLightTheme ? 0.13 : 0.275) * (x + y);
      context2d.fillRect(x, y, 1, 1);
    }
  }
  return context2d.canvas;
}
