// Ties the page together: polls flowdev, and passes on what changes and what the user selects.

import { ask, Gone, press } from "./api.js";
import { address, byId, selected, update } from "./dom.js";
import { count, duration, exact, time } from "./format.js";
import { drawGraph, focusGraph, refreshGraph, selectInGraph } from "./graph.js";
import { computationName, graph, hasEnded, refreshStatus, status } from "./model.js";
import { openPanel, refreshPanel } from "./panel.js";
import { drawPlots } from "./plots.js";
import { setUpZoom } from "./zoom.js";

const pollMillis = 500;
// After a button is pressed, the next batch has mostly run within this time.
const afterPressMillis = 40;

const phases = {
  starting: { text: "Starting", tone: "", buttons: ["pause"] },
  running: { text: "Running", tone: "good", buttons: ["pause", "step"] },
  pausing: { text: "Pausing after the next batch", tone: "warn", buttons: ["resume"] },
  paused: { text: "Paused", tone: "warn", buttons: ["step", "resume"] },
  finished: { text: "Finished", tone: "accent", buttons: [] },
  failed: { text: "Failed", tone: "bad", buttons: [] },
  gone: { text: "flowdev has stopped", tone: "", buttons: [] },
};
const buttons = ["pause", "step", "resume"];
const shortcuts = { p: "pause", s: "step", g: "resume", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit" };

let history = [];
let wake = () => {};

function showPhase(name) {
  const phase = phases[name];
  update(byId("phase"), phase.text);
  byId("phase").className = `pill ${phase.tone}`;
  document.title = `${graph.title} · ${phase.text} · flowdev`;
  document.body.dataset.phase = name;
  for (const button of buttons) {
    // A button that is disabled outright would lose the focus.
    byId(button).ariaDisabled = !phase.buttons.includes(button);
  }
}

function showProgress() {
  const { batches, clock, last, phase, streams } = status;
  const parts = [batches > 0 ? `${count(batches, "batch", exact)} in ${duration(streams.seconds)}` : "no batches", `virtual clock ${time(clock)}`];
  if (phase === "paused") {
    parts[0] = last
      ? `after batch ${exact(batches)}: ${computationName(last.computation)} took ${exact(last.inputs)} and gave ${exact(last.outputs)}`
      : "before the first batch";
  }
  update(byId("progress"), parts.join("  ·  "));
}

async function refresh() {
  const hadFailed = Boolean(status.failure);
  await refreshStatus();
  history = await ask("history");
  showPhase(status.phase);
  showProgress();
  refreshGraph();
  drawPlots(history, selected());
  await refreshPanel();
  if (!hadFailed) {
    goToFailure();
  }
}

// goToFailure leaves alone a user who is looking at something else.
function goToFailure() {
  if (status.failure?.computation && !location.hash) {
    location.hash = address({ computation: status.failure.computation });
  }
}

// poll goes on after a request has failed, as one does when a laptop wakes.
async function poll() {
  try {
    await refresh();
  } finally {
    if (!hasEnded()) {
      const timer = setTimeout(() => wake(), pollMillis);
      wake = () => {
        clearTimeout(timer);
        wake = () => {};
        poll();
      };
    }
  }
}

async function select() {
  selectInGraph(selected());
  drawPlots(history, selected());
  await openPanel(selected());
}

async function onButton({ currentTarget: button }) {
  if (button.ariaDisabled !== "true") {
    await press(button.id);
    setTimeout(() => wake(), afterPressMillis);
  }
}

function onRejection(event) {
  if (event.reason instanceof Gone) {
    event.preventDefault();
    showPhase("gone");
  }
}

function onKey(event) {
  if (event.key === "Escape") {
    return byId("panel").contains(document.activeElement) ? focusGraph() : location.assign("#");
  }
  if (!event.ctrlKey && !event.metaKey && !event.altKey && event.target.tagName !== "INPUT") {
    byId(shortcuts[event.key.toLowerCase()])?.click();
  }
}

addEventListener("unhandledrejection", onRejection);
addEventListener("keydown", onKey);
addEventListener("hashchange", select);
new ResizeObserver(() => drawPlots(history, selected())).observe(byId("plots"));
buttons.forEach((button) => byId(button).addEventListener("click", onButton));

update(byId("title"), graph.title);
drawGraph();
setUpZoom();
goToFailure();
await select();
poll();
