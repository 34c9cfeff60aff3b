// The entry point. export/web/script.py links these modules and the manifest into one script.

import { ElementController } from "./controller.js";
import { decodeImage } from "./decoding.js";
import { getTagRegistry } from "./registry.js";

/** Registers one export, whose manifest is written by export/web/manifest.py. */
export function registerExport({ encodedImages, ...manifest }) {
  if (!globalThis.customElements) return; // Server-side rendering: there is no DOM.

  manifest.images = {};
  manifest.imagesDecoded = Promise.all(
    Object.entries(encodedImages).map(async ([name, base64]) => {
      manifest.images[name] = await decodeImage(base64);
    }),
  );
  getTagRegistry(manifest.tag).add({
    id: manifest.id,
    script: document.currentScript,
    mount: (element) => new ElementController(element, manifest),
  });
}
