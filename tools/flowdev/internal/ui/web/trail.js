// The view of a row: where it came from, and what it led to.

import { ask } from "./api.js";
import { address, el, update } from "./dom.js";
import { count, exact, localName } from "./format.js";
import { computationLink, hasEnded, status, streamLink } from "./model.js";
import { commas, heading, json, load, note, rowCard, rowContent, section } from "./parts.js";

function endText({ end, row, sinks }) {
  const isTimer = row.kind === "timer";
  return {
    outside: row.kind === "visit" ? "A key visitor made this visit." : "Read from the input.",
    forgotten: "The batch that made it is no longer kept.",
    waiting: isTimer ? `It has not fired${hasEnded() ? "" : " yet"}.` : hasEnded() ? "A reader never got it." : "It is waiting for a reader.",
    unread: sinks.length === 0 && "Nothing reads this stream.",
    hidden: "It only moves the watermark, and reaches no reader.",
    more: "Open this row to follow it further.",
  }[end];
}

const step = (tone, ...content) => el(`div.step.${tone}`, ...content);

function stateChanges(changes) {
  const valueOf = (text) => (text === "null" ? "nothing" : json(text));
  return changes.length > 0 && el("details.detail",
    el("summary", `its batch changed the state${changes.length > 1 ? "s" : ""} `, commas(changes.map(({ table }) => el("b", localName(table))))),
    changes.map(({ table, before, value }) => el("div.row", el("b", localName(table)), el("div", "from ", valueOf(before)), el("div", "to ", valueOf(value)))));
}

function hopHeading(hop, verb, ...details) {
  const { computation, key, late, lookups, changes } = hop;
  return step(hop.failed ? "bad" : "accent",
    el("div", verb, computationLink(computation),
      key && [" for ", key.ref ? el("a.chip", { href: address({ computation, key: key.ref }) }, json(key.data)) : json(key.data)],
      late && [" ", el("span.pill.warn", "late")]),
    lookups.map(({ table, key: sought, value }) =>
      el("div.detail", `looked up ${localName(table)} `, json(sought), ": ", value === "null" ? el("span.warn", "not found") : json(value))),
    stateChanges(changes),
    details);
}

// throughState starts open where it is all that there is to go on with.
function throughState(rows, what, isOpen) {
  return rows.length > 0 && el("details.detail", isOpen ? { open: "" } : {},
    el("summary", `through the key's state, perhaps ${count(rows.length, what)}`), rows.map((row) => rowCard(row)));
}

// forks indents only where the trail divides.
const forks = (items) => (items.length > 1 ? items.map((item) => el("div.fork", item)) : items);

function branches(hop, follow) {
  return [
    forks(hop.branches.map((branch) => [rowCard(branch.row), follow(branch)])),
    hop.more > 0 && note(`And ${exact(hop.more)} more.`),
  ];
}

function ending(branch) {
  const text = endText(branch);
  return Boolean(text) && step("", el("span.quiet", text));
}

function origin(branch) {
  return [ending(branch), branch.hops.map((hop) => [
    hopHeading(hop, "Made by ",
      hop.parents > 1 && el("div.detail", `from one or more of these ${exact(hop.parents)} inputs`),
      throughState(hop.throughState, "earlier row", false)),
    branches(hop, origin),
  ])];
}

function outcome(hop) {
  if (hop.failed) {
    return el("div.detail.bad", "Its batch failed.");
  }
  if (hop.skipped) {
    return el("div.detail.warn", "skip_if_expression dropped it.");
  }
  if (hop.branches.length === 0) {
    return hop.changes.length > 0 ? el("div.detail", "It gave no output then.") : el("div.detail.warn", "The trail ends here: no output, no timer, no change of state.");
  }
  return hop.parents > 1 && el("div.detail", `together with up to ${count(hop.parents - 1, "other input", exact)}`);
}

function effects(branch) {
  const verb = branch.row.kind === "timer" ? "Fired in " : "Read by ";
  const hops = branch.hops.map((hop) => [hopHeading(hop, verb, outcome(hop), throughState(hop.throughState, "later row", hop.branches.length === 0)), branches(hop, effects)]);
  return [branch.sinks.length > 0 && step("good", "Written to the sink ", commas(branch.sinks.map((sink) => el("b", localName(sink))))), forks(hops), ending(branch)];
}

async function fetchTrail(ref) {
  const { before, after } = await ask("trail", { row: ref });
  const { row } = before;
  return [
    heading(row.kind === "message" ? "row" : row.kind, streamLink(row.stream)),
    el("div.row.chosen", rowContent(row, false)),
    note("Id ", el("code", row.id)),
    section("Where it came from", el("div.trail", origin(before))),
    section("What it led to", el("div.trail", effects(after))),
  ];
}

export function trailView(ref) {
  const element = el("div");
  let shownAt; // the number of batches at the last refresh
  const refresh = async () => {
    if (shownAt === undefined) {
      shownAt = status.batches;
      await load(element, () => fetchTrail(ref));
    } else if (shownAt !== status.batches && status.phase !== "running") {
      // The trail stands still while the run goes on, and stays as it is once its batch has been dropped.
      shownAt = status.batches;
      await fetchTrail(ref).then((content) => update(element, content), () => {});
    }
  };
  return { element, refresh };
}
