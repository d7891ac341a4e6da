import { watchEditor } from "./editor.js";
import { createElement, highlightWords, renderWords } from "./elements.js";
import { callApi } from "./requests.js";

const MAX_LABELS = 8;
const percentFormat = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 });

/** Initializes `view` to classify its editor's text with `run`. */
export function initializeClassificationView(view, run) {
  const output = view.querySelector(".output");
  const hint = view.querySelector(".hint");

  async function classifyText(q, signal) {
    const result = await callApi("classify", { q, model: run.name, explain: true }, signal);
    const rankedLabels = Object.entries(result.probabilities).sort((a, b) => b[1] - a[1]);
    output.replaceChildren(...rankedLabels.slice(0, MAX_LABELS).map(createProbabilityBar));
    highlightWords(renderWords(view.querySelector(".backdrop"), q, result.words), result.weights);
    hint.textContent = result.weights
      ? "A stronger highlight means a higher attention weight."
      : "";
  }

  watchEditor(view, classifyText, () => (output.textContent = hint.textContent = ""));
}

function createProbabilityBar([label, probability]) {
  return createElement(
    "li",
    {},
    createElement("bdi", {}, label),
    createElement("span", {}, percentFormat.format(probability)),
    createElement("progress", { value: probability, ariaHidden: true }),
  );
}
