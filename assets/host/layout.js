// A view puts one mark at each site of a lattice. A lattice has:
//
//   scale         canvas pixels per image pixel
//   siteSize      image pixels per site, as [x, y]
//   pitch         canvas pixels per site, as [x, y]
//   dotsPerPixel  dots per image pixel, for dots and characters
//
// A layout adds where the lattice is. An image pixel is one of the cells' own, even with a decoder.
//
//   origin        the image's top left corner, in canvas pixels
//   firstSite     with siteCounts, the range of sites that are drawn, as [x, y]
//   crop          the part of the decoded image that they sample, or undefined for the cells

import { computeCharacterLattice, getMinCharacterPixels } from "./characters.js";

const MIN_DOT_DEVICE_PIXELS = 2;
const MIN_DOT_CSS_PIXELS = 1.5;

/** The lattice of `view`, positioned so that the manifest's frame fits a canvas of `canvasSize`. */
export function computeLayout(manifest, view, canvasSize, dotCount, isDecoded) {
  const [left, top, ...frameSize] = manifest.frame;
  const scales = canvasSize.map((side, axis) => side / frameSize[axis]);
  const fitScale = manifest.isTexture ? Math.max(...scales) : Math.min(...scales);
  const requestedPitch = (fitScale * frameSize[0]) / dotCount;
  const compute = isDecoded ? computeDecodedLattice : computeLattice;
  const lattice = compute(manifest, view, fitScale, requestedPitch);
  const { scale, siteSize } = lattice;
  const origin = [left, top].map((start, axis) => {
    const slack = canvasSize[axis] - frameSize[axis] * scale;
    return Math.round(slack * manifest.anchor[axis] - start * scale);
  });
  const siteCounts = manifest.imageSize.map((side, axis) => Math.ceil(side / siteSize[axis]));
  const layout = { ...lattice, canvasSize, origin, siteCounts, firstSite: [0, 0] };
  return isDecoded ? cropToCanvas(manifest, layout) : layout;
}

/** `layout`, with one site for each pixel of `crop`. */
export function createPixelLayout(layout, crop) {
  const { pixelsPerCell, box } = crop;
  return {
    ...layout,
    crop,
    siteSize: [1 / pixelsPerCell, 1 / pixelsPerCell],
    pitch: [layout.scale / pixelsPerCell, layout.scale / pixelsPerCell],
    firstSite: box.slice(0, 2),
    siteCounts: box.slice(2),
  };
}

/** The top left corner of the first site, in canvas pixels. */
export function getLatticeOrigin({ origin, firstSite, pitch }) {
  return origin.map((start, axis) => start + firstSite[axis] * pitch[axis]);
}

/** A decoder has detail at any resolution, so its dots are fixed to the canvas's pixels. */
function computeDecodedLattice({ views, decoder }, view, scale, requestedPitch) {
  const { siteType, minDecodedPitch } = views[view];
  const { characterWidth } = decoder;
  const [legiblePitch, siteDots] = {
    pixels: [1, [1, 1]],
    dots: [getMinDotPitch(requestedPitch), [1, 1]],
    characters: [getMinCharacterPixels() / characterWidth, [characterWidth, 2 * characterWidth]],
  }[siteType];
  const dotPitch = Math.max(Math.ceil(legiblePitch), minDecodedPitch);
  const pitch = siteDots.map((count) => count * dotPitch);
  const siteSize = pitch.map((side) => side / scale);
  return { scale, dotsPerPixel: scale / dotPitch, characterWidth, siteDots, siteSize, pitch };
}

/** Keeps the sites on the canvas, and adds the crop that they sample, at one pixel for each dot. */
function cropToCanvas({ grid, decoder }, layout) {
  const { canvasSize, origin, pitch, siteDots, dotsPerPixel } = layout;
  const margin = siteDots[0] > 1 ? decoder.characterMargin : 0;
  const ranges = grid.map((side, axis) => {
    const firstSite = Math.max(Math.floor(-origin[axis] / pitch[axis]), 0);
    const canvasEndSite = Math.ceil((canvasSize[axis] - origin[axis]) / pitch[axis]);
    const endSite = Math.min(canvasEndSite, layout.siteCounts[axis]);
    const firstDot = Math.max(firstSite * siteDots[axis] - margin, 0);
    const endDot = Math.min(endSite * siteDots[axis] + margin, Math.ceil(side * dotsPerPixel));
    return [firstSite, endSite - firstSite, firstDot, endDot - firstDot];
  });
  const [firstSite, siteCounts, cropOrigin, cropSize] = ranges[0].map((value, index) => [
    value,
    ranges[1][index],
  ]);
  const crop = { pixelsPerCell: dotsPerPixel, box: [...cropOrigin, ...cropSize] };
  return { ...layout, firstSite, siteCounts, crop };
}

function computeLattice(manifest, view, scale, requestedPitch) {
  switch (manifest.views[view].siteType) {
    case "dots":
      return computeDotLattice(manifest, scale, requestedPitch);
    case "characters":
      return computeCharacterLattice(manifest, scale);
    default:
      return { scale, siteSize: [1, 1], pitch: [scale, scale] };
  }
}

/**
 * The pitch is an integer, which avoids moiré. Either the image shrinks a little, or dots are
 * resampled.
 */
function computeDotLattice(manifest, scale, requestedPitch) {
  const createLattice = (pitch, dotsPerPixel) => ({
    scale: pitch * dotsPerPixel,
    dotsPerPixel,
    siteSize: [1 / dotsPerPixel, 1 / dotsPerPixel],
    pitch: [pitch, pitch],
  });
  const naturalPitch = scale / manifest.dotsPerPixel;
  const snappedPitch = Math.floor(naturalPitch);
  const minPitch = getMinDotPitch(requestedPitch);
  if (snappedPitch >= Math.max(minPitch, manifest.minFillFraction * naturalPitch)) {
    return createLattice(snappedPitch, manifest.dotsPerPixel);
  }
  const pitch = Math.max(minPitch, snappedPitch + 1);
  return createLattice(pitch, scale / pitch);
}

function getMinDotPitch(requestedPitch) {
  return Math.max(
    MIN_DOT_DEVICE_PIXELS,
    Math.ceil(MIN_DOT_CSS_PIXELS * devicePixelRatio),
    Math.round(requestedPitch),
  );
}
