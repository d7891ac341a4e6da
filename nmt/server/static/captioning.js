import { addHoverHandlers, renderWords } from "./elements.js";
import { callApi, runLatest } from "./requests.js";

const MAX_OVERLAY_ALPHA = 205; // of 255

/** Initializes `view` to caption a selected, pasted or dropped image with `run`. */
export function initializeCaptioningView(view, run) {
  const [input, image, overlay, output, hint] = [
    "input",
    "img",
    "canvas",
    ".output",
    ".result .hint",
  ].map((selector) => view.querySelector(selector));

  async function captionImage(file, signal) {
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(file);
    output.textContent = hint.textContent = "";
    hideOverlay();
    const fields = new FormData();
    fields.set("image", file);
    fields.set("model", run.name);
    fields.set("attention", true);
    const result = await callApi("caption", fields, signal);
    addHoverHandlers(
      renderWords(output, result.caption, result.words),
      (index) => drawAttentionMap(overlay, result.weights[index]),
      hideOverlay,
    );
    hint.textContent = result.weights ? "Point at a word to see its attention map." : "";
  }

  const hideOverlay = () => overlay.classList.remove("visible");
  const handleFiles = ([file]) => file && runLatest((signal) => captionImage(file, signal));
  image.onload = image.onerror = (event) => (image.parentNode.hidden = event.type === "error");
  input.onchange = () => handleFiles(input.files);
  document.onpaste = (event) => handleFiles(event.clipboardData.files);
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    event.preventDefault();
    handleFiles(event.dataTransfer.files);
  };
}

/** Draws one pixel per region, darker for a lower weight. The browser interpolates it to size. */
function drawAttentionMap(overlay, weightRows) {
  const weights = weightRows.flat();
  const maxWeight = Math.max(...weights);
  const pixels = new ImageData(weightRows[0].length, weightRows.length);
  weights.forEach((weight, index) => {
    pixels.data[4 * index + 3] = MAX_OVERLAY_ALPHA * (1 - Math.sqrt(weight / maxWeight));
  });
  Object.assign(overlay, { width: pixels.width, height: pixels.height });
  overlay.getContext("2d").putImageData(pixels, 0, 0);
  overlay.classList.add("visible");
}
