// Each chain's tasks, and its latencies against their bounds.

import { bars, diamond, legend, upright } from "./charts.js";
import { card, cards, html, note, section, status } from "./dom.js";
import { largest, time } from "./format.js";

function chainStanding(chain) {
  const { deadline_ns: deadline, reaction_ns: reaction, observed_reaction_ns: observed } = chain;
  const above = (seen, bound) => bound !== null && seen > bound;
  if (above(observed, deadline)) return status("bad", "missed its deadline");
  const { age_limit_ns: limit, age_ns: age } = chain;
  if (above(chain.observed_age_ns, limit)) return status("bad", "exceeded its age limit");
  const mayExceed = (bound, most) => most !== null && (bound === null || bound > most);
  if (mayExceed(reaction, deadline) || mayExceed(age, limit)) return status("bad", "may be late");
  if (above(observed, reaction) || above(chain.observed_age_ns, chain.age_ns))
    return status("doubtful", "above bound");
  return (deadline !== null || limit !== null) && status("good", "in time");
}

function chainCard(chain, tasks) {
  const { deadline_ns: deadline, observed_reaction_ns: reaction, observed_age_ns: age } = chain;
  const times = [deadline, reaction, age, chain.reaction_ns, chain.age_ns, chain.age_limit_ns];
  const whole = 1.02 * largest(times);
  const row = (label, ns, observed, limit) => {
    const marks = [
      limit && upright("deadline", limit / whole, -1, 17),
      observed != null && diamond(observed / whole, 8),
    ];
    return { label, fill: "running", ns, marks };
  };
  const link = (index) => {
    const { name, core, period_ns: period } = tasks[index];
    return html(
      "li",
      {},
      html("div", {}, name, html("span", { class: "note" }, ` core ${core}, ${time(period)}`)),
    );
  };
  const facts = [
    deadline === null ? "It has no deadline." : `The deadline is ${time(deadline)}.`,
    chain.age_limit_ns && `The age limit is ${time(chain.age_limit_ns)}.`,
    chain.why_no_bound && `No bound is known: ${chain.why_no_bound}.`,
    reaction != null && `The longest reaction observed was ${time(reaction)}.`,
    age != null && `The oldest data observed was ${time(age)}.`,
  ];
  const rows = [
    row("reaction", chain.reaction_ns, reaction, deadline),
    row("data age", chain.age_ns, age, chain.age_limit_ns),
  ];
  return card(
    [chain.name, " ", chainStanding(chain)],
    html("ol", { class: "path" }, chain.path.map(link)),
    bars(rows, whole),
    note(facts.filter(Boolean).join(" ")),
  );
}

export function chainsSection({ system }) {
  if (!system?.chains?.length) return null;
  return section(
    "chains",
    "Chains",
    legend([
      ["running", "bound"],
      system.chains.some((chain) => chain.observed_age_ns != null) && [diamond(0.5, 7), "longest observed"],
      [upright("deadline", 0.5, 0, 14), "deadline"],
    ]),
    cards(system.chains, 12, (chain) => chainCard(chain, system.tasks), "wide"),
  );
}
