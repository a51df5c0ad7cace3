// The query beside one neighbour. Zoom, pan, window and level apply to both.
const byId = (id) => document.getElementById(id);
const [dialog, panes, controls] = ["compare", "panes", "controls"].map(byId);
const { zoom, window: width, level, overlay } = controls.elements;

const ZOOM_STEP = 1.25;
const PAN_STEP = 40; // screen pixels for a press of an arrow key

let cards = [];
let place = 0;
let pan = [0, 0]; // from the middle, in panes at no zoom

export function compare(card) {
  const result = card.closest(".result");
  const whole = result.dataset.kind === "film";
  cards = [...result.querySelectorAll(".card[data-pictured]")];
  overlay.closest("label").hidden = !whole;
  const title = document.createElement("b");
  title.textContent = result.querySelector("h2").textContent;
  const caption = [title, ...result.querySelectorAll(".answer .chip")];
  fill("query-pane", result.querySelector(".described")?.src, whole && result.querySelector(".overlay")?.src, caption);
  turnTo(cards.indexOf(card));
  dialog.showModal();
  draw();
}

function turnTo(wanted) {
  place = (wanted + cards.length) % cards.length;
  const card = cards[place];
  const picture = `api/picture?${new URLSearchParams({ id: card.dataset.id })}`;
  const caption = card.querySelectorAll(".title > *, :scope > .facts");
  fill("neighbour-pane", picture, !overlay.closest("label").hidden && `${picture}&as=overlay`, caption);
  byId("place").textContent = `${place + 1} of ${cards.length}`;
  byId("search-from").href = card.querySelector("a").href;
}

function fill(id, film, drawing, caption) {
  const pane = byId(id);
  for (const [image, source] of [[pane.querySelector(".film"), film], [pane.querySelector(".drawing"), drawing]]) {
    image.hidden = !source;
    if (source) image.src = source;
  }
  pane.querySelector("figcaption").replaceChildren(...[...caption].map((node) => node.cloneNode(true)));
}

function draw() {
  const reach = (1 - 1 / zoom.value) / 2;
  pan = pan.map((offset) => Math.max(-reach, Math.min(reach, offset)));
  panes.style.setProperty("--view", `scale(${zoom.value}) translate(${100 * pan[0]}%, ${100 * pan[1]}%)`);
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
addEventListener("hashchange", () => dialog.close());
