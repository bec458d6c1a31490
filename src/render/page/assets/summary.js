// The top of the page: the verdict, its evidence, and the main figures.

import { html, note, status } from "./dom.js";
import { count, heaviestFirst, sum, time } from "./format.js";

/** The commands put names between backticks. */
function sentence(text) {
  return text
    .trim()
    .split(/`([^`]+)`/)
    .map((piece, at) => (at % 2 ? html("code", {}, piece) : piece));
}

/** How near a task is to its deadline, as a share of it. */
export function pressure(task) {
  const bound = task.response_ns === null ? Infinity : (task.response_ns ?? 0);
  return Math.max(bound, task.observed_ns ?? 0) / task.deadline_ns;
}

/** Those that missed a deadline, and then the rest. */
export function mostPressedFirst(tasks) {
  const byObserved = heaviestFirst(tasks, (task) => (task.observed_ns ?? 0) / task.deadline_ns);
  return heaviestFirst(heaviestFirst(byObserved, pressure), (task) => Number(task.missed > 0));
}

function mainFigures({ system, trace }) {
  const tasks = system?.tasks ?? [];
  const total = (key) => tasks.some((task) => key in task) && count(sum(tasks.map((task) => task[key])));
  return [
    ["Missed deadlines", total("missed")],
    ["Jobs", total("jobs")],
    ["Tasks", tasks.length > 0 && count(tasks.length)],
    ["Least slack", system?.slack],
    ["Shared data", system?.memory_bytes > 0 && `${count(system.memory_bytes)} B`],
    ["Start-up", system?.startup && time(system.startup.makespan_ns)],
    ["Traced", trace && time(trace.end_ns, Math.floor)],
  ].filter(([, value]) => value);
}

export function summary(data) {
  const { about, tone, verdict } = data.page;
  const evidence = verdict.split("\n").filter((line) => line.trim());
  // Of a run, the count of misses and the verdict stand together.
  const headline = evidence.splice(0, /^[\d,]+ missed deadline/.test(verdict) ? 2 : 1).join(" ");
  const figure = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  const figures = mainFigures(data);
  return [
    html("h1", {}, data.title),
    html(
      "div",
      { class: `verdict ${tone}` },
      html("p", {}, status(tone, sentence(headline))),
      evidence.map((line) => html("p", {}, sentence(line))),
    ),
    figures.length > 0 && html("dl", { class: "figures" }, figures.map(figure)),
    note(sentence(about.replaceAll("\n", " "))),
  ];
}
