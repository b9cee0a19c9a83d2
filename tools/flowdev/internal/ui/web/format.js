// Numbers and times as text. Times are Unix seconds, and are shown in UTC.

const compactNumbers = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const exact = (n) => n.toLocaleString("en");
export const compact = (n) => compactNumbers.format(n).replace("K", "k");
export const count = (n, noun, format = compact) => `${format(n)} ${noun}${n === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
export const perSecond = (rate) => `${compact(rate < 10 ? Math.round(rate * 10) / 10 : rate)}/s`;

export function time(seconds) {
  const date = new Date(seconds * 1000);
  if (Number.isNaN(date.getTime())) {
    return `${seconds} s after 1970`;
  }
  return seconds === 0 ? "none yet" : date.toISOString().replace("T", " ").slice(0, -5);
}

// duration gives three digits below a minute, and two units from there on, as in 2h10m.
export function duration(seconds) {
  if (seconds < 60) {
    const [size, unit] = seconds < 1 ? [0.001, "ms"] : [1, "s"];
    return seconds === 0 ? "0" : Number((seconds / size).toPrecision(3)) + unit;
  }
  const [size, unit, partSize, partUnit] = seconds >= 172800 ? [86400, "d", 3600, "h"] : seconds >= 3600 ? [3600, "h", 60, "m"] : [60, "m", 1, "s"];
  const part = Math.floor(seconds % size / partSize);
  return Math.floor(seconds / size) + unit + (part > 0 ? part + partUnit : "");
}

// localName drops the computation from a name such as "count/totals".
export const localName = (name) => name.slice(name.lastIndexOf("/") + 1);
