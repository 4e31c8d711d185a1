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

// As askApi, with a file for the body. It is not fetch, which tells nothing of an upload's progress.
function sendFile(path, token, file, onProgress) {
  const request = new XMLHttpRequest();
  request.open("POST", `${API}/${path}`);
  request.setRequestHeader("Authorization", `Bearer ${encodeURIComponent(token)}`);
  request.responseType = "json";
  request.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
  request.send(file);
  return new Promise((resolve, reject) => {
    request.onloadend = () => {
      const { status, response } = request;
      if (status >= 200 && status < 300) return resolve(response);
      reject(Object.assign(new Error(response?.error ?? "The upload broke off. Choose the file again, and send it."), { status }));
    };
  });
}
