// The pieces that charts are made of. Places are shares of the width, so a chart fits any window or paper.

import { html, svg } from "./dom.js";
import { clamp, instant, largest, time } from "./format.js";

const HATCHES = {
  holding: ["holding", "M3 2v2M2 3h2", 1.2],
  spinning: ["spinning", "M-1 7L7-1M-1 1L1-1M5 7L7 5", 1.3],
  blocked: ["blocked", "M-1-1L7 7M5-1L7 1M-1 5L1 7", 1.3],
  suspended: ["suspended", "M3 0v6", 1.6],
  waiting: ["preempted", "M0 1.5h6M0 4.5h6", 1.6],
  interference: ["quiet", "M1.5 0.8v1.4M4.5 3.8v1.4", 1.4],
  taken: ["taken", "M0 0L6 6M0 6L6 0", 0.9],
  absent: ["rule", "M-1 7L7-1M-1 1L1-1M5 7L7 5", 3.2],
};

export function patterns() {
  const pattern = ([id, [colour, d, width]]) =>
    svg(
      "pattern",
      { id, width: 6, height: 6, patternUnits: "userSpaceOnUse" },
      svg("rect", { width: 6, height: 6, style: `fill: var(--${colour})` }),
      svg("path", { d, style: `stroke: var(--paper); stroke-width: ${width}` }),
    );
  return svg("svg", { class: "patterns", "aria-hidden": "true" }, Object.entries(HATCHES).map(pattern));
}

function across(share) {
  return `${(clamp(share || 0, 0, 1) * 100).toFixed(3)}%`;
}

/** Without a `label`, the picture only repeats the text beside it. With one, the keyboard reaches its titles. */
export function picture(height, label, ...children) {
  const element = svg(
    "svg",
    { height, role: label && "img", "aria-label": label, "aria-hidden": !label && "true" },
    children,
  );
  if (label && element.querySelector("title")) element.setAttribute("tabindex", 0);
  return element;
}

export function box(fill, from, until, y, height, title) {
  const width = across(Math.min(until, 1) - clamp(from, 0, 1));
  return svg("rect", { class: fill, x: across(from), width, y, height }, title && svg("title", {}, title));
}

export function upright(kind, share, y1, y2) {
  return svg("line", { class: kind, x1: across(share), x2: across(share), y1, y2 });
}

export function level(kind, y, from = 0, until = 1) {
  return svg("line", { class: kind, x1: across(from), x2: across(until), y1: y, y2: y });
}

export function caption(text, share, y, attributes = {}) {
  const anchor = share < 0.04 ? "start" : share > 0.96 ? "end" : "middle";
  return svg("text", { x: across(share), y, "text-anchor": anchor, ...attributes }, text);
}

/** A diamond, or an arrow if it lies beyond the right edge. */
export function diamond(share, y, kind = "observed") {
  const d = share > 1 ? "M-7-6L3 0L-7 6Z" : "M0-6L5 0L0 6L-5 0Z";
  return svg("svg", { x: across(share), y }, svg("path", { class: kind, d }));
}

/** Boxes end to end, of parts that each have a `fill`, a `size` and a `title`. */
export function stack(parts, whole, y, height) {
  let from = 0;
  return parts.map(({ fill, size, title }) => {
    from += size / whole;
    return size > 0 && box(fill, from - size / whole, from, y, height, title);
  });
}

/** Each entry is a fill or a drawing, and its meaning. */
export function legend(entries) {
  const entry = ([sign, meaning]) =>
    html("li", {}, picture(14, null, typeof sign === "string" ? box(sign, 0, 1, 1, 12) : sign), meaning);
  return html("ul", { class: "legend" }, entries.filter(Boolean).map(entry));
}

/** A labelled bar for each row, which has a `label`, a `fill` and a time `ns`. */
export function bars(rows, whole = largest(rows.map((row) => row.ns))) {
  const row = ({ label, fill, ns, marks }) => [
    html("span", {}, label),
    picture(16, null, box("track", 0, 1, 2, 12), box(fill, 0, ns / whole, 2, 12), marks),
    html("span", { class: "number" }, time(ns)),
  ];
  return html("div", { class: "bars" }, rows.map(row));
}

/** At most `most` + 1 round numbers from `from` to `until`. */
export function ticks(from, until, most) {
  const least = Math.max(1, (until - from) / most);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * decade).find((one) => one >= least);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(until / step) - first + 1 }, (_, at) => (first + at) * step);
}

/** Grid lines down to `y`, and under them the times from 0 to `until`. */
export function timeAxis(until, y) {
  return ticks(0, until, 5).map((at) => [
    upright("grid", at / until, 0, y + 3),
    caption(instant(at, until), at / until, y + 15),
  ]);
}

/** A logarithmic scale of times that ends at powers of ten, with up to `most` of them as its ticks. */
export function logScale(least, greatest, most) {
  const low = Math.floor(Math.log10(Math.max(least, 1)));
  const high = Math.max(low + 1, Math.ceil(Math.log10(Math.max(greatest, 1))));
  const decades = Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at));
  return {
    share: (ns) => (Math.log10(Math.max(ns, 1)) - low) / (high - low),
    decades,
    ticks: decades.filter((_, at) => at % Math.ceil(decades.length / most) === 0),
  };
}
