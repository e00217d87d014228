import { hueOfError } from "./colours.js";
import { button, html, svg } from "./dom.js";

const PLOT = { width: 820, height: 170, left: 44, top: 8, bottom: 8 };

function roundStep(span) {
  const power = 10 ** Math.floor(Math.log10(span / 4));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => span / step <= 5);
}

/**
 * A bar for each entry, in running order. An entry has a `name`, a `text`, and `bars` of
 * `[low, high, hue]`. `worst` orders the entries that are listed beside the plot.
 */
function plot({ title, caption, entries, worst, warp = (value) => value, ticks }, show) {
  const values = entries.flatMap((entry) => entry.bars.flatMap((bar) => bar.slice(0, 2)));
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const high = values.reduce((a, b) => Math.max(a, b), low + 1e-6);
  const room = PLOT.height - PLOT.top - PLOT.bottom;
  const yOf = (value) => PLOT.top + (room * (warp(high) - warp(value))) / (warp(high) - warp(low));
  const step = roundStep(high - low);
  const even = Array.from({ length: 11 }, (_, index) => (index - 5) * step);
  const axis = (ticks ?? even)
    .filter((tick) => tick >= low && tick <= high)
    .map((tick) => [
      svg("line", { class: "grid", x1: PLOT.left, x2: PLOT.width, y1: yOf(tick), y2: yOf(tick) }),
      svg("text", { x: PLOT.left - 6, y: yOf(tick) + 4 }, `${Number(tick.toPrecision(3))}`),
    ]);
  const pitch = Math.min((PLOT.width - PLOT.left) / entries.length, 48);
  const columns = entries.map((entry, index) => {
    const x = PLOT.left + index * pitch;
    const bars = entry.bars.map(([from, to, hue]) => {
      const height = Math.max(Math.abs(yOf(from) - yOf(to)), 0.5);
      const y = Math.min(yOf(from), yOf(to));
      return svg("rect", { class: hue, x: x + pitch * 0.1, y, width: pitch * 0.8, height });
    });
    const tip = svg("title", {}, `${entry.name}\n${entry.text}`);
    const target = svg("rect", { class: "target", x, y: 0, width: pitch, height: PLOT.height });
    return svg("g", { click: () => show(entry.name) }, tip, target, bars);
  });
  const viewBox = `0 0 ${PLOT.width} ${PLOT.height}`;
  const listed = [...entries].sort((a, b) => worst(b) - worst(a)).slice(0, 5);
  const row = ({ name, text }) =>
    html(
      "li",
      {},
      button(name, () => show(name), { class: "link" }),
      html("span", {}, text),
    );
  return html(
    "figure",
    { class: "card plot" },
    html("figcaption", {}, html("h3", {}, title), html("p", { class: "muted" }, caption)),
    svg("svg", { viewBox, role: "img", "aria-label": title }, axis, columns),
    html("ol", {}, listed.map(row)),
  );
}

function errorPlot(layers) {
  const capped = (layer) => Math.min(layer.snr_db, 60);
  const entries = layers.map((layer, index) => ({
    name: layer.nodes[0] ?? "",
    text: `${layer.snr_db.toFixed(1)} dB`,
    bars: [[0, capped(layer), hueOfError(layer.snr_db)]],
    index,
    decibels: layer.snr_db,
  }));
  const caption =
    "SQNR against float in dB, with the error of earlier layers, on one sample. " +
    "The lowest are listed.";
  return { title: "Error", caption, entries, worst: (entry) => -entry.decibels };
}

function rangePlot(layers) {
  const short = (value) => Number(Number(value).toPrecision(3));
  const entries = layers
    .filter(({ seen, held }) => [...seen, ...held].every(Number.isFinite))
    .map(({ nodes, seen, held }) => ({
      name: nodes[0] ?? "",
      text: `${short(seen[0])} to ${short(seen[1])}`,
      bars: [
        [Math.min(seen[0], held[0]), Math.max(seen[1], held[1]), "red"],
        [...held, "faded"],
        [Math.max(seen[0], held[0]), Math.min(seen[1], held[1]), "blue"],
      ],
      span: seen[1] - seen[0],
    }));
  const powers = [1, 10, 100, 1e3, 1e4, 1e5];
  const ticks = [0, ...powers, ...powers.map((power) => -power)];
  const caption =
    "That sample's values in blue, within the quantized range in grey. Red is clipped. " +
    "The widest are listed.";
  return { title: "Ranges", caption, entries, worst: ({ span }) => span, warp: Math.asinh, ticks };
}

function timePlot(times, kernels) {
  const total = times.reduce((sum, time) => sum + time.ms, 0);
  const entries = times.map(({ node, op, ms }) => ({
    name: node || op,
    text: `${ms.toFixed(3)} ms`,
    bars: [[0, ms, "violet"]],
    ms,
  }));
  const caption =
    `${total.toFixed(2)} ms in all, on one thread of the converting machine with ${kernels} kernels. ` +
    "It is a rough figure, and says nothing of an NPU.";
  return { title: "Latency", caption, entries, worst: ({ ms }) => ms };
}

/** `show` takes a node's name. */
export function plots({ layers, times, timed_on: kernels }, show) {
  return [errorPlot(layers), rangePlot(layers), timePlot(times, kernels)]
    .filter(({ entries }) => entries.length > 0)
    .map((spec) => plot(spec, show));
}
