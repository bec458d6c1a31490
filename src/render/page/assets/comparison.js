// Two platforms or two runs: each figure of both sides, and their distributions on one scale.

import { box, legend, picture } from "./charts.js";
import { cards, html, note, section, status } from "./dom.js";
import { count, grouped, largest, NOTHING, time, words } from "./format.js";
import { byProcedure, procedureCard, spreadLegend } from "./platform.js";
import { numbers, table, texts } from "./table.js";

const SIDES = { old: "spinning", new: "running" };
const GROUPS = { costs: "Cost", measured: "Procedure", tasks: "Task" };

function sideNames(comparison) {
  return Object.entries(SIDES).map(([side, fill]) => [fill, `${side}: ${comparison[side].file}`]);
}

function changeColumns(group, rows) {
  const figure = (side) => ({
    ...numbers(side === "old" ? "Old" : "New", (row) => row[side]),
    cell: (row) => {
      if (row.unit === "ns" || row[side] === null) return time(row[side]);
      return count(row[side]) + (row.unit === "percent" ? "%" : "");
    },
  });
  const both = (row) => {
    const bar = ([side, fill], at) =>
      box(fill, 0, row[side] / largest([row.old, row.new]) || 0, 1 + 9 * at, 7);
    return picture(18, null, Object.entries(SIDES).map(bar));
  };
  const signed = (change) => (change === null ? NOTHING : `${change > 0 ? "+" : ""}${change.toFixed(1)}%`);
  return [
    texts(GROUPS[group] ?? words(group), (row) => (row.detail ? `${row.name}: ${row.detail}` : row.name)),
    figure("old"),
    figure("new"),
    numbers("Change", (row) => row.change_percent, signed),
    { title: "Old above new", kind: "chart", cell: both },
    rows.some((row) => row.regressed) && {
      title: "Status",
      kind: "verdicts",
      cell: (row) => row.regressed && status("bad", "regressed"),
    },
  ];
}

export function changesSection({ comparison }) {
  if (!comparison) return null;
  const one = ([group, rows]) => [
    html(
      "h3",
      {},
      group === "measured"
        ? `Measurements, by their ${comparison.statistic}`
        : `${GROUPS[group] ?? words(group)}s`,
    ),
    table(changeColumns(group, rows), [
      ...rows.filter((row) => row.regressed),
      ...rows.filter((row) => !row.regressed),
    ]),
  ];
  return section(
    "changes",
    "Changes",
    note("Smaller is better. Each pair of bars has a scale of its own."),
    legend(sideNames(comparison)),
    grouped(comparison.rows, (row) => row.group).map(one),
  );
}

export function distributionsSection({ comparison, distributions }) {
  if (!comparison) return null;
  const compared = new Set(comparison.rows.filter((row) => row.group !== "costs").map((row) => row.name));
  const results = Object.keys(SIDES)
    .flatMap((side) => distributions[side].map((result) => ({ ...result, side })))
    .filter((result) => compared.has(result.name));
  if (results.length === 0) return null;
  const row = ({ side }, own) => ({ label: [side, ...own].join(", "), fill: SIDES[side] });
  const one = (procedure) => procedureCard(procedure, distributions.ranks, row);
  return section(
    "distributions",
    "Distributions",
    note("Each chart has a logarithmic scale of its own."),
    spreadLegend(sideNames(comparison)),
    cards(byProcedure(results), 100, one, "flowing"),
  );
}
