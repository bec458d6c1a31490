// Draws one lane. The number of shapes is limited by the width, however many stretches are in view.

import { svg } from "./dom.js";
import { clamp } from "./format.js";
import { during, HAS_CORE } from "./lanes.js";

export const LANE_HEIGHT = 24;
const [TOP, TALL] = [3, 16];
/** Where stretches are narrower than this on average, each column this wide shows their shares. */
const COLUMN = 3;
const LETTER_WIDTH = 7;

export const STATES = {
  running: "running",
  holding: "holding a lock",
  spinning: "spinning",
  suspended: "suspended on a lock",
  blocked: "blocked",
  preempted: "preempted",
  waiting: "not ready",
  taken: "stolen time",
};

/** A job that has the core is tall, and one that is only preempted or not ready is a thin line. */
export function stateHeight(state) {
  if (HAS_CORE.has(state) || state === "taken") return TALL;
  return state === "preempted" || state === "waiting" ? 4 : 10;
}

export function arrivalSign(x, y) {
  return `M${x.toFixed(1)} ${y - 6}l3.5 6h-7z`;
}

export function lateSign(x, y) {
  return `M${(x - 4).toFixed(1)} ${y - 4}l8 8m0-8l-8 8`;
}

function rectangle(x, width, y, height) {
  return `M${x.toFixed(1)} ${y.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}h${(-width).toFixed(1)}z`;
}

function eachStretch(stretches, x, add) {
  for (const { from, until, state } of stretches) {
    const height = stateHeight(state);
    add(state, rectangle(x(from), Math.max(0.7, x(until) - x(from)), TOP + (TALL - height) / 2, height));
  }
}

function eachColumn(stretches, x, width, add) {
  const columns = Math.ceil(width / COLUMN);
  const shares = new Map(Object.keys(STATES).map((state) => [state, new Float64Array(columns)]));
  for (const { from, until, state } of stretches) {
    const [left, right, own] = [x(from) / COLUMN, x(until) / COLUMN, shares.get(state)];
    for (let at = Math.max(0, Math.floor(left)); at < Math.min(right, columns); at++) {
      own[at] += Math.min(right, at + 1) - Math.max(left, at);
    }
  }
  for (let at = 0; at < columns; at++) {
    let top = TOP + TALL;
    for (const [state, own] of shares) {
      top -= own[at] * TALL;
      if (own[at] * TALL >= 0.05) add(state, rectangle(at * COLUMN, COLUMN, top, own[at] * TALL));
    }
  }
}

/** Names the task on a core's lane, and the function or else the lock on a task's, wherever there is room. */
function names(lane, stretches, calls, x) {
  const runs = [...calls];
  for (const { from, until, task, lock, by, state } of calls.length > 0 ? [] : stretches) {
    const [name, last] = [
      lane.task ? (lock ?? (stateHeight(state) > 4 ? by : null)) : task?.name,
      runs.at(-1),
    ];
    if (last && last.name === name && last.until === from) last.until = until;
    else runs.push({ name, from, until });
  }
  const fits = ({ name, from, until }) => name && x(until) - x(from) > name.length * LETTER_WIDTH + 8;
  const label = ({ name, from, until }) =>
    svg("text", { class: "inside", x: (x(from) + x(until)) / 2, y: TOP + 12, "text-anchor": "middle" }, name);
  const edges =
    lane.task && calls.length === 0 ? [] : runs.filter(({ from, until }) => x(until) - x(from) > 3);
  const d = edges.map(({ from }) => `M${x(from).toFixed(1)} ${TOP}v${TALL}`).join("");
  return [svg("path", { d, style: "stroke: var(--paper)" }), runs.filter(fits).map(label)];
}

function chosenMarks(job, task, x) {
  const limit = (kind, ns) => {
    const at = x(job.from + ns);
    return ns != null && svg("line", { class: kind, x1: at, x2: at, y1: 0, y2: LANE_HEIGHT });
  };
  return [
    svg("path", { class: "chosen", d: rectangle(x(job.from), x(job.until) - x(job.from), 1, TALL + 4) }),
    limit("bound", task.response_ns),
    limit("deadline", task.deadline_ns),
  ];
}

/** `view` has the times `from` and `until`, the `width`, the `grid`'s times and the `gaps` in the detail. */
export function drawLane(lane, { from, until, width, grid, gaps }, chosen) {
  const x = (at) => clamp(((at - from) / (until - from)) * width, -10, width + 10);
  const paths = new Map();
  const add = (kind, d) => paths.set(kind, (paths.get(kind) ?? "") + d);
  for (const at of grid) add("grid", `M${x(at).toFixed(1)} 0v${LANE_HEIGHT}`);
  for (const gap of gaps) add("absent", rectangle(x(gap.from), x(gap.until) - x(gap.from), 0, LANE_HEIGHT));

  const stretches = during(lane.stretches, from, until);
  const dense = stretches.length > width / 2;
  if (dense) eachColumn(stretches, x, width, add);
  else eachStretch(stretches, x, add);

  const jobs = during(lane.jobs, from, until);
  if (jobs.length < width / 10) for (const job of jobs) add("arrival", arrivalSign(x(job.from), LANE_HEIGHT));
  let lastLate = -Infinity;
  for (const job of during(lane.late, from, until)) {
    // One that ends beyond the view is marked at its edge.
    const at = Math.min(x(job.until) + 6, width - 5);
    if (at - lastLate <= 8) continue;
    lastLate = at;
    add("late", lateSign(at, TOP + TALL / 2));
  }
  return [
    [...paths].map(([kind, d]) => svg("path", { class: kind, d })),
    !dense && names(lane, stretches, during(lane.calls, from, until), (at) => clamp(x(at), 0, width)),
    chosen && chosenMarks(chosen, lane.task, x),
  ];
}
