const errorElement = document.getElementById("error");
let apiKey = "";
let abortController = new AbortController();

/** Sets the bearer token of later requests to `value`. */
export function setApiKey(value) {
  apiKey = value;
}

/** POSTs `fields` to `path`, or GETs it without `fields`, and returns the response's JSON. */
export async function callApi(path, fields, signal) {
  const request = { signal, headers: apiKey ? { Authorization: `Bearer ${apiKey}` } : {} };
  if (fields instanceof FormData) {
    Object.assign(request, { method: "POST", body: fields });
  } else if (fields) {
    Object.assign(request, { method: "POST", body: JSON.stringify(fields) });
    request.headers["Content-Type"] = "application/json";
  }
  const response = await fetch(path, request).catch(() => {
    throw new Error("The server is not responding. Check that nmt serve is still running.");
  });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

/** Runs `action(signal)`, after aborting the previous action, whose result would be stale. */
export async function runLatest(action) {
  abortController.abort();
  const { signal } = (abortController = new AbortController());
  errorElement.textContent = "";
  document.body.ariaBusy = true;
  try {
    await action(signal);
  } catch (error) {
    if (!signal.aborted) errorElement.textContent = error.message;
  }
  if (!signal.aborted) document.body.ariaBusy = false;
}
