// The view of a stream, with its latest rows.

import { ask } from "./api.js";
import { el, update } from "./dom.js";
import { exact, perSecond, time } from "./format.js";
import { averageRateOf, computationLink, rowsOf, status, streamName, streams, watermarkOf } from "./model.js";
import { facts, heading, load, note, rowCard, section } from "./parts.js";

const kinds = { message: "stream", timer: "timer stream", visit: "key visitor" };
const typingMillis = 150;

// Searches outlast the view, so that the Back button finds them.
const searches = new Map();

async function fetchRows(stream, containing) {
  const { rows, isPartial } = await ask("rows", { stream, containing });
  if (rows.length > 0) {
    return rows.map((row) => rowCard(row, false));
  }
  return note(containing ? `No ${isPartial ? "recent " : ""}row contains this text.` : `No ${isPartial ? "recent " : ""}rows.`);
}

export function streamView(name) {
  const { kind, writer, readers, sinks } = streams.get(name);
  const figures = el("div");
  const rows = el("div.rows");
  const search = el("input", { type: "search", placeholder: "Only rows that contain…", "aria-label": "Only rows that contain", spellcheck: false });
  search.value = searches.get(name) ?? "";

  let listedAt; // the number of rows that the stream had when they were listed
  const list = () => {
    listedAt = rowsOf(name);
    searches.set(name, search.value);
    return load(rows, () => fetchRows(name, search.value));
  };
  let typing;
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(list, typingMillis);
  });

  const refresh = async () => {
    update(figures, facts(
      ["Rows", exact(rowsOf(name)) + (status.streams.seconds >= 1 ? `, on average ${perSecond(averageRateOf(name))}` : "")],
      ["Watermark", time(watermarkOf(name))],
      ["Written by", writer !== "" && computationLink(writer)],
      ["Read by", readers.map(computationLink)],
      ["Sinks", sinks]));
    // Rows stand still while the user is choosing one.
    const isInUse = status.phase === "running" && listedAt > 0 && rows.matches(":hover, :focus-within");
    if (listedAt !== rowsOf(name) && !isInUse) {
      await list();
    }
  };
  return { element: el("div", heading(kinds[kind], streamName(name)), figures, section("Latest rows, newest first", search, rows)), refresh };
}
