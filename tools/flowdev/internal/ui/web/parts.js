// The pieces that the views of the panel share.

import { Refusal } from "./api.js";
import { address, el, update } from "./dom.js";
import { exact, localName, time } from "./format.js";
import { computationLink, streamName } from "./model.js";

const jsonToken = /("(?:[^"\\]|\\.)*"?)(:?)|[{}[\],]|[^"{}[\],]+/g;

// json colours JSON text. It never parses a value, so a large integer keeps its digits.
export function json(text) {
  // A line breaks after a comma if it can.
  const phrases = [[]];
  for (const [token, string, colon] of text.matchAll(jsonToken)) {
    const kind = colon || "{}[],".includes(token) ? "member" : string ? "string" : "literal";
    phrases.at(-1).push(el(`span.${kind}`, colon ? `${string.slice(1, -1)}: ` : token === "," ? ", " : token));
    if (token === ",") {
      phrases.push([]);
    }
  }
  return el("code", phrases.map((phrase) => el("span.phrase", phrase)));
}

export const heading = (kind, name) => el("div.heading", el("a.back", { href: "#" }, "Overview"), el("span.quiet", " / ", kind), el("h2", name));
export const section = (title, ...children) => el("section", el("h3", title), ...children);
export const note = (...text) => el("p.quiet", ...text);
export const commas = (items) => items.flatMap((item, i) => (i > 0 ? [", ", item] : [item]));

// facts takes pairs of a name and a value, and passes over those whose value is false or an empty list.
export function facts(...pairs) {
  const shown = pairs.filter(([, value]) => value !== false && value?.length !== 0);
  return el("dl", shown.map(([name, value]) => [el("dt", name), el("dd", Array.isArray(value) ? commas(value) : value)]));
}

export function rowContent(row, withStream) {
  const when = row.kind === "timer" ? `fires at ${time(row.trigger)}` : row.eventTime > 0 && time(row.eventTime);
  const title = [row.kind !== "message" && el("span.pill", row.kind), withStream && el("b.clipped", row.kind === "message" ? streamName(row.stream) : localName(row.stream))];
  return [(withStream || when) && el("div.line", title, el("span.when", when)), json(row.data)];
}

// rowCard shows a message, a timer or a visit, and opens its trail while that is kept.
export function rowCard(row, withStream = true) {
  return row.ref
    ? el("a.row", { href: address({ stream: row.stream, row: row.ref }) }, rowContent(row, withStream))
    : el("div.row.old", rowContent(row, withStream), el("div.quiet", "Its trail is no longer kept."));
}

export function failureCard({ error, computation, rows, isCulprit, inputs }) {
  return el("section.failure", { role: "alert" },
    el("h3", computation ? ["A batch of ", computationLink(computation), " failed"] : "The run failed"),
    el("pre", { tabindex: 0 }, error),
    rows.length > 0 && note(isCulprit ? "The input at fault:" : `The error names none of the batch's ${exact(inputs)} inputs, which begin with:`),
    rows.map((row) => rowCard(row)));
}

const latestLoads = new WeakMap();

// load fills an element with what a function fetches, or with the server's refusal. Of two that overlap, the later one counts.
export async function load(element, fetchContent) {
  const pending = fetchContent().catch((error) => {
    if (error instanceof Refusal) {
      return el("p.bad", { role: "alert" }, error.message);
    }
    throw error;
  });
  latestLoads.set(element, pending);
  const content = await pending;
  if (latestLoads.get(element) === pending) {
    update(element, content);
  }
}
