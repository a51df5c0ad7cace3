// The query beside one neighbour. Zoom, pan, window and level apply to both.
import { request } from "./requests.js";

const byId = (id) => document.getElementById(id);
const [dialog, panes, controls] = ["compare", "panes", "controls"].map(byId);
const { zoom, window: width, level, overlay } = controls.elements;

const ZOOM_STEP = 1.25;
const PAN_STEP = 40; // screen pixels for a press of an arrow key

let cards = [];
let place = 0;
let pan = [0, 0]; // from the middle, in panes at no zoom
let resultPlace = 0; // among the page's results

const comparable = (result) => [...(result?.querySelectorAll(".card:has(.compare)") ?? [])];

export async function compare(card) {
  const result = card.closest(".result");
  const whole = result.dataset.kind === "film";
  resultPlace = [...document.querySelectorAll(".result")].indexOf(result);
  cards = comparable(result);
  controls.reset();
  pan = [0, 0];
  overlay.closest("label").hidden = !whole;
  const title = document.createElement("b");
  title.textContent = result.querySelector("h2").textContent;
  const own = result.querySelector(".answer.own .chip");
  const predicted = [...result.querySelectorAll(".answer .chip")].flatMap((chip) => [new Text("predicted"), chip]);
  const sources = [result.querySelector(".described")?.src, whole && result.querySelector(".overlay")?.src];
  fill("query-pane", await Promise.all(sources.map(decoded)), [title, ...(own ? [own] : predicted)]);
  if (!(await turnTo(cards.indexOf(card)))) return;
  dialog.showModal();
  draw();
}

// After the page has been drawn again: go on with its new cards, or close if the neighbour is no longer among them.
export function followPage() {
  if (!dialog.open) return;
  const { id } = cards[place].dataset;
  cards = comparable(document.querySelectorAll(".result")[resultPlace]);
  const found = cards.findIndex((card) => card.dataset.id === id);
  if (found < 0) dialog.close();
  else turnTo(found);
}

// The picture and its caption change together, once the picture has come. Returns whether they did.
async function turnTo(wanted) {
  place = (wanted + cards.length) % cards.length;
  const card = cards[place];
  const renditions = ["lossless", !overlay.closest("label").hidden && "overlay"];
  const images = await Promise.all(renditions.map((as) => as && fetchPicture(card.dataset.id, as))).catch(() => null);
  if (card !== cards[place]) return false; // a later step has overtaken this one
  if (!images) {
    dialog.close();
    dispatchEvent(new Event("stale"));
    return false;
  }
  fill("neighbour-pane", images, card.querySelectorAll(".title > *, :scope > .facts"));
  byId("place").textContent = `${place + 1} of ${cards.length}`;
  byId("search-from").setAttribute("href", card.querySelector("a").hash);
  return true;
}

async function fetchPicture(id, as) {
  const response = await request(`api/picture?${new URLSearchParams({ id, as })}`);
  const address = URL.createObjectURL(await response.blob());
  return decoded(address).finally(() => URL.revokeObjectURL(address));
}

async function decoded(src) {
  if (!src) return null;
  const image = Object.assign(new Image(), { src, alt: "", draggable: false });
  await image.decode();
  return image;
}

function fill(id, [film, drawing], caption) {
  if (film) Object.assign(film, { className: "film", alt: "The mammogram" });
  if (drawing) drawing.className = "drawing";
  byId(id).querySelector(".stage").replaceChildren(...[film, drawing].filter(Boolean));
  byId(id).querySelector("figcaption").replaceChildren(...[...caption].map((node) => node.cloneNode(true)));
}

function draw() {
  const reach = (1 - 1 / zoom.value) / 2;
  pan = pan.map((offset) => Math.max(-reach, Math.min(reach, offset)));
  panes.style.setProperty("--transform", `scale(${zoom.value}) translate(${100 * pan[0]}%, ${100 * pan[1]}%)`);
  panes.classList.toggle("plain", !overlay.checked);
  for (const channel of dialog.querySelectorAll("feComponentTransfer > *")) {
    channel.setAttribute("slope", 256 / width.value);
    channel.setAttribute("intercept", 0.5 - level.value / width.value);
  }
  zoom.nextElementSibling.textContent = `${Number(zoom.value).toFixed(1)}×`;
  for (const slider of [width, level]) slider.nextElementSibling.textContent = slider.value;
}

function panBy(x, y) {
  const stage = panes.querySelector(".stage");
  pan = [pan[0] + x / stage.clientWidth / zoom.value, pan[1] + y / stage.clientHeight / zoom.value];
  draw();
}

function zoomBy(factor) {
  zoom.value *= factor;
  draw();
}

const KEYS = {
  n: () => turnTo(place + 1),
  p: () => turnTo(place - 1),
  o: () => overlay.click(),
  r: () => controls.reset(),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  arrowleft: () => panBy(PAN_STEP, 0),
  arrowright: () => panBy(-PAN_STEP, 0),
  arrowup: () => panBy(0, PAN_STEP),
  arrowdown: () => panBy(0, -PAN_STEP),
};

dialog.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const onSlider = event.target.type === "range" && event.key.startsWith("Arrow");
  if (!action || onSlider || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
panes.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomBy(ZOOM_STEP ** (-Math.sign(event.deltaY) / 2));
}, { passive: false });
panes.addEventListener("pointerdown", (event) => panes.setPointerCapture(event.pointerId));
panes.addEventListener("pointermove", (event) => {
  if (panes.hasPointerCapture(event.pointerId)) panBy(event.movementX, event.movementY);
});
controls.addEventListener("input", draw);
controls.addEventListener("reset", () => setTimeout(draw)); // the sliders move after the event
byId("previous").addEventListener("click", KEYS.p);
byId("next").addEventListener("click", KEYS.n);
for (const id of ["close", "search-from"]) byId(id).addEventListener("click", () => dialog.close());
addEventListener("popstate", () => dialog.close());
