// Draws lines over the time of the run, with axes, a legend, and the values under the pointer.

import { el, svg, update } from "./dom.js";
import { duration } from "./format.js";

const margin = { top: 8, right: 12, bottom: 20 };
const letterWidth = 6.5;
const maxValues = 8;
const runSteps = [0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21600, 86400];
const decimalSteps = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat();

// ticks returns at most about this many round numbers in a range.
function ticks([least, greatest], steps, most) {
  const step = steps.find((size) => (greatest - least) / size <= most) ?? (greatest - least) / most;
  const first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(greatest / step) - first + 1 }, (_, i) => (first + i) * step);
}

export function drawChart(figure, chart) {
  if (!figure.querySelector(".chart")) {
    figure.append(el("div.chart"), el("div.legend"), el("div.values", { hidden: "" }));
  }
  const [area, legend, values] = figure.querySelectorAll(":scope > div");
  // The panel has the same links, so the Tab key passes over these.
  update(legend, chart.series.map((s) =>
    el(`${s.href ? "a" : "span"}${s.isDim ? ".dim" : ""}`, s.href ? { href: s.href, tabindex: -1 } : {}, el(`i.swatch.colour${s.colour}`), s.name)));
  area.onpointermove = null;
  area.onpointerleave = () => { values.hidden = true; };
  if (!chart.range) {
    return update(area, el("p.quiet", chart.empty));
  }

  const { clientWidth: width, clientHeight: height } = area;
  const [least, greatest] = chart.range;
  const levels = ticks(chart.range, chart.steps ?? decimalSteps, 4);
  const left = 10 + letterWidth * Math.max(4, ...levels.map((level) => chart.tick(level).length));
  const x = (seconds) => left + (width - left - margin.right) * seconds / chart.seconds;
  const y = (value) => margin.top + (height - margin.top - margin.bottom) * (greatest - value) / (greatest - least);
  update(area, svg("svg", { width, height, role: "img", "aria-label": figure.querySelector("figcaption").textContent },
    levels.map((level) => [
      svg("line.grid", { x1: left, x2: x(chart.seconds), y1: y(level), y2: y(level) }),
      svg("text", { x: left - 8, y: y(level) + 4, "text-anchor": "end" }, chart.tick(level)),
    ]),
    ticks([0, chart.seconds], runSteps, width / 80).map((seconds) =>
      svg("text", { x: x(seconds), y: height - 4, "text-anchor": "middle" }, duration(seconds))),
    chart.series.toSorted((a, b) => Boolean(b.isDim) - Boolean(a.isDim)).map((s) => drawSeries(s, x, y, least))));

  area.onpointermove = ({ clientX }) => {
    const offset = clientX - area.getBoundingClientRect().left;
    const share = Math.min(Math.max((offset - left) / (x(chart.seconds) - left), 0), 1);
    showValues(values, chart, share * chart.seconds);
  };
}

function drawSeries({ points, colour, isStepped, isFilled, isDim }, x, y, floor) {
  if (points.length === 0) {
    return null;
  }
  const [first, ...rest] = points.map(([seconds, value]) => [x(seconds).toFixed(1), y(value).toFixed(1)]);
  const d = `M${first}` + rest.map(([px, py]) => (isStepped ? `H${px}V${py}` : `L${px},${py}`)).join("");
  return svg(`g.colour${colour}${isDim ? ".dim" : ""}`,
    isFilled && svg("path.fill", { d: `${d}V${y(floor)}H${first[0]}z` }),
    svg("path.series", { d }));
}

function showValues(values, chart, seconds) {
  const valueOf = (s) => s.points.findLast(([at]) => at <= seconds)?.[1] ?? 0;
  // The least come first, since those are the watermarks that lag.
  const series = chart.series.filter((s) => !s.isDim).sort((a, b) => valueOf(a) - valueOf(b));
  values.hidden = false;
  update(values,
    el("div.quiet", `after ${duration(seconds)}`),
    series.slice(0, maxValues).map((s) => el("div", el(`i.swatch.colour${s.colour}`), el("span", s.name), el("b", chart.value(valueOf(s))))),
    series.length > maxValues && el("div.quiet", `and ${series.length - maxValues} more`));
}
