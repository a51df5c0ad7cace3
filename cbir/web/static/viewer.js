// The address holds the state: #upload?files=…, #similar?id=…, #cases?… or #review?…. The server renders it.
import { compare, followPage } from "./compare.js";
import { FILTERS, showFilters, withFilters } from "./filters.js";
import { part, request, signIn } from "./requests.js";
import { isDeciding, listenToReview } from "./review.js";
import { bodies, chosen, dropped, keep } from "./uploads.js";

const WAITING = { upload: "Reading…", similar: "Searching…", cases: "Loading cases…", review: "Finding what to review…" };
const WATCH_MS = 2000; // between checks for a change to the index

const byId = (id) => document.getElementById(id);
const fromTemplate = (id) => byId(id).content.cloneNode(true);
const [content, frame, picker, status] = ["content", "frame", "files", "status"].map(byId);

let lastSearch = "#";
let pending = new AbortController();
let loading = false;
let framed = null; // the revision of the index that the frame shows
let drawn = null; // and the one that the content shows

function route(hash = location.hash) {
  const [, name, query] = hash.match(/^#?([^?]*)\??(.*)/);
  return { name: Object.hasOwn(WAITING, name) ? name : "", options: new URLSearchParams(query) };
}

const currentRevision = async (signal) => (await request("parts/revision", { signal })).json();

async function showFrame({ name, options }, signal) {
  const now = await currentRevision(signal);
  if (!frame.firstChild || (now !== framed && name !== "review")) {
    frame.replaceChildren(await part("frame", { signal }));
    document.title = frame.querySelector(".top").dataset.title;
    framed = now;
  }
  const section = ["cases", "review"].includes(name) ? name : "search";
  if (section === "search") lastSearch = name ? location.hash : "#";
  byId("to-search").href = lastSearch;
  for (const link of frame.querySelectorAll("nav a")) link.ariaCurrent = link.id === `to-${section}` ? "page" : null;
  byId("filters").hidden = ["", "review"].includes(name);
  showFilters(byId("filters"), options, name !== "cases");
  if (byId("find")) byId("find").elements.search.value = options.get("search") ?? "";
  return now;
}

async function* parts({ name, options }, signal) {
  if (!name) return yield fromTemplate("welcome");
  if (name !== "upload") return yield await part(`${name}?${options}`, { signal });
  const files = options.get("files");
  options.delete("files");
  const address = `${frame.querySelector(".top").dataset.upload}?${options}`;
  for (const body of bodies(files)) yield await part(address, { method: "POST", body, signal });
}

function setBusy(text) {
  status.textContent = text;
  content.ariaBusy = String(Boolean(text));
}

async function show({ scroll = scrollY, focus = false, quietly = false } = {}) {
  pending.abort();
  const { signal } = (pending = new AbortController());
  const wanted = route();
  let first = true;
  const put = (nodes) => {
    if (first) content.replaceChildren(nodes);
    else content.append(nodes);
    setBusy("");
    if (first && focus) content.focus({ preventScroll: true });
    if (first || scrollY < scroll) scrollTo(0, scroll);
    first = false;
  };
  loading = true;
  if (!quietly) setBusy(WAITING[wanted.name] ?? "");
  try {
    drawn = await showFrame(wanted, signal);
    for await (const nodes of parts(wanted, signal)) if (!signal.aborted) put(nodes);
  } catch (error) {
    if (signal.aborted) return;
    put(error.status === 401 ? signedOut() : failure(error));
  }
  if (signal.aborted) return;
  loading = false;
  followPage();
}

function signedOut() {
  frame.replaceChildren();
  return fromTemplate("sign-in");
}

function failure({ message }) {
  const nodes = fromTemplate("failure");
  nodes.querySelector("p").textContent = `${message[0].toUpperCase()}${message.slice(1)}.`;
  return nodes;
}

// Each entry of the history has a name, under which its scroll position is kept.
function entry() {
  if (!history.state) history.replaceState(`scroll ${Math.random()}`, "");
  return history.state;
}

const arrive = () => show({ scroll: Number(sessionStorage.getItem(entry())), focus: true });

function go(name, options, how) {
  history.pushState(null, "", `#${name}?${options}`);
  return show(how);
}

// A new search keeps the filters of the current page.
function search(name, key, value) {
  const kept = [...route().options].filter(([one]) => FILTERS.includes(one));
  document.querySelector("dialog[open]")?.close();
  return go(name, new URLSearchParams([[key, value], ...kept]), { scroll: 0, focus: true });
}

function refilter(form) {
  const { name, options } = route();
  const changed = withFilters(options, form);
  if (String(changed) !== String(options)) go(name, changed);
}

// A case that has been removed must not stay on the screen.
async function watch() {
  if (loading || isDeciding() || document.hidden || !frame.firstChild) return;
  const now = await currentRevision().catch(() => drawn);
  if (now !== drawn && !loading && !isDeciding()) show({ quietly: route().name !== "review" });
}

history.scrollRestoration = "manual";
addEventListener("popstate", arrive);
addEventListener("scroll", () => loading || sessionStorage.setItem(entry(), scrollY));
for (const type of ["focus", "stale"]) addEventListener(type, watch);
setInterval(watch, WATCH_MS);
listenToReview(route, (address) => {
  history.replaceState(history.state, "", address);
  return show({ focus: true });
});
addEventListener("change", ({ target }) => {
  if (target.form?.id === "filters") refilter(target.form);
  if (target !== picker || !picker.files.length) return;
  search("upload", "files", keep(chosen(picker.files)));
  picker.value = "";
});
addEventListener("submit", (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.id === "find") go("cases", new URLSearchParams(new FormData(form)), { scroll: 0 });
  if (form.id === "token") {
    signIn(form.elements.token.value);
    show();
  }
});
addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("a[href^='#similar']");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const id = route(link.hash).options.get("id");
    if (route().name === "cases") go("similar", new URLSearchParams({ id }), { scroll: 0, focus: true });
    else search("similar", "id", id);
  }
  if (target.closest(".open")) picker.click();
  if (target.closest(".retry")) show();
  if (target.closest(".clear")) refilter(null);
  if (target.closest(".compare")) compare(target.closest(".card"));
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, async (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") search("upload", "files", keep(await dropped(event.dataTransfer)));
  });
}

arrive();
