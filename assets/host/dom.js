// Small wrappers around browser APIs.

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export function createElement(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/** An off-screen 2D context in CPU memory. */
export function createContext2d([width, height]) {
  return createElement("canvas", { width, height }).getContext("2d", { willReadFrequently: true });
}

/** Replaces the style sheet of a shadow root. */
export function setStyleSheet(root, css) {
  // Only an adopted sheet passes a strict Content-Security-Policy, but older iPhones lack those.
  if (root.adoptedStyleSheets) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(css);
    root.adoptedStyleSheets = [sheet];
  } else {
    root.querySelector("style")?.remove();
    root.append(createElement("style", { textContent: css }));
  }
}
