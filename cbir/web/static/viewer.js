// The address says what to show: #query (the chosen files), #similar?id=…, or #cases?…. The server renders it.
import { compare } from "./compare.js";

const [view, filters, picker, status] = ["view", "filters", "files", "status"].map((id) => document.getElementById(id));
const fromTemplate = (id) => document.getElementById(id).content.cloneNode(true);

let files = []; // kept here, and sent again when a filter changes, as the server keeps nothing
let lastSearch = "#";
let pending = new AbortController();

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  const known = ["similar", "cases"].includes(name) || (name === "query" && files.length > 0);
  return { name: known ? name : "", options: new URLSearchParams(query) };
}

async function fetchView({ name, options }, signal) {
  for (const value of new FormData(filters).getAll("where")) if (value.trim()) options.append("where", value);
  if (name !== "cases" && filters.elements.k.value) options.set("k", filters.elements.k.value);
  const upload = name === "query" ? { method: "POST", body: form() } : {};
  const response = await fetch(`view/${name}?${options}`, { signal, ...upload }).catch(() => {
    throw new Error("the server does not answer; check that cbir serve is still running");
  });
  if (response.ok) return response.text();
  const problem = await response.json().catch(() => ({ reason: `the server answered ${response.status}` }));
  throw new Error(problem.reason);
}

function form() {
  const { limitMb } = picker.dataset;
  if (files.reduce((bytes, file) => bytes + file.size, 0) > limitMb * 1e6) {
    throw new Error(`the upload is past the limit of ${limitMb} MB; send less, or raise --max-upload`);
  }
  const body = new FormData();
  for (const file of files) body.append("file", file);
  return body;
}

function showFrame(name) {
  const browsing = name === "cases";
  if (!browsing) lastSearch = name ? location.hash : "#";
  document.getElementById("to-search").href = lastSearch;
  document.getElementById("to-search").ariaCurrent = browsing ? null : "page";
  document.getElementById("to-cases").ariaCurrent = browsing ? "page" : null;
  filters.hidden = !name;
  for (const label of filters.querySelectorAll(".searching")) label.hidden = label.control.disabled = browsing;
}

function setBusy(text) {
  status.textContent = text;
  view.ariaBusy = String(Boolean(text));
}

async function show() {
  pending.abort();
  const { signal } = (pending = new AbortController());
  const wanted = route();
  showFrame(wanted.name);
  setBusy({ query: "Reading and searching…", similar: "Searching…", cases: "Loading cases…" }[wanted.name] ?? "");
  if (!wanted.name) return view.replaceChildren(fromTemplate("welcome"));
  try {
    view.innerHTML = await fetchView(wanted, signal); // the server's templates escape all text
  } catch ({ message }) {
    if (signal.aborted) return;
    view.replaceChildren(fromTemplate("failure"));
    view.querySelector("p").textContent = `${message}.`;
  }
  setBusy("");
}

async function arrive() {
  await show();
  view.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function search(chosen) {
  if (!chosen.length) return;
  files = [...chosen];
  document.querySelector("dialog[open]")?.close();
  if (location.hash === "#query") arrive();
  else location.hash = "query";
}

function refilter() {
  const { name, options } = route();
  options.delete("page");
  if (name === "cases") history.replaceState(null, "", `#cases?${options}`);
  show();
}

addEventListener("hashchange", arrive);
filters.addEventListener("change", refilter);
filters.addEventListener("reset", () => setTimeout(refilter)); // the fields are cleared after the event
filters.addEventListener("submit", (event) => event.preventDefault());
picker.addEventListener("change", () => {
  search(picker.files);
  picker.value = "";
});
addEventListener("click", ({ target }) => {
  if (target.closest(".open")) picker.click();
  if (target.closest(".retry")) show();
  if (target.closest(".compare")) compare(target.closest(".card"));
});
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") search(event.dataTransfer.files);
  });
}

show();
