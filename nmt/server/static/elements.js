// Text is inserted only through `append` and `textContent`, so it is never parsed as HTML.

/** Returns a new `tag` element with `properties` and `children`. */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Fills `container` with `text`, and returns a span for each of `words` (in text order). */
export function renderWords(container, text, words = []) {
  const content = new DocumentFragment();
  let offset = 0;
  const spans = words.map((paddedWord) => {
    const word = paddedWord.trim();
    const span = createElement("span", { className: "word" }, word);
    const start = text.indexOf(word, offset);
    if (word && start >= 0) {
      content.append(text.slice(offset, start), span);
      offset = start + word.length;
    }
    return span;
  });
  content.append(text.slice(offset));
  container.replaceChildren(content);
  return spans;
}

/** Highlights `spans` by `weights`, relative to the maximum. Omit `weights` to clear them. */
export function highlightWords(spans, weights = []) {
  const maxWeight = weights.reduce((a, b) => Math.max(a, b), 1e-9);
  spans.forEach((span, index) => {
    span.style.setProperty("--weight", (weights[index] ?? 0) / maxWeight);
  });
}

/** Calls `onEnter(index)` when one of `spans` is hovered or focused, and `onLeave()` afterward. */
export function addHoverHandlers(spans, onEnter, onLeave) {
  spans.forEach((span, index) => {
    span.tabIndex = 0;
    span.onpointerenter = span.onfocus = () => onEnter(index);
    span.onpointerleave = span.onblur = () => onLeave();
  });
}
