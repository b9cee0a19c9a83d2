// The view of a computation, in which a key can be looked up.

import { ask } from "./api.js";
import { address, el, update } from "./dom.js";
import { duration, exact, localName, time } from "./format.js";
import { computationName, computations, hasTimers, isHeld, resourceLink, status, streamLink } from "./model.js";
import { facts, failureCard, heading, json, load, note, section } from "./parts.js";

function lagText(lag) {
  return el(lag.stalled || isHeld(lag) ? "span.warn" : "span", lag.text || "none");
}

function figures(name) {
  const { inputs, outputs, own, states, joined, resources } = computations.get(name);
  const now = status.computations[name];
  return [
    status.failure?.computation === name && failureCard(status.failure),
    now.retries.count > 0 && el("section.failure",
      el("h3", `Attempts that failed and were made again: ${exact(now.retries.count)}`), el("pre", now.retries.lastError)),
    facts(
      ["Rows", `${exact(now.rowsIn)} in, ${exact(now.rowsOut)} out`],
      ["Late rows", now.late > 0 && el("span.warn", exact(now.late))],
      ["Dead letters", now.deadLetters > 0 && el("span.bad", exact(now.deadLetters))],
      ["Keys", states.length > 0 && exact(now.keys)],
      ["Timers", hasTimers(name) && `${exact(now.timers)} pending, ${exact(now.timersFired)} fired`],
      ["Watermark", time(now.watermark)],
      ["Lag", lagText(now.lag)],
      ["Greatest lag", now.greatestLag.text !== "" && lagText(now.greatestLag)],
      ["Through timers", !now.greatestLag.byTimer && now.greatestTimerLag.byTimer && lagText(now.greatestTimerLag)],
      ["CPU", duration(now.cpuSeconds)],
      ["Reads", inputs.map(streamLink)],
      ["Writes", outputs.map(streamLink)],
      ["Timers, visits", own.map(streamLink)],
      ["Joins", joined],
      ["Resources", resources.map(resourceLink)]),
  ];
}

async function fetchKey(computation, query) {
  const { key, states, timers, moreTimers } = await ask("key", [["computation", computation], ...query]);
  const kept = states.filter(({ value }) => value !== "null");
  const absent = states.filter(({ value }) => value === "null").map(({ table }) => localName(table));
  return [
    el("p", "Key ", json(key)),
    kept.map(({ table, value }) => el("div.row", el("div.line", el("span.pill", "state"), el("b", localName(table))), json(value))),
    timers.map(({ stream, trigger, eventTime }) => el("div.row",
      el("div.line", el("span.pill", "timer"), el("b", localName(stream))),
      el("div", `fires at ${time(trigger)}`), el("div.quiet", `event time ${time(eventTime)}`))),
    moreTimers > 0 && note(`And ${exact(moreTimers)} more timers.`),
    absent.length > 0 && note(`It has nothing in ${absent.join(", ")}.`),
    timers.length === 0 && note("It has no pending timers."),
  ];
}

async function fetchRecentKeys(computation) {
  const keys = (await ask("keys", { computation })).filter(({ ref }) => ref);
  return keys.length > 0 && [el("span.quiet", "Recent:"), keys.map(({ ref, data }) =>
    el("a.chip", { href: address({ computation, key: ref }) }, json(data)))];
}

function keyLookup(name, ref) {
  const fields = computations.get(name).keyColumns.map((column) =>
    el("input", { placeholder: column, "aria-label": column, autocomplete: "off", spellcheck: false }));
  const form = el("form", fields, el("button", "Look up"));
  const recent = el("div.chips");
  const result = el("div.found", { "aria-live": "polite" });

  let query = ref && [["key", ref]];
  const lookUp = () => query && load(result, () => fetchKey(name, query));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    query = fields.map((field) => ["value", field.value]);
    lookUp();
  });

  let shownAt; // the number of batches at the last refresh
  const refresh = async () => {
    if (shownAt === status.batches) {
      return;
    }
    shownAt = status.batches;
    lookUp(); // It waits for a slow batch, which the rest of the page must not.
    if (!recent.hasChildNodes() || status.phase !== "running" || !recent.matches(":hover, :focus-within")) {
      await load(recent, () => fetchRecentKeys(name));
    }
  };
  return { element: section("A key's state and timers", form, result, recent), refresh };
}

export function computationView(name, key) {
  const { states, own } = computations.get(name);
  const summary = el("div");
  const lookup = states.length + own.length > 0 && keyLookup(name, key);
  const refresh = async () => {
    update(summary, figures(name));
    await lookup.refresh?.();
  };
  const rest = lookup.element ?? note("It keeps no state and sets no timers.");
  return { element: el("div", heading("computation", computationName(name)), summary, rest), refresh };
}
