// The start-up schedule, and beside it the start-up that a trace recorded.

import { box, caption, legend, picture, timeAxis } from "./charts.js";
import { html, note, paged, section, svg } from "./dom.js";
import { grouped, largest, listed, NOTHING, time } from "./format.js";
import { numbers, table, texts } from "./table.js";

/** Neighbours that are narrower than this share of the chart are drawn as one. */
const NARROWEST_STEP = 0.002;
/** About how much of a wide chart one letter takes. */
const LETTER_SHARE = 0.007;

function stepLane(name, steps, whole) {
  const blocks = [];
  for (const step of [...steps].sort((one, other) => one.from - other.from)) {
    const last = blocks.at(-1);
    if (last && step.until - last.from < NARROWEST_STEP * whole) {
      Object.assign(last, { until: step.until, name: "several steps", fill: "running" });
    } else {
      blocks.push({ ...step });
    }
  }
  const block = ({ name, from, until, fill }) => [
    box(
      `${fill} block`,
      from / whole,
      until / whole,
      3,
      22,
      `${name}: ${time(until - from)} from ${time(from)}`,
    ),
    // The inner picture cuts a name off at the end of its step.
    until - from > (name.length + 1) * LETTER_SHARE * whole &&
      svg(
        "svg",
        { x: `${(100 * from) / whole}%`, width: `${(100 * (until - from)) / whole}%`, class: "clipped" },
        caption(name, 0, 18, { class: fill === "running" ? "inside" : "inside hatched", dx: 4 }),
      ),
  ];
  return html(
    "div",
    { class: "lane" },
    html("span", {}, name),
    picture(28, `The steps of ${name}`, blocks.map(block)),
  );
}

function stepChart(steps, whole) {
  const cores = grouped(steps, (step) => step.core).sort(([one], [other]) => one - other);
  return [
    cores.map(([core, own]) => stepLane(`core ${core}`, own, whole)),
    html("div", { class: "lane" }, html("span"), picture(20, null, timeAxis(whole, 1))),
  ];
}

function criticalPath(names, steps) {
  const times = new Map(steps.map((step) => [step.name, step.time_ns]));
  const link = (name) =>
    html("li", {}, html("div", {}, name, html("span", { class: "note" }, ` ${time(times.get(name))}`)));
  const list = html("ol", { class: "path" });
  return [html("h3", {}, "The critical path"), list, paged(list, () => names, 40, link).more];
}

export function startupSection({ system, trace }) {
  if (!system?.startup) return null;
  const {
    steps,
    makespan_ns: makespan,
    sequential_ns: sequential,
    critical_path,
    critical_path_ns,
  } = system.startup;
  const critical = new Set(critical_path);
  const ran = new Map((trace?.steps ?? []).map((step) => [step.step, step]));
  const planned = steps.map((step, index) => {
    const fill = critical.has(step.name) ? "spinning" : "running";
    return { ...step, from: step.start_ns, until: step.start_ns + step.time_ns, fill, ran: ran.get(index) };
  });
  const observed = planned
    .filter((step) => step.ran)
    .map(({ name, fill, ran }) => ({
      name,
      core: ran.core,
      from: ran.start_ns,
      until: ran.finish_ns,
      fill: ran.ok ? fill : "taken",
    }));
  const whole = Math.max(1, largest([...planned, ...observed].map((step) => step.until)));
  const columns = [
    texts("Step", (step) => step.name),
    numbers("Core", (step) => step.core, String),
    numbers("Start", (step) => step.from, time),
    numbers("Time", (step) => step.time_ns, time),
    ran.size > 0 && numbers("Took", ({ ran }) => ran && ran.finish_ns - ran.start_ns, time),
    {
      title: "Schedule",
      kind: "chart",
      cell: ({ fill, from, until }) =>
        picture(
          16,
          null,
          box("track", 0, 1, 2, 12),
          box(fill, from / makespan, Math.max(until / makespan, from / makespan + 0.003), 2, 12),
        ),
    },
    texts("After", (step) => listed(step.after.map((at) => steps[at].name)) || NOTHING),
  ];
  return section(
    "startup",
    "Start-up",
    note(`The schedule takes ${time(makespan)}, against ${time(sequential)} in sequence.`),
    legend([
      ["running", "a step"],
      ["spinning", `on the critical path of ${time(critical_path_ns)}, which no number of cores can shorten`],
      observed.some((step) => step.fill === "taken") && ["taken", "failed"],
    ]),
    stepChart(planned, whole),
    observed.length > 0 && [
      html("h3", {}, `As it ran, in ${time(largest(observed.map((step) => step.until)))}`),
      stepChart(observed, whole),
    ],
    criticalPath(critical_path, steps),
    table(
      columns,
      planned.sort((one, other) => one.from - other.from),
    ),
  );
}
