// Shares a tag with exports of releases 0.1.0 and 0.2.0, which do not follow registry.js's
// protocol.
//
// Both call `customElements.get` from a function named `defineElement`, and define their class only
// if the tag is free. A 0.1.0 class holds its one model. A 0.2.0 class selects one from a global
// list.

import { setStyleSheet } from "./dom.js";

const EMBEDDING_CSS = `
  :host { display: block; max-width: 100%; }
  :host([hidden]) { display: none; }
  [exportparts] { width: 100%; height: 100%; }`;
const UNFORWARDED_ATTRIBUTES = ["class", "exportparts", "id", "style"];
const V1_LABEL_SUFFIX = "a picture made of living cells, which heals when you scribble on it";

/** Release 0.2.0's lists of models, by tag. */
function getV2ModelLists() {
  return globalThis[Symbol.for("nca-viewer 2")].tags;
}

function isV2Class(elementClass) {
  return "observedAttributes" in elementClass;
}

/**
 * For a legacy script that runs after ours: reports the tags in `registries` as free, to that
 * script alone, and turns the class that it then defines into an entry. All other calls pass
 * through.
 */
export function interceptLegacyExports(registries) {
  const get = customElements.get.bind(customElements);
  const define = customElements.define.bind(customElements);
  const isLegacyCall = (tag) => registries.has(tag) && /\bdefineElement\b/.test(new Error().stack);

  customElements.get = (tag) => (isLegacyCall(tag) ? undefined : get(tag));
  customElements.define = (tag, elementClass, options) => {
    if (!isLegacyCall(tag)) return define(tag, elementClass, options);
    const model = isV2Class(elementClass) ? getV2ModelLists()[tag].pop() : undefined;
    registries.get(tag).add(createLegacyEntry(tag, elementClass, document.currentScript, model));
  };
}

/** A tag that a legacy script defined before ours ran. */
export class LegacyTag {
  #v2Models;
  #takenElements = new WeakSet();

  static isLegacy(tag) {
    return "automaton" in (customElements.get(tag)?.prototype ?? {});
  }

  /** Its class gets the lifecycle callbacks, so `onMutation` is called in their place. */
  constructor(tag, onMutation) {
    const elementClass = customElements.get(tag);
    this.#v2Models = isV2Class(elementClass) ? getV2ModelLists()[tag] : undefined;
    this.entries = (this.#v2Models ?? [undefined]).map((model) =>
      createLegacyEntry(tag, elementClass, model?.script, model),
    );
    const options = { subtree: true, childList: true, attributeFilter: ["model"] };
    new MutationObserver(onMutation).observe(document, options);
  }

  /** Makes a 0.2.0 class idle on the entry's elements, by a model that never finishes loading. */
  addPlaceholder({ id, script }) {
    this.#v2Models?.push({ ...this.#v2Models[0], id, script, decoded: new Promise(() => {}) });
  }

  /**
   * Stops the legacy class from running `element`, so that a controller can use its shadow root.
   */
  takeOver(element, getAutomaton) {
    if (!this.#v2Models) {
      // A 0.1.0 class sets these on every connection. They would hide the button and our label.
      if (element.getAttribute("role") === "img") element.removeAttribute("role");
      if (element.ariaLabel?.endsWith(V1_LABEL_SUFFIX)) element.removeAttribute("aria-label");
    }
    if (this.#takenElements.has(element)) return;
    this.#takenElements.add(element);
    if (this.#v2Models)
      element.attributeChangedCallback(); // Selects the placeholder.
    else element.shadowRoot.querySelector("canvas").dispatchEvent(new Event("webglcontextlost"));
    Object.defineProperty(element, "automaton", { get: getAutomaton });
  }
}

/** An entry that runs `elementClass` under an alias of `tag`, inside the element's shadow root. */
function createLegacyEntry(tag, elementClass, script, v2Model) {
  let alias = `${tag}-legacy`;
  while (customElements.get(alias)) alias += "-next";
  if (v2Model) getV2ModelLists()[alias] = [v2Model];
  customElements.define(alias, class extends elementClass {});
  return { id: v2Model?.id, script, mount: (element) => embedLegacyElement(element, alias) };
}

function embedLegacyElement(element, alias) {
  const inner = document.createElement(alias);
  inner.setAttribute("exportparts", "pause");
  for (const name of element.getAttributeNames()) copyAttribute(name, element, inner);
  const observer = new MutationObserver((records) => {
    for (const { target, attributeName } of records) {
      copyAttribute(attributeName, target, target === element ? inner : element);
    }
  });
  observer.observe(element, { attributes: true });
  observer.observe(inner, { attributeFilter: ["paused"] }); // Set by its button.
  setStyleSheet(element.shadowRoot, EMBEDDING_CSS);
  element.shadowRoot.append(inner);
  return {
    get automaton() {
      return inner.automaton;
    },
    update() {},
    dispose: () => observer.disconnect(),
  };
}

function copyAttribute(name, source, destination) {
  const value = source.getAttribute(name);
  if (UNFORWARDED_ATTRIBUTES.includes(name) || value === destination.getAttribute(name)) return;
  if (value === null) destination.removeAttribute(name);
  else destination.setAttribute(name, value);
}
