import { renderWords } from "./elements.js";
import { runLatest } from "./requests.js";

const DEBOUNCE_MS = 200;
let savedText = ""; // persists when the user switches runs

/** Calls `onText(text, signal)` on debounced input, and `onClear()` on blank input or an error.
 * Words are highlighted in the backdrop, an element behind the textarea with the same text. */
export function watchEditor(view, onText, onClear) {
  const input = view.querySelector("textarea");
  input.oninput = () => {
    const text = (savedText = input.value);
    renderWords(view.querySelector(".backdrop"), text);
    runLatest(async (signal) => {
      if (!text.trim()) return onClear();
      await new Promise((resolve) => setTimeout(resolve, DEBOUNCE_MS));
      try {
        await onText(text, signal);
      } catch (error) {
        if (!signal.aborted) onClear();
        throw error;
      }
    });
  };
  input.value = savedText;
  input.oninput();
  input.focus();
}
