import { initializeCaptioningView } from "./captioning.js";
import { initializeClassificationView } from "./classification.js";
import { createElement } from "./elements.js";
import { callApi, runLatest, setApiKey } from "./requests.js";
import { initializeTranslationView } from "./translation.js";

const VIEW_INITIALIZERS = {
  translation: initializeTranslationView,
  captioning: initializeCaptioningView,
  classification: initializeClassificationView,
};
const view = document.getElementById("view");

function showTemplate(name) {
  view.replaceChildren(document.getElementById(name).content.cloneNode(true));
  document.onpaste = document.ondragover = document.ondrop = null;
}

function showRunTabs(runs) {
  const tabs = runs.map((run) => createElement("button", { title: run.task }, run.name));
  tabs.forEach((tab, index) => {
    tab.onclick = () => {
      tabs.forEach((other) => (other.ariaPressed = other === tab));
      runLatest(() => {}); // aborts the previous view's pending request
      showTemplate(runs[index].task);
      VIEW_INITIALIZERS[runs[index].task](view, runs[index]);
    };
  });
  document.getElementById("runs").replaceChildren(...tabs);
  tabs[0].click();
}

function showApiKeyForm() {
  showTemplate("key");
  const input = view.querySelector("input");
  input.focus();
  input.form.onsubmit = (event) => {
    event.preventDefault();
    setApiKey(input.value);
    runLatest(async () => {
      const runs = await callApi("models").catch((error) => {
        throw error.status === 403 ? new Error("The API key is invalid.") : error;
      });
      showRunTabs(runs);
    });
  };
}

runLatest(async () => {
  try {
    showRunTabs(await callApi("models"));
  } catch (error) {
    if (error.status !== 403) throw error;
    showApiKeyForm();
  }
});
