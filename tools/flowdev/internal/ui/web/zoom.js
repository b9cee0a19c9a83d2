// Scales the graph, and lets the mouse drag it.

import { byId } from "./dom.js";
import { graph } from "./model.js";

const zoomStep = 1.25;
const [leastScale, greatestScale] = [0.1, 2];
// A large graph starts where its text can still be read, and scrolls.
const readableScale = 0.7;
const comfortableScale = 1.15;

const viewport = byId("viewport");
const canvas = byId("canvas");
let scale = 1;
let isChosen = false; // The user has zoomed, so a new size of the window changes nothing.

function fittingScale() {
  const { width, height } = graph.drawing;
  return Math.min((viewport.offsetWidth - 2) / width, (viewport.offsetHeight - 2) / height, comfortableScale);
}

// zoomTo keeps the middle of the view where it is.
function zoomTo(next) {
  const { scrollLeft, scrollTop, clientWidth, clientHeight } = viewport;
  const ratio = Math.min(Math.max(next, leastScale), greatestScale) / scale;
  scale *= ratio;
  canvas.style.zoom = scale;
  viewport.scrollTo((scrollLeft + clientWidth / 2) * ratio - clientWidth / 2, (scrollTop + clientHeight / 2) * ratio - clientHeight / 2);
}

function choose(next) {
  isChosen = true;
  zoomTo(next);
}

function zoomToStart() {
  if (!isChosen) {
    scale = Math.max(fittingScale(), readableScale);
    canvas.style.zoom = scale;
  }
}

function onWheel(event) {
  if (event.ctrlKey) {
    event.preventDefault();
    choose(scale * Math.exp(-event.deltaY / 300));
  }
}

function onDrag({ buttons, movementX, movementY, pointerType }) {
  if (buttons === 1 && pointerType === "mouse") {
    viewport.scrollBy(-movementX, -movementY);
  }
}

export function setUpZoom() {
  canvas.style.width = `${graph.drawing.width}px`;
  canvas.style.height = `${graph.drawing.height}px`;
  zoomToStart();
  canvas.querySelector("a")?.scrollIntoView({ block: "center", inline: "center" });
  new ResizeObserver(zoomToStart).observe(byId("graph"));
  byId("zoom-in").addEventListener("click", () => choose(scale * zoomStep));
  byId("zoom-out").addEventListener("click", () => choose(scale / zoomStep));
  byId("zoom-fit").addEventListener("click", () => choose(fittingScale()));
  viewport.addEventListener("wheel", onWheel, { passive: false });
  viewport.addEventListener("pointermove", onDrag);
}
