// The inverse of export/web/encoding.py. It uses no URLs, which a Content-Security-Policy could
// block.

const PLANE_COUNT = 5; // An int8, and the four bytes of a float32 that is added to it.

function decodeBase64(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}

export function decodeBits(base64, count) {
  const bytes = decodeBase64(base64);
  return new Uint8Array(count).map((_, index) => (bytes[index >> 3] >> (index & 7)) & 1);
}

export function decodeImage(base64) {
  const options = { premultiplyAlpha: "none", colorSpaceConversion: "none" };
  return createImageBitmap(new Blob([decodeBase64(base64)]), options);
}

/** Returns the values in row-major order. The planes are in column-major order. */
export async function decodeTable({ rowCount, base64 }) {
  const compressed = new Blob([decodeBase64(base64)]).stream();
  const response = new Response(compressed.pipeThrough(new DecompressionStream("deflate")));
  const planes = new Int8Array(await response.arrayBuffer());
  const values = new Float32Array(planes.length / PLANE_COUNT);
  const valueBytes = new Int8Array(values.buffer);
  const columnCount = values.length / rowCount;
  for (let index = 0; index < values.length; index++) {
    const offset = (index % columnCount) * rowCount + Math.floor(index / columnCount);
    for (let byte = 0; byte < 4; byte++) {
      valueBytes[4 * index + byte] = planes[(1 + byte) * values.length + offset];
    }
    values[index] += planes[offset];
  }
  return { rowCount, values };
}
