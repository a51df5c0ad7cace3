// The review queue's keys. A decision is saved before the next woman is shown, and no key counts in between.
import { request } from "./requests.js";

const MAX_UNDO = 500;

let busy = false;
const decisions = () => JSON.parse(sessionStorage.getItem("decisions") ?? "[]"); // they outlast a reload
const remember = (all) => sessionStorage.setItem("decisions", JSON.stringify(all.slice(-MAX_UNDO)));
const send = (decision) =>
  request("api/labels", { method: "POST", body: JSON.stringify(decision), headers: { "Content-Type": "application/json" } });

async function act({ labels, action }, options, go) {
  if (action === "skip") {
    options.set("skip", Number(options.get("skip")) + 1);
    return go(`#review?${options}`).then(() => "");
  }
  if (action === "undo") {
    const last = decisions().at(-1);
    if (!last) return "Nothing to undo.";
    await send({ undo: last.ids }).catch((error) => {
      if (error.status !== 404) throw error; // 404: the case has been removed since
    });
    remember(decisions().slice(0, -1));
    return go(last.address).then(() => `Undone: ${last.ids.join(", ")}.`);
  }
  const given = JSON.parse(labels);
  await send({ labels: given });
  remember([...decisions(), { ids: Object.keys(given), address: location.hash }]);
  await go(location.hash);
  return `Saved: ${Object.entries(given).map((pair) => pair.join(" is ")).join(", ")}.`;
}

// `go` shows an address in place of the current one, and `route` gives the current one.
export function listenToReview(route, go) {
  addEventListener("click", async ({ target }) => {
    const button = target.closest(".decisions button");
    if (!button || busy || document.querySelector("main").ariaBusy === "true") return;
    busy = true;
    const failed = (error) => `Not saved: ${error.message}.`;
    const outcome = await act(button.dataset, route().options, go).catch(failed);
    const line = document.getElementById("saved");
    if (line) Object.assign(line, { textContent: outcome, role: outcome.startsWith("Not saved") ? "alert" : null });
    busy = false;
  });
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const taken = event.target.closest(key === "enter" ? "input, select, a, button" : "input, select");
    if (taken || event.repeat || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
    const button = document.querySelector(`.decisions [data-keys~="${CSS.escape(key)}"]`);
    if (button) event.preventDefault();
    button?.click();
  });
}

export const isDeciding = () => busy;
