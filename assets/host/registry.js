// A tag can be defined only once, but several exports may use it. So the element's class has no
// behaviour of its own: it selects an export, and delegates to a controller from that export's
// code.
//
// The exports on a page may come from different releases, so this protocol must never change:
//
//   globalThis[REGISTRIES_KEY]   a Map from a tag to an object with add(entry)
//   entry                        { id, script, mount(element) }; mount fills element.shadowRoot
//   controller, from mount       { automaton, update(), dispose() }

import { interceptLegacyExports, LegacyTag } from "./legacy.js";

const REGISTRIES_KEY = Symbol.for("nca-viewer tag registries");

export function getTagRegistry(tag) {
  if (!globalThis[REGISTRIES_KEY]) {
    globalThis[REGISTRIES_KEY] = new Map();
    interceptLegacyExports(globalThis[REGISTRIES_KEY]);
  }
  const registries = globalThis[REGISTRIES_KEY];
  if (!registries.has(tag)) registries.set(tag, new TagRegistry(tag));
  return registries.get(tag);
}

/** The exports and the elements that use one tag. */
class TagRegistry {
  #tag;
  #legacyTag;
  #entries = [];
  #connectedElements = new Set();
  #mounts = new WeakMap(); // From an element to { entry, controller }.

  constructor(tag) {
    this.#tag = tag;
    if (LegacyTag.isLegacy(tag)) {
      this.#legacyTag = new LegacyTag(tag, () => this.#updateAllElements());
      this.#entries.push(...this.#legacyTag.entries);
    }
  }

  add(entry) {
    this.#entries.push(entry);
    if (this.#legacyTag) this.#legacyTag.addPlaceholder(entry);
    else if (this.#entries.length === 1) this.#defineTag();
    this.#updateAllElements();
  }

  #defineTag() {
    const updateElement = (element) => this.#updateElement(element);
    const getAutomaton = (element) => this.#getAutomaton(element);

    class AutomatonElement extends HTMLElement {
      static observedAttributes = ["model"];

      constructor() {
        super();
        this.attachShadow({ mode: "open" });
      }

      /** The running automaton, or undefined while the poster is shown. */
      get automaton() {
        return getAutomaton(this);
      }

      connectedCallback() {
        updateElement(this);
      }

      disconnectedCallback() {
        updateElement(this);
      }

      attributeChangedCallback() {
        updateElement(this);
      }
    }
    customElements.define(this.#tag, AutomatonElement);
  }

  #getAutomaton(element) {
    return this.#mounts.get(element)?.controller.automaton;
  }

  #updateAllElements() {
    const elements = [...this.#connectedElements, ...document.getElementsByTagName(this.#tag)];
    for (const element of new Set(elements)) this.#updateElement(element);
  }

  #updateElement(element) {
    if (element.isConnected) {
      this.#connectedElements.add(element);
      this.#mountEntry(element, this.#selectEntry(element));
    } else {
      this.#connectedElements.delete(element);
    }
    this.#mounts.get(element)?.controller.update();
  }

  #mountEntry(element, entry) {
    const current = this.#mounts.get(element);
    if (this.#legacyTag) {
      if (!current && this.#legacyTag.entries.includes(entry)) return; // Its own class runs it.
      this.#legacyTag.takeOver(element, () => this.#getAutomaton(element));
    }
    if (entry === current?.entry) return;
    current?.controller.dispose();
    element.shadowRoot.replaceChildren();
    this.#mounts.set(element, { entry, controller: entry.mount(element) });
  }

  /** By the `model` attribute, or else the nearest preceding script, or else the first. */
  #selectEntry(element) {
    const precedes = ({ script }) =>
      script?.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING;
    return (
      this.#entries.find(({ id }) => id === element.getAttribute("model")) ??
      this.#entries.filter(precedes).pop() ??
      this.#entries[0]
    );
  }
}
