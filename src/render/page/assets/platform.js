// A platform: the distribution of each procedure's times, and the costs that bounds use.

import { box, caption, diamond, legend, level, logScale, picture, upright } from "./charts.js";
import { card, cards, html, note, section } from "./dom.js";
import { count, grouped, heaviestFirst, instant, largest, listed, time } from "./format.js";
import { numbers, table, texts } from "./table.js";

/** The ranks, in thousandths, that each box spans, and its height. */
const BOXES = [
  [10, 990, 6],
  [100, 900, 14],
];

export function spreadLegend(fills) {
  return legend([
    ...fills,
    [box("preempted", 0, 1, 0, 14), "10% to 90% of the samples"],
    [box("preempted", 0, 1, 4, 6), "1% to 99%"],
    [level("stem", 7), "all"],
    [diamond(0.5, 7), "median"],
  ]);
}

/** Each row has a `label` and a `fill`, and either `quantiles_ns` at `ranks` or the reason why it was `skipped`. */
function spreads(rows, ranks) {
  const measured = rows.filter((row) => row.quantiles_ns);
  const least = measured.reduce((least, row) => Math.min(least, row.quantiles_ns[0]), Infinity);
  const scale =
    measured.length > 0 && logScale(least, largest(measured.map((row) => row.quantiles_ns.at(-1))), 3);
  const number = (text, kind = "") => html("span", { class: `number ${kind}` }, text);
  const line = ({ label, fill, samples, quantiles_ns: quantiles }) => {
    const at = (rank) => quantiles[ranks.indexOf(rank)];
    const x = (rank) => scale.share(at(rank));
    const title = `${count(samples)} samples, from ${time(at(0))} to ${time(at(1000))}`;
    const plot = picture(
      20,
      title,
      scale.decades.map((ns) => upright("grid", scale.share(ns), -1, 21)),
      level("stem", 10, x(0), x(1000)),
      [0, 1000].map((rank) => upright("stem", x(rank), 6, 14)),
      BOXES.map(([low, high, height]) =>
        box(fill, x(low), Math.max(x(high), x(low) + 0.01), 10 - height / 2, height, low === 100 && title),
      ),
      diamond(x(500), 10),
    );
    return [html("span", {}, label), plot, number(time(at(500))), number(time(at(990)))];
  };
  const skipped = grouped(
    rows.filter((row) => row.skipped),
    (row) => row.skipped,
  );
  return [
    scale &&
      html(
        "div",
        { class: "bars four" },
        html("span"),
        picture(
          16,
          null,
          scale.ticks.map((ns) => caption(instant(ns), scale.share(ns), 11)),
        ),
        number("median", "note"),
        number("p99", "note"),
        measured.map(line),
      ),
    skipped.map(([reason, those]) => {
      const cases = those.map((row) => row.label).join("; ");
      return note(`Skipped${cases && ` (${cases})`}: ${reason}.`);
    }),
  ];
}

function conditions({ case: name, placement, cache }) {
  return [name, placement && (placement === "same" ? "one core" : "two cores"), cache];
}

/** A procedure's card. What all its cases share stands in the title, and `row` gets a case with the rest. */
export function procedureCard([name, results], ranks, row) {
  const shared = conditions(results[0]).map(
    (word, at) => results.every((one) => conditions(one)[at] === word) && word,
  );
  const own = (result) => conditions(result).filter((word, at) => word && !shared[at]);
  const title = [name, " ", html("span", { class: "note" }, shared.filter(Boolean).join(", "))];
  return card(
    title,
    spreads(
      results.map((result) => ({ ...result, ...row(result, own(result)) })),
      ranks,
    ),
  );
}

/**
 * The results of each procedure, ordered so that warm stands beside cold and one core beside two.
 * Procedures that have more of those four cases come first.
 */
export function byProcedure(results) {
  const rank = (result) => 2 * (result.placement !== "same") + (result.cache !== "warm");
  const inOrder = (own) =>
    grouped(own, (result) => result.case).flatMap(([, same]) =>
      same.sort((one, other) => rank(one) - rank(other)),
    );
  const procedures = grouped(results, (result) => result.name).map(([name, own]) => [name, inOrder(own)]);
  return heaviestFirst(procedures, ([, own]) => new Set(own.map(rank)).size);
}

export function proceduresSection({ platform }) {
  if (!platform?.results.length) return null;
  const row = (result, own) => ({
    label: own.join(", "),
    fill: result.cache === "warm" ? "running" : "spinning",
  });
  const one = (procedure) => procedureCard(procedure, platform.ranks, row);
  return section(
    "procedures",
    "Measurements",
    note("Each procedure has a logarithmic scale of its own."),
    spreadLegend([
      ["running", "warm caches"],
      ["spinning", "cold caches"],
    ]),
    cards(byProcedure(platform.results), 100, one, "flowing"),
  );
}

export function costsSection({ platform }) {
  if (!platform) return null;
  const { cost_names: names, meanings, costs, foreign, statistic } = platform;
  const isCharged = (at) => costs.some(({ ns }) => ns[at] > 0);
  const charged = [...names.keys()].filter(isCharged);
  const free = names.filter((_, at) => !isCharged(at));
  if (charged.length + foreign.length === 0) return null;
  const title = (core) => (core !== null ? `Core ${core}` : costs.length > 1 ? "Other cores" : "Time");
  const columns = [
    texts("Cost", (at) => names[at]),
    ...costs.map(({ core, ns }) => numbers(title(core), (at) => ns[at], time)),
    { title: "Meaning", cell: (at) => meanings[at] },
  ];
  const slowed = ({ core, interference_percent: percent }) =>
    percent > 0 &&
    note(
      `Execution times${core === null ? "" : ` on core ${core}`} grow by ${percent}% while other cores run.`,
    );
  const load = ({ name, cores, time_ns, period_ns }) =>
    note(
      `Foreign load ${name}: ${time(time_ns)} in every ${time(period_ns)}, on ${cores.length > 0 ? `core ${listed(cores)}` : "each core"}.`,
    );
  return section(
    "costs",
    "Costs",
    note("These are what bounds include.", statistic && ` Each is the ${statistic} of its samples.`),
    table(columns, charged),
    free.length > 0 && note(`Zero or not measured: ${free.join(", ")}.`),
    costs.map(slowed),
    foreign.map(load),
  );
}
