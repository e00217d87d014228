import { leavesOf } from "./model.js";

const SNR_STEPS = [
  [30, "green", "30 dB or more"],
  [20, "blue", "20 to 30 dB"],
  [10, "amber", "10 to 20 dB"],
  [-Infinity, "red", "under 10 dB"],
];

export function hueOfError(decibels) {
  return SNR_STEPS.find(([least]) => decibels >= least)[1];
}

function placement(node) {
  if (node.role !== "node") return undefined;
  if (node.device === "npu") return node.reason === "rewritten" ? "violet" : "blue";
  if (node.device === "host") return node.reason === "limit" ? "red" : "amber";
  return node.device && "faded";
}

/** Each way to colour: the hue of a node, and the legend, with the gravest last. */
export function colourings(data) {
  const precisions = { int8: "blue", int4: "green", int16: "violet", float: "amber" };
  return {
    placement: {
      hue: placement,
      legend: [
        ["faded", "dropped"],
        ["blue", data.network_device],
        ["violet", "rewritten"],
        ["amber", "host"],
        ["red", "falls back to the host"],
      ],
    },
    precision: {
      hue: (node) => precisions[node.precision],
      legend: Object.entries(precisions).map(([name, hue]) => [hue, name]),
    },
    error: {
      hue: (node) => node.layer && hueOfError(node.layer.snr_db),
      legend: SNR_STEPS.map(([, hue, name]) => [hue, name]),
    },
  };
}

/** A block takes the gravest hue of its nodes. */
export function hueOf(item, colouring) {
  const hues = new Set(leavesOf(item).map(colouring.hue));
  return colouring.legend.findLast(([hue]) => hues.has(hue))?.[0] ?? "plain";
}
