// Support for the views whose marks are characters.

import { decodeTable } from "./decoding.js";

const MIN_CHARACTER_DEVICE_PIXELS = 5; // Widths.
const MIN_CHARACTER_CSS_PIXELS = 3.5;

export async function createCharacterUniforms(context, { glyphShapes, images }) {
  const shapes = await decodeTable(glyphShapes);
  const atlasSize = [images.atlas.width, images.atlas.height];
  const atlas = context.createTexture(context.gl.RGBA8, atlasSize, images.atlas);
  context.generateMipmap(atlas);
  return {
    glyph_atlas: atlas,
    glyph_count: shapes.rowCount,
    glyph_shapes: context.createTableTexture(shapes),
  };
}

/** The narrowest legible character, in canvas pixels. */
export function getMinCharacterPixels() {
  return Math.max(MIN_CHARACTER_DEVICE_PIXELS, MIN_CHARACTER_CSS_PIXELS * devicePixelRatio);
}

/** Each character covers more dots where it would otherwise be too small to read. */
export function computeCharacterLattice({ dotsPerPixel, characterWidth: defaultWidth }, scale) {
  const minPixels = getMinCharacterPixels();
  const characterWidth = Math.max(defaultWidth, Math.round((minPixels * dotsPerPixel) / scale));
  const siteSize = [characterWidth / dotsPerPixel, (2 * characterWidth) / dotsPerPixel];
  const pitch = siteSize.map((side) => side * scale);
  return { scale, dotsPerPixel, characterWidth, siteSize, pitch };
}

/** The poster of such a view is rendered at export. */
export function drawCharacterPoster(context2d, { images, imageSize }, { style, layout }) {
  const size = imageSize.map((side) => side * layout.scale);
  context2d.imageSmoothingQuality = "high";
  context2d.drawImage(style.is_light_theme ? images.light : images.dark, ...layout.origin, ...size);
}
