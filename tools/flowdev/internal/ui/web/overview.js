// The views of the whole run, and of one resource.

import { el, update } from "./dom.js";
import { compact } from "./format.js";
import { computationLink, computations, isHeld, resourceLink, resourceState, resources, status } from "./model.js";
import { facts, failureCard, heading, note, section } from "./parts.js";

function statePill(resource) {
  const [state, tone] = resourceState(resource);
  return el(`span.pill.${tone}`, state);
}

function attention() {
  const items = [...computations.keys()].flatMap((name) => {
    const { lag, greatestTimerLag, late, deadLetters, retries } = status.computations[name];
    return [
      isHeld(lag) ? lag.text : isHeld(greatestTimerLag) && `was ${greatestTimerLag.text}`,
      late > 0 && `late rows: ${compact(late)}`,
      deadLetters > 0 && `dead letters: ${compact(deadLetters)}`,
      retries.count > 0 && `failed attempts: ${compact(retries.count)}`,
    ].filter(Boolean).map((text) => el("li", computationLink(name), " · ", text));
  });
  items.push(...status.notes.map((text) => el("li", text)));
  return items.length > 0 && section("Needs attention", el("ul.attention", items));
}

function computationTable() {
  const rows = [...computations.keys()].map((name) => {
    const { rowsIn, rowsOut, keys, timers } = status.computations[name];
    return el("tr", el("td", { title: name }, computationLink(name)), [rowsIn, rowsOut, keys, timers].map((n) => el(n ? "td" : "td.quiet", compact(n))));
  });
  return el("table", el("tr", ["Name", "In", "Out", "Keys", "Timers"].map((title) => el("th", title))), rows);
}

function resourceTable() {
  return el("table", [...resources.keys()].map((name) =>
    el("tr", el("td", resourceLink(name), " ", el("span.quiet", status.resources[name].class)), el("td", statePill(name)))));
}

export function overview() {
  const element = el("div");
  const refresh = () => update(element,
    el("div.heading", el("h2", "Overview")),
    note("Open a stream for its latest rows, a row for its trail, or a computation to look up a key."),
    status.failure && failureCard(status.failure),
    attention(),
    resources.size > 0 && section("Resources", resourceTable()),
    section("Computations", computationTable()),
    section("Keyboard", facts(
      ["Arrows, Enter", "Move in the graph, and open"],
      ["Esc", "Back to the graph, then to this view"],
      ["+  −  0", "Zoom in, zoom out, fit"])));
  return { element, refresh };
}

export function resourceView(name) {
  const element = el("div");
  const { needs, users } = resources.get(name);
  const refresh = () => {
    const now = status.resources[name];
    const reported = Object.entries(now.facts);
    update(element,
      heading("resource", name),
      now.state === "failed" && status.failure && failureCard(status.failure),
      now.problem !== "" && el("section.failure", el("h3", "It reports a problem"), el("pre", now.problem)),
      facts(
        ["State", statePill(name)],
        ["Class", now.class],
        ["Configuration", `generation ${now.generation}`],
        ["Needs", needs.map(resourceLink)],
        ["Used by", users.map(computationLink)]),
      reported.length > 0 && section(now.state === "unloaded" ? "What it last reported" : "What it reports", facts(...reported)));
  };
  return { element, refresh };
}
