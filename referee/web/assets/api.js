// Asks the server's HTTP API. A token stays in its tab, and travels only in a header.
"use strict";

const API = "api/v1";
const NO_ANSWER = "The server does not answer. Try again in a moment.";
const NOT_ENCRYPTED =
  "This page is not encrypted, so your token was not sent. The organiser must serve it over https, or with --unencrypted.";

// An invitation is a link with its token after the #, which no request carries. It leaves the address at once.
function takeTokenFromLink() {
  const [, token] = location.hash.match(/^#((?:durak|organiser)_\w+)/) ?? [];
  if (token) history.replaceState(null, "", location.pathname);
  return token;
}

const reach = (path, options) => fetch(`${API}/${path}`, { redirect: "error", ...options }).catch(() => Promise.reject(new Error(NO_ANSWER)));

// With a body it is a POST. Throws an error in the server's words, with the `status` if there was one.
async function askApi(path, token, body) {
  if (!isSecureContext && !(await reach("me")).headers.has("Referee-Unencrypted")) throw new Error(NOT_ENCRYPTED);
  const response = await reach(path, {
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}` },
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? NO_ANSWER), { status: response.status });
}
