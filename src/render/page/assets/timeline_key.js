// What stands above the lanes: their legend, what they leave out, and the overview of the whole trace.

import { box, legend, level, upright } from "./charts.js";
import { note, svg } from "./dom.js";
import { count, largest, percent, sum } from "./format.js";
import { arrivalSign, lateSign, STATES, stateHeight } from "./lanes_view.js";

export const STRIP_HEIGHT = 36;

export function timelineLegend(lanes, hasGaps) {
  const used = new Set(lanes.flatMap((lane) => [...new Set(lane.stretches.map(({ state }) => state))]));
  const swatch = ([state, meaning]) => {
    const height = stateHeight(state) * 0.85;
    return used.has(state) && [box(state, 0, 1, (14 - height) / 2, height), meaning];
  };
  return legend([
    ...Object.entries(STATES).map(swatch),
    [svg("path", { class: "arrival", d: arrivalSign(10, 10) }), "arrival"],
    lanes.some((lane) => lane.late.length > 0) && [
      svg("path", { class: "late", d: lateSign(10, 7) }),
      "ended late",
    ],
    [upright("bound", 0.5, 0, 14), "bound"],
    [upright("deadline", 0.5, 0, 14), "deadline"],
    hasGaps && ["absent", "not kept"],
  ]);
}

export function timelineNotes(trace, gaps, lanes) {
  const kept = 1 - sum(gaps.map(({ from, until }) => until - from)) / trace.end_ns;
  const unshown = sum(lanes.map(({ task, late }) => Math.max(0, (task?.missed ?? 0) - late.length)));
  const notes = [
    trace.parts.length > 1 && `${trace.parts.length} schedules stand end to end.`,
    !trace.realtime && "Priorities were not enforced, so who had the core between two events is a guess.",
    trace.lacks_sections &&
      "The trace records no accesses, so spinning shows as running, and blocking as not ready.",
    gaps.length > 0 &&
      `This page keeps ${percent(kept)} of the trace in detail, with each task's worst job and the latest jobs; the other charts cover all of it. ` +
        "For another stretch, give hemiola report the flag --around TIME.",
    unshown > 0 && `${count(unshown)} more missed deadlines are counted above, and not drawn here.`,
  ];
  return notes.filter(Boolean).map((text) => note(text));
}

/** A task's longest responses over the whole trace, against its bound, with a cross over each late one. */
export function wholeTrace(trace, { task, late }, gaps) {
  const { slot_ns: slot, tasks } = trace.overview;
  const longest = tasks[task.index].longest_ns;
  const most = Math.max(largest(longest), task.response_ns ?? 0, 1);
  const y = (ns) => 2 + (STRIP_HEIGHT - 2) * (1 - ns / most);
  const share = (at) => at / trace.end_ns;
  const bar = (ns, at) =>
    ns !== null && box("preempted", share(at * slot), share((at + 1) * slot), y(ns), STRIP_HEIGHT - y(ns));
  const cross = (place) => svg("svg", { x: `${place}%` }, svg("path", { class: "late", d: lateSign(0, 6) }));
  return [
    box("track", 0, 1, 0, STRIP_HEIGHT),
    gaps.map(({ from, until }) => box("absent", share(from), share(until), 0, STRIP_HEIGHT)),
    longest.map(bar),
    task.response_ns != null && level("bound", y(task.response_ns)),
    [...new Set(late.map((job) => Math.round(200 * share(job.until)) / 2))].map(cross),
  ];
}
