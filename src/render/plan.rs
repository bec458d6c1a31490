//! The result of `hemiola plan`.

use std::cmp::Reverse;

use super::page::{Tone, Top};
use super::table::table;
use super::{CUT_SHORT, Render, causes, paragraphs, platform_line, startup, system};
use crate::commands::Outcome;
use crate::commands::plan::{Failure, Planned, Point, TradeOff};
use crate::commands::planning::Slack;
use crate::error::Result;
use crate::input::{counted, quoted};
use crate::plan::{Objective, Score};

impl Render for Planned {
    fn text(&self) -> String {
        let all = &self.rows.system;
        let text = paragraphs([
            Some(system::heading_with(all, &self.context)),
            Some(system::tasks(all)),
            system::resources(all, false),
            reasons(self),
            system::queues(all),
            system::chains(all),
            self.trade_off.as_ref().map(|one| trade_off(all.cores, one)),
            system::assumptions(all),
            Some(verdict(self)),
        ]);
        startup::text_after(all, text, self.startup.as_ref())
    }

    fn write_page(&self) -> Result<()> {
        let Some(content) = &self.context.page else { return Ok(()) };
        let verdict = startup::verdict_after(&self.rows.system, verdict(self), self.startup.as_ref());
        let about = platform_line(self.context.platform.as_deref());
        Top { about, tone: Tone::of(self.passes()), verdict }.write_system("plan", self, content)
    }
}

/// The costliest first.
fn reasons(Planned { rows, .. }: &Planned) -> Option<String> {
    let each = rows.system.resources.iter().zip(&rows.resources);
    let mut each: Vec<_> =
        each.filter_map(|(resource, why)| Some((quoted(&resource.name), why.as_ref()?))).collect();
    each.sort_by_key(|(_, why)| Reverse(why.extra_bytes));
    let lines = each.iter().map(|(name, why)| {
        format!("{name} takes {} more than a lock: {}.", counted(why.extra_bytes, "byte"), why.why_not_a_lock)
    });
    (!each.is_empty()).then(|| lines.collect::<Vec<_>>().join("\n"))
}

fn verdict(planned: &Planned) -> String {
    let Planned { options, plan, .. } = planned;
    let mut lines = plan.score.map(|score| success(planned, score)).unwrap_or_else(|| {
        let within = options.memory_budget.map_or(String::new(), |budget| format!(" within {}", counted(budget, "byte")));
        vec![if plan.proved {
            format!("No plan exists that meets every deadline{within}. The closest found is shown.")
        } else {
            format!("No plan was found that meets every deadline{within}, though one may exist. The closest is shown.")
        }]
    });
    lines.extend((plan.cut_short && !plan.proved).then(|| CUT_SHORT.into()));
    lines.extend(planned.failure.iter().flat_map(|failure| remedies(planned, failure)));
    lines.join("\n")
}

fn success(planned: &Planned, Score { memory, slack, .. }: Score) -> Vec<String> {
    let Planned { options, plan, .. } = planned;
    let (floor, cores) = (plan.lower_bound, counted(planned.cores_used, "core"));
    let least_memory = if floor >= memory {
        "no plan needs less memory".to_owned()
    } else {
        let gap = 100.0 * (memory - floor) as f64 / floor as f64;
        format!("no plan needs less than {floor} bytes, and this one is {gap:.1}% above that")
    };
    let claim = match (options.objective, plan.proved) {
        (Objective::Memory, true) => format!("Optimal: {least_memory}."),
        (Objective::Memory, false) => format!("Not proved optimal: {least_memory}."),
        (Objective::Slack, true) => "Optimal: no plan has more slack.".into(),
        (Objective::Slack, false) => "Not proved optimal: a plan with more slack may exist.".into(),
        (Objective::Cores, true) => format!("Optimal: it uses {cores}, and no plan uses fewer."),
        (Objective::Cores, false) => format!("Not proved optimal: it uses {cores}, and fewer may do."),
    };
    vec![
        system::verdict(&planned.rows.system),
        format!("The least slack is {} of a deadline.", Slack(slack)),
        claim,
    ]
}

fn remedies(planned: &Planned, failure: &Failure) -> Vec<String> {
    let (all, needed) = (&planned.rows.system, failure.cores_for_load);
    if all.schedulable {
        let memory =
            all.memory_bytes.map_or("more memory than can be counted".into(), |bytes| counted(bytes, "byte"));
        return vec![format!("It meets the deadlines with {memory}: raise --memory-budget.")];
    }
    let mut lines = causes::verdict(all, &failure.causes);
    lines.push(causes::factor(failure.execution_factor));
    lines.extend((needed > all.cores).then(|| format!("As it is, the load needs at least {needed} cores.")));
    lines
}

fn trade_off(cores: usize, TradeOff { trade_off, one_more_core }: &TradeOff) -> String {
    let row = |cores: usize, point: &Point| {
        vec![cores.to_string(), point.memory_bytes.to_string(), point.least_slack.to_string()]
    };
    let mut wider = one_more_core.clone().unwrap_or_default();
    wider.dedup();
    let rows = trade_off
        .iter()
        .map(|point| row(cores, point))
        .chain(wider.iter().map(|point| row(cores + 1, point)));
    let remark = match one_more_core.as_deref() {
        None => "\nOne more core would buy nothing, since every task is tied to its cores.",
        Some([]) => "\nNo plan was found with one more core.",
        Some(_) => "",
    };
    let table = table(&[">cores", ">bytes", ">least slack"], rows);
    format!("What more memory or one more core would buy:\n{table}{remark}")
}
