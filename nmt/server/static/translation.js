import { watchEditor } from "./editor.js";
import { addHoverHandlers, createElement, highlightWords, renderWords } from "./elements.js";
import { callApi, runLatest } from "./requests.js";

const MAX_ALTERNATIVES = 3;

function getLanguageName(code) {
  try {
    return new Intl.DisplayNames("en", { type: "language" }).of(code.replace("_", "-"));
  } catch {
    return code;
  }
}

/** Returns `text` as a fragment, with a <mark> around each word that is not in `bestText`. */
function markDifferences(text, bestText) {
  const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
  const splitWords = (line) => Array.from(segmenter.segment(line), (part) => part.segment);
  const bestWords = new Set(splitWords(bestText));
  const content = new DocumentFragment();
  for (const word of splitWords(text))
    content.append(bestWords.has(word) ? word : createElement("mark", {}, word));
  content.normalize();
  return content;
}

/** Initializes `view` to translate its editor's text with `run`. */
export function initializeTranslationView(view, run) {
  const [backdrop, output, hint, alternatives] = [
    ".backdrop",
    ".output",
    ".hint",
    ".alternatives",
  ].map((selector) => view.querySelector(selector));
  view.querySelector(".source-language").textContent = getLanguageName(run.source);
  view.querySelector(".target-language").textContent = getLanguageName(run.target);
  view.querySelector(".editor").lang = run.source;
  output.lang = alternatives.querySelector("ol").lang = run.target;

  async function translateText(q, signal) {
    const fields = { q, model: run.name, source: run.source, alternatives: MAX_ALTERNATIVES };
    const result = await callApi("translate", fields, signal);
    const notes = (result.notes ?? []).map((note) => `Note: ${note}.`);
    const texts = [result.translatedText, ...result.alternatives];
    const buttons = texts.map((text) =>
      createElement("button", { dir: "auto" }, markDifferences(text, texts[0])),
    );
    async function selectCandidate(selectedIndex, signal) {
      buttons.forEach((button, index) => (button.ariaPressed = index === selectedIndex));
      renderWords(output, texts[selectedIndex]);
      const message = await showAttention(q, texts[selectedIndex], selectedIndex > 0, signal);
      hint.textContent = [message, ...notes].join(" ");
    }
    buttons.forEach((button, index) => {
      button.onclick = () =>
        backdrop.textContent === q && runLatest((signal) => selectCandidate(index, signal));
    });
    const items = buttons.map((button) => createElement("li", {}, button));
    alternatives.querySelector("ol").replaceChildren(...items);
    alternatives.hidden = texts.length < 2;
    await selectCandidate(0, signal);
  }

  /** Highlights attention weights when a word of `text` is hovered, and returns the hint text. */
  async function showAttention(q, text, isAlternative, signal) {
    let lines;
    try {
      const translation = isAlternative ? text : null;
      const fields = { q, translation, model: run.name, source: run.source };
      lines = await callApi("attention", fields, signal);
    } catch (error) {
      if (!error.status) throw error;
      return `Attention is not shown. ${error.message}`;
    }
    const sourceSpans = renderWords(
      backdrop,
      q,
      lines.flatMap((line) => line.source),
    );
    const targetSpans = renderWords(
      output,
      text,
      lines.flatMap((line) => line.target),
    );
    for (const line of lines) {
      const lineSpans = sourceSpans.splice(0, line.source.length);
      const onEnter = (index) => highlightWords(lineSpans, line.weights[index]);
      const onLeave = () => highlightWords(lineSpans);
      addHoverHandlers(targetSpans.splice(0, line.target.length), onEnter, onLeave);
    }
    const qualifier = isAlternative ? " when scoring this candidate line by line" : "";
    return `Point at a word to see what the model attended to${qualifier}.`;
  }

  watchEditor(view, translateText, () => {
    output.textContent = hint.textContent = "";
    alternatives.hidden = true;
  });
}
