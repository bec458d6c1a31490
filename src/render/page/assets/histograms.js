// How each task's responses are spread.

import { box, caption, legend, level, picture, upright } from "./charts.js";
import { card, cards, html, note, section } from "./dom.js";
import { count, counted, largest, time } from "./format.js";
import { mostPressedFirst } from "./summary.js";

const BAR_HEIGHT = 60;

/** A histogram that overview.rs made, with the task's bound and deadline where they fall within it. */
export function histogram(task, { from_ns: from, until_ns: until, logarithmic, counts, median_ns, p99_ns }) {
  const scaled = logarithmic ? Math.log : (ns) => ns;
  const share = (ns) => (scaled(ns) - scaled(from)) / (scaled(until) - scaled(from));
  const edge = (share) => (logarithmic ? from * (until / from) ** share : from + (until - from) * share);
  const most = largest(counts);
  const y = (jobs) => BAR_HEIGHT * (1 - Math.log(2 * jobs) / Math.log(2 * most));
  const bar = (jobs, at) => {
    const [left, right] = from === until ? [0.48, 0.52] : [at / counts.length, (at + 1) / counts.length];
    const title = `${time(edge(left), Math.floor)} to ${time(edge(right))}: ${counted(jobs, "job")}`;
    return jobs > 0 && box("running block", left, right, y(jobs), BAR_HEIGHT - y(jobs), title);
  };
  const mark = (jobs) => [
    level("grid", y(jobs)),
    caption(jobs.toLocaleString("en", { notation: "compact" }), 0, y(jobs) + 4, {
      dx: -5,
      "text-anchor": "end",
    }),
  ];
  const limit = (kind, ns) =>
    ns != null && from < until && from <= ns && ns <= until && upright(kind, share(ns), -4, BAR_HEIGHT + 3);
  const plot = picture(
    BAR_HEIGHT + 18,
    `The responses of ${task.name}, from ${time(from, Math.floor)} to ${time(until)}`,
    (most > 2 ? [1, most] : [most]).map(mark),
    counts.map(bar),
    level("stem", BAR_HEIGHT),
    limit("bound", task.response_ns),
    limit("deadline", task.deadline_ns),
    from === until
      ? caption(time(from), 0.5, BAR_HEIGHT + 15)
      : [
          caption(time(from, Math.floor), 0, BAR_HEIGHT + 15),
          logarithmic && caption("log scale", 0.5, BAR_HEIGHT + 15),
          caption(time(until), 1, BAR_HEIGHT + 15),
        ],
  );
  const bound = task.response_ns != null ? `, bound ${time(task.response_ns)}` : "";
  return [
    html("div", { class: "plot" }, plot),
    note(`${count(task.jobs)} finished. Median ${time(median_ns)}, 99% within ${time(p99_ns)}${bound}.`),
  ];
}

export function histogramLegend() {
  return legend([
    ["running", "jobs, on a logarithmic scale so that a single one shows"],
    [upright("bound", 0.5, 0, 14), "bound"],
    [upright("deadline", 0.5, 0, 14), "deadline"],
  ]);
}

export function histogramsSection({ system, trace }) {
  const of = (task) => trace.overview.tasks[task.index].histogram;
  const tasks = trace ? mostPressedFirst(system.tasks.filter(of)) : [];
  const one = (task) => card(task.name, histogram(task, of(task)));
  return tasks.length > 0 && section("histograms", "Histograms", histogramLegend(), cards(tasks, 24, one));
}
