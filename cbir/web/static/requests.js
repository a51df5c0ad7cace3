// Requests to the server. The token is kept in local storage, which other ports cannot read, and never in a cookie.
export class Problem extends Error {
  constructor(reason, status) {
    super(reason);
    this.status = status;
  }
}

// Takes a token, or a link that holds one.
export function signIn(text) {
  const inLink = /^https?:\/\//.test(text) && new URL(text).searchParams.get("token");
  localStorage.setItem("token", encodeURIComponent(inLink || text.trim()));
}

export async function request(address, options = {}) {
  const token = decodeURIComponent(localStorage.getItem("token") ?? "").replace(/[^ -~]/g, "");
  const headers = { ...options.headers, Authorization: `Bearer ${token}` };
  const response = await fetch(address, { ...options, headers }).catch(() => {
    throw new Problem("the server does not answer; check that cbir serve is still running");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ reason: `the server answered ${response.status}` }));
  throw new Problem(problem.reason, response.status);
}

// The server's templates escape all text. The pictures are decoded first, so that they appear with their captions.
export async function part(address, options) {
  const nodes = document.createRange().createContextualFragment(await (await request(`parts/${address}`, options)).text());
  await Promise.allSettled([...nodes.querySelectorAll("img")].map((image) => image.decode()));
  return nodes;
}

if (new URLSearchParams(location.search).has("token")) {
  signIn(location.href);
  history.replaceState(history.state, "", location.pathname + location.hash);
}
