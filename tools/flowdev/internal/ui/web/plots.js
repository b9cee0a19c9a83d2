// Turns the run's samples into the series of the two plots.

import { drawChart } from "./chart.js";
import { address, byId } from "./dom.js";
import { compact, perSecond, time } from "./format.js";
import { computations, streamName, streams } from "./model.js";

const rateSteps = 40;
const colours = 8;
const day = 86400;
const timeSteps = [
  [1, 2, 5, 10, 30],
  [1, 2, 5, 10, 30].map((minutes) => minutes * 60),
  [1, 2, 3, 6, 12].map((hours) => hours * 3600),
  [1, 2, 7, 14, 30, 91, 182, 365, 730, 1825, 3650].map((days) => days * day),
].flat();

const messageStreams = [...streams.values()].filter((stream) => stream.kind === "message");

// selectedStreams returns the selected stream, or the inputs of the selected computation.
function selectedStreams(selection) {
  const names = computations.get(selection.computation)?.inputs ?? [selection.stream];
  return names.map((name) => streams.get(name)).filter(Boolean);
}

// rates cuts the run into equal steps, since batches make the rate between two samples jump.
function rates(history, counted) {
  const total = (sample) => counted.reduce((sum, stream) => sum + sample.rows[stream.index], 0);
  const totalAt = (seconds) => {
    const next = history.findIndex((sample) => sample.seconds > seconds);
    if (next <= 0) {
      return total(history.at(next));
    }
    const [a, b] = [history[next - 1], history[next]];
    return total(a) + (total(b) - total(a)) * (seconds - a.seconds) / (b.seconds - a.seconds);
  };
  const step = history.at(-1).seconds / rateSteps;
  const points = Array.from({ length: rateSteps }, (_, i) => [(i + 1) * step, (totalAt((i + 1) * step) - totalAt(i * step)) / step]);
  return [[0, points[0][1]], ...points];
}

function drawThroughput(history, chosen) {
  const series = [
    { name: "from sources", colour: 0, points: rates(history, messageStreams.filter((stream) => stream.isInput)), isFilled: true },
    { name: "to sinks", colour: 2, points: rates(history, messageStreams.filter((stream) => stream.sinks.length > 0)), isFilled: true },
  ];
  if (chosen.length > 0) {
    series.push({ name: chosen.map((stream) => streamName(stream.name)).join(" + "), colour: 1, points: rates(history, chosen) });
  }
  const greatest = Math.max(1, ...series.flatMap((s) => s.points.map(([, rate]) => rate)));
  drawChart(byId("throughput"), { series, seconds: history.at(-1).seconds, range: [0, greatest], tick: compact, value: perSecond });
}

function drawWatermarks(history, chosen) {
  // A source's watermark is that of its reader's outputs.
  const written = messageStreams.filter((stream) => !stream.isInput);
  const shown = [...written, ...chosen.filter((stream) => !written.includes(stream))];
  const series = shown.map((stream, i) => ({
    name: streamName(stream.name),
    href: address({ stream: stream.name }),
    colour: i % colours,
    points: history.map((sample) => [sample.seconds, sample.watermarks[stream.index]]).filter(([, watermark]) => watermark > 0),
    isStepped: true,
    isDim: chosen.length > 0 && !chosen.includes(stream),
  }));
  // A watermark never goes back.
  const started = series.filter((s) => s.points.length > 0);
  const least = Math.min(...started.map((s) => s.points[0][1]));
  const greatest = Math.max(least + 1, ...started.map((s) => s.points.at(-1)[1]));
  const span = greatest - least;
  const [from, to] = span > 20 * day ? [0, 10] : span > day / 2 ? [5, 16] : [11, 19];
  drawChart(byId("watermarks"), {
    series, seconds: history.at(-1).seconds, range: started.length > 0 && [least, greatest],
    steps: timeSteps, tick: (seconds) => time(seconds).slice(from, to), value: time, empty: "No stream has a watermark yet.",
  });
}

export function drawPlots(history, selection) {
  if (history.at(-1)?.seconds > 0) {
    drawThroughput(history, selectedStreams(selection));
    drawWatermarks(history, selectedStreams(selection));
  } else {
    ["throughput", "watermarks"].forEach((id) => drawChart(byId(id), { series: [], empty: "Nothing has run yet." }));
  }
}
