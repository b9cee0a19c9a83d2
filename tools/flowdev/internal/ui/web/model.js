// The pipeline and its latest figures, which every part of the page reads.

import { ask } from "./api.js";
import { address, el } from "./dom.js";
import { localName } from "./format.js";

// A live rate is that of the last few seconds.
const rateSeconds = 3;

const byName = (list) => new Map(list.map((entry, index) => [entry.name, { ...entry, index }]));

export const graph = await ask("graph");
export const computations = byName(graph.computations);
export const streams = byName(graph.streams);
export const resources = byName(graph.resources);

export let status = await ask("status");
let samples = [];

export async function refreshStatus() {
  status = await ask("status");
  const now = status.streams;
  samples = [...samples.filter((s) => s.seconds < now.seconds && s.seconds >= now.seconds - rateSeconds), now];
}

export const hasEnded = () => status.phase === "finished" || status.phase === "failed";
export const hasTimers = (name) => computations.get(name).own.some((own) => streams.get(own).kind === "timer");
export const rowsOf = (stream) => status.streams.rows[streams.get(stream).index];
export const watermarkOf = (stream) => status.streams.watermarks[streams.get(stream).index];
export const averageRateOf = (stream) => rowsOf(stream) / (status.streams.seconds || Infinity);

// rateOf is the average of the whole run while there is no live rate.
export function rateOf(stream) {
  if (status.phase !== "running" || samples.length < 2) {
    return averageRateOf(stream);
  }
  const [first] = samples;
  return (rowsOf(stream) - first.rows[streams.get(stream).index]) / (status.streams.seconds - first.seconds);
}

// isHeld says whether timers cause a lag that needs attention. A few seconds of it are usual.
export const isHeld = ({ byTimer, stalled, seconds }) => byTimer && (stalled || seconds >= 60);

// A derived reader is called after its source, since the user never wrote its name.
export function computationName(name) {
  const { source } = computations.get(name);
  return source ? `${source} (source)` : name;
}

export function streamName(name) {
  const { isInput, readers } = streams.get(name);
  return isInput ? `${computations.get(readers[0]).source || localName(name)} (input)` : name;
}

export const computationLink = (name) => el("a", { href: address({ computation: name }) }, computationName(name));
export const streamLink = (name) => el("a", { href: address({ stream: name }) }, streamName(name));
export const resourceLink = (name) => el("a", { href: address({ resource: name }) }, name);

// resourceState returns a word, and a class that colours it.
export function resourceState(name) {
  const { state, problem } = status.resources[name];
  if (state === "failed") {
    return [state, "bad"];
  }
  return problem ? ["problem", "warn"] : [state, state === "loaded" ? "good" : ""];
}
