// Draws the graph where the server has placed it: lines in SVG, and boxes and labels as links above them.

import { address, byId, el, svg, update } from "./dom.js";
import { compact, count, duration, localName, perSecond } from "./format.js";
import { computations, graph, hasEnded, hasTimers, isHeld, rateOf, resourceState, resources, rowsOf, status } from "./model.js";

// The average rate of a shorter run says nothing.
const leastSecondsForRate = 1;
const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Each part has an element, an area, what it opens, and a function that refreshes it.
const parts = [];
let tabStop;

export function drawGraph() {
  const { width, height, boxes, lines } = graph.drawing;
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 8, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" },
    svg("path", { d: "M0 0.5L8 4L0 7.5z" }));
  const layer = svg("svg", { width, height, "aria-hidden": true }, arrow);
  byId("canvas").append(layer);
  boxes.forEach(drawBox);
  for (const line of lines) {
    const path = svg(line.stream ? "path.stream" : "path.use", { d: curve(line.points), "marker-end": "url(#arrow)" });
    layer.append(path);
    if (line.stream) {
      drawLabel(line, path);
    }
  }
  setTabStop(parts[0]);
  byId("canvas").addEventListener("keydown", onKey);
  byId("canvas").addEventListener("focusin", ({ target }) => setTabStop(parts.find((part) => part.element === target)));
}

// curve passes through each point along the flow.
function curve(points) {
  const bends = points.slice(1).map(([x, y], i) => {
    const [lastX, lastY] = points[i];
    const [middleX, middleY] = [(lastX + x) / 2, (lastY + y) / 2];
    return graph.drawing.isSideways ? `C${middleX},${lastY} ${middleX},${y} ${x},${y}` : `C${lastX},${middleY} ${x},${middleY} ${x},${y}`;
  });
  return `M${points[0]} ${bends.join(" ")}`;
}

function addPart(name, area, opens, title, refresh, path) {
  const element = el(name, { href: address(opens), title, tabindex: -1 });
  Object.assign(element.style, { left: `${area.x}px`, top: `${area.y}px`, height: `${area.height}px` });
  element.style[path ? "maxWidth" : "width"] = `${area.width}px`;
  byId("canvas").append(element);
  parts.push({ element, area, opens, path, refresh: () => refresh(element) });
}

function drawBox(box) {
  const { kind, name, opens } = box;
  if (kind === "computation") {
    return addPart("a.box.computation", box, { computation: opens }, name, (element) => refreshComputation(element, name));
  }
  if (kind === "resource") {
    return addPart("a.box.resource", box, { resource: opens }, `resource ${name}`, (element) => refreshResource(element, name));
  }
  const words = () => (kind === "end" ? el("span.kind", "unread") : [el("span.kind", kind), el("span.name", localName(name))]);
  addPart(`a.box.${kind}`, box, kind === "table" ? { computation: opens } : { stream: opens }, name, (element) => update(element, words()));
}

function refreshResource(element, name) {
  const [state, tone] = resourceState(name);
  element.classList.toggle("failed", tone === "bad");
  update(element, el(`span.dot.${tone}`), el("span.name", name), el(`span.kind.${tone}`, state));
}

function refreshComputation(element, name) {
  const { source, states, own } = computations.get(name);
  const now = status.computations[name];
  const hasFailed = status.failure?.computation === name;
  const figures = states.length + own.length > 0
    ? [count(now.keys, "key"), hasTimers(name) ? count(now.timers, "timer") : `${compact(now.rowsIn)} in`]
    : [`${compact(now.rowsIn)} in`, `${compact(now.rowsOut)} out`];
  element.classList.toggle("failed", hasFailed);
  element.classList.toggle("current", status.phase === "paused" && status.last?.computation === name);
  update(element,
    el("div.line", el("span.name", source || name), hasFailed ? el("span.pill.bad", "failed") : source !== "" && el("span.kind", "source")),
    el("div.line.quiet", figures.join(" · ")),
    el("div.line", hasFailed ? el("span.bad.clipped", rootCause(status.failure.error)) : alerts(now)));
}

// rootCause leaves out the names and ids that an error starts with, for which a box has no room.
const rootCause = (error) => error.split("\n")[0].split(": ").at(-1);

// alerts lists what needs attention, and the lag in any case.
function alerts({ lag, greatestTimerLag, late, retries, deadLetters }) {
  const troubles = [
    retries.count > 0 && el("span.bad", `${compact(retries.count)} retried`),
    deadLetters > 0 && el("span.bad", count(deadLetters, "dead letter")),
    late > 0 && el("span.warn", `${compact(late)} late`),
  ];
  // Once the input has ended every timer fires, and the lag is gone.
  if (hasEnded() && isHeld(greatestTimerLag) && greatestTimerLag.seconds > lag.seconds) {
    return [el("span.warn", { title: greatestTimerLag.text }, `lag was ${duration(greatestTimerLag.seconds)}`), troubles];
  }
  const text = lag.stalled ? "no watermark" : lag.seconds > 0 ? `lag ${duration(lag.seconds)}` : "no lag";
  return [el(lag.stalled || isHeld(lag) ? "span.warn" : "span.quiet", { title: lag.text }, text), troubles];
}

function drawLabel({ stream, text, label }, path) {
  addPart("a.label", label, { stream }, `stream ${stream}`, (element) => {
    const rate = rateOf(stream);
    const hasRate = status.phase === "running" || status.streams.seconds >= leastSecondsForRate;
    path.classList.toggle("flowing", status.phase === "running" && rate > 0);
    element.classList.toggle("empty", rowsOf(stream) === 0);
    update(element,
      text !== "" && el("span.name", text),
      el("span.quiet", hasRate ? compact(rowsOf(stream)) : count(rowsOf(stream), "row")),
      hasRate && el(rate > 0 ? "span.accent" : "span.quiet", perSecond(rate)));
  }, path);
}

export const refreshGraph = () => parts.forEach((part) => part.refresh());

export function selectInGraph(selection) {
  const isSelected = ({ opens }) => Object.entries(opens).every(([kind, name]) => selection[kind] === name);
  const users = resources.get(selection.resource)?.users ?? [];
  for (const part of parts) {
    part.element.ariaCurrent = isSelected(part) ? "true" : null;
    part.element.classList.toggle("related", users.includes(part.opens.computation));
    part.path?.classList.toggle("selected", isSelected(part));
  }
  if (tabStop && !isSelected(tabStop)) {
    setTabStop(parts.find(isSelected));
  }
  if (tabStop && isSelected(tabStop)) {
    tabStop.element.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

// The graph is one stop of the Tab key, however many parts it has.
function setTabStop(part) {
  if (part) {
    tabStop?.element.setAttribute("tabindex", -1);
    tabStop = part;
    part.element.setAttribute("tabindex", 0);
  }
}

export const focusGraph = () => tabStop?.element.focus();

function onKey(event) {
  if (event.key === "Enter") {
    setTimeout(() => byId("panel").focus());
  }
  if (event.key in directions && !event.altKey && !event.metaKey) {
    event.preventDefault();
    nearest(tabStop.area, directions[event.key])?.element.focus();
  }
}

// nearest prefers what lies straight ahead.
function nearest(from, [dx, dy]) {
  const ahead = ({ area }) => (area.x - from.x) * dx + (area.y - from.y) * dy;
  const aside = ({ area }) => Math.abs((area.x - from.x) * dy + (area.y - from.y) * dx);
  const cost = (part) => ahead(part) + 4 * aside(part);
  return parts.filter((part) => ahead(part) > 1).sort((a, b) => cost(a) - cost(b))[0];
}
