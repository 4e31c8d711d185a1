// Asks the server's HTTP API. A token stays in its tab, and travels only in a header.
"use strict";

const API = "api/v1";
const NO_ANSWER = "The server does not answer. Try again in a moment.";

// With a body it is a POST. Throws an error in the server's words, with the `status` if there was one.
async function askApi(path, token, body) {
  const response = await fetch(`${API}/${path}`, {
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}` },
    redirect: "error",
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch(() => Promise.reject(new Error(NO_ANSWER)));
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? NO_ANSWER), { status: response.status });
}
