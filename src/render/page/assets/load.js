// Each core's load: over time if there is a trace, and otherwise as the wcets give it.

import { box, caption, legend, level, picture, stack, timeAxis } from "./charts.js";
import { card, cards, html, note, section } from "./dom.js";
import { counted, grouped, heaviestFirst, instant, largest, listed, percent, sum, time } from "./format.js";

const SHARES = { running: "running", spinning: "spinning", taken: "taken by the host or the kernel" };
const MOST_COLUMNS = 100;
const PLOT_HEIGHT = 80;

/** What each task puts on its core, and on those of its pool. */
function demands(tasks) {
  return tasks.flatMap(
    ({ name, core, load, period_ns: period, pool_ns: pool = 0, workers = [], ...rest }) => [
      { name, core, share: (load ?? rest.wcet_ns / period) + pool / period },
      ...workers.map((worker) => ({ name, core: worker, share: pool / period })),
    ],
  );
}

function taskLoad(demand) {
  return demand.share;
}

/** One core's slots, joined into columns. Each has the share of its time for each of `SHARES`. */
function loadColumns(spent, slot, end) {
  const joined = Math.ceil(spent.running.length / MOST_COLUMNS);
  return Array.from({ length: Math.ceil(spent.running.length / joined) }, (_, at) => {
    const [from, until] = [at * joined * slot, Math.min((at + 1) * joined * slot, end)];
    const share = (kind) => sum(spent[kind].slice(at * joined, (at + 1) * joined)) / (until - from);
    return { from, until, shares: Object.keys(SHARES).map(share) };
  });
}

function loadOverTime({ overview, end_ns: end }, core, planned) {
  const spent = overview.cores[core];
  const columns = loadColumns(spent, overview.slot_ns, end);
  const y = (share) => PLOT_HEIGHT * (1 - share);
  const column = ({ from, until, shares }) =>
    Object.keys(SHARES).map((fill, at) => {
      const title = `${instant(from, end)}: ${percent(shares[at])} ${fill}`;
      const top = y(sum(shares.slice(0, at + 1)));
      return (
        shares[at] > 0 && box(`${fill} block`, from / end, until / end, top, PLOT_HEIGHT * shares[at], title)
      );
    });
  const means = Object.keys(SHARES).filter((kind) => kind === "running" || sum(spent[kind]) > 0);
  const text =
    `On average ${means.map((kind) => `${percent(sum(spent[kind]) / end)} ${kind}`).join(", ")}. ` +
    `The busiest ${time(columns[0].until)} had ${percent(largest(columns.map((one) => sum(one.shares))))}. ` +
    `Its tasks' wcets make ${percent(planned)}.`;
  const mark = (share) => [
    level("grid", y(share)),
    caption(`${share * 100}%`, 0, y(share) + 4, { dx: -5, "text-anchor": "end" }),
  ];
  const plot = picture(
    PLOT_HEIGHT + 18,
    `The load of core ${core} over time`,
    timeAxis(end, PLOT_HEIGHT),
    [0, 0.5, 1].map(mark),
    columns.map(column),
    planned > 0 && planned <= 1 && level("bound", y(planned)),
  );
  return [html("div", { class: "plot" }, plot), note(text)];
}

function loadByTask(tasks, planned) {
  const heaviest = heaviestFirst(tasks, taskLoad);
  const share = (task) => `${task.name} ${percent(taskLoad(task))}`;
  const parts = heaviest.map((task) => ({ fill: "running block", size: taskLoad(task), title: share(task) }));
  const whole = Math.max(1, planned);
  return [
    picture(22, "The load by task", box("track", 0, 1 / whole, 2, 18), stack(parts, whole, 2, 18)),
    note(
      `${percent(planned)} from ${counted(tasks.length, "task")}`,
      tasks.length > 0 && `: ${listed(heaviest.map(share))}`,
      ".",
    ),
  ];
}

export function loadSection({ system, trace }) {
  if (!system?.tasks.length) return null;
  const tasksOn = new Map(grouped(demands(system.tasks), (task) => task.core));
  const traced = trace?.end_ns > 0;
  const isUsed = ([kind]) => trace.overview.cores.some((spent) => sum(spent[kind]) > 0);
  const one = (core) => {
    const tasks = tasksOn.get(core) ?? [];
    const planned = sum(tasks.map(taskLoad));
    return card(`Core ${core}`, traced ? loadOverTime(trace, core, planned) : loadByTask(tasks, planned));
  };
  return section(
    "load",
    "Load",
    traced
      ? legend([...Object.entries(SHARES).filter(isUsed), [level("bound", 7), "wcet ÷ period, summed"]])
      : note(
          "Each task's wcet, with any pool's stages, as a share of its period, without spinning or overheads.",
        ),
    cards([...Array(system.core_count).keys()], 16, one, "wide"),
  );
}
