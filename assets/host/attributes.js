// Parses the element's attributes. A missing or invalid value gives the default.

export function getBooleanAttribute(element, name, defaultValue) {
  const value = element.getAttribute(name);
  return value === null ? defaultValue : !/^\s*(off|false|no|none|0)\s*$/i.test(value);
}

export function getNumberAttribute(element, name, defaultValue, [min, max]) {
  const value = Number.parseFloat(element.getAttribute(name));
  return Number.isNaN(value) ? defaultValue : Math.min(Math.max(value, min), max);
}

/** The attribute's value if it is a key of `options`, or else undefined. */
export function getEnumAttribute(element, name, options) {
  return Object.keys(options).find((key) => key === element.getAttribute(name));
}
