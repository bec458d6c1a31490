//! A plan in words and in JSON.

use std::path::Path;

use serde_json::{Value, json};

use super::common::paragraphs;
use super::page::{self, System};
use super::planning::percent;
use super::startup::Startup;
use super::table::table;
use super::{explain, summary};
use crate::analysis::{Analyzer, Late, Method};
use crate::error::Result;
use crate::input::{counted, quoted};
use crate::model::Model;
use crate::plan::{self, Objective, Obstacle, Options, Plan, Reason, Score, TradeOff, WHOLE_SLACK};
use crate::platform::Platform;
use crate::render::page::Tone;

pub struct Planned<'a> {
    pub model: &'a Model,
    pub platform: &'a Platform,
    pub options: &'a Options,
    pub plan: &'a Plan,
    pub reasons: Vec<Reason>,
    pub trade_off: Option<TradeOff>,
}

impl Planned<'_> {
    pub fn json(&self) -> Value {
        let Self { model, plan, .. } = *self;
        let mut result = super::json::result(model, &plan.choices, &plan.analysis);
        result["optimal"] = plan.is_optimal().into();
        result["lower_bound_bytes"] = (plan.lower_bound < u64::MAX).then_some(plan.lower_bound).into();
        result["search"] = match (plan.score, plan.proved) {
            (Some(_), _) => "found",
            (None, true) => "none_exists",
            (None, false) => "none_found",
        }
        .into();
        result["cut_short"] = plan.cut_short.into();
        result["cores_used"] = plan.cores_used().into();
        let slack = |score: &Score| score.slack as f64 / WHOLE_SLACK as f64;
        result["least_slack"] = plan.score.as_ref().map(slack).into();
        if plan.score.is_none() {
            result["execution_factor"] = (self.analyzer().factor(&plan.choices) as f64 / 1000.0).into();
        }
        for reason in &self.reasons {
            result["resources"][reason.resource]["why_not_a_lock"] = self.why(reason).into();
        }
        if let Some(TradeOff { curve, one_more_core }) = &self.trade_off {
            let point = |score: &Score| json!({"memory_bytes": score.memory, "least_slack": slack(score)});
            result["trade_off"] = curve.iter().map(point).collect();
            result["one_more_core"] =
                one_more_core.map(|scores| scores.iter().flatten().map(point).collect::<Value>()).into();
        }
        result
    }

    pub fn text(&self, platform_line: &str) -> String {
        let Self { model, plan, .. } = *self;
        let (choices, analysis) = (&plan.choices, &plan.analysis);
        let reasons = self.reasons.iter().map(|reason| {
            let name = quoted(&model.resources[reason.resource].name);
            format!(
                "{name} takes {} more than a lock: {}.",
                counted(reason.extra_bytes, "byte"),
                self.why(reason)
            )
        });
        let blocks = [
            Some(format!("{}\n{platform_line}", summary::heading(model))),
            Some(summary::tasks(model, choices, analysis, &[], |_| Vec::new())),
            summary::resources(model, choices, analysis, false),
            Some(reasons.collect::<Vec<_>>().join("\n")).filter(|lines| !lines.is_empty()),
            super::queues::text(model, analysis),
            summary::chains(model, analysis),
            self.trade_off.as_ref().map(|trade_off| self.trade_off_text(trade_off)),
            Some(self.verdict()),
        ];
        paragraphs(blocks)
    }

    pub fn write_page(&self, path: &Path, about: String, startup: Option<&Startup<'_>>) -> Result<()> {
        let (analyzer, choices, tone) =
            (&self.analyzer(), &self.plan.choices, Tone::of(self.plan.score.is_some()));
        let (mut result, verdict) = (self.json(), page::with_startup(self.model, self.verdict(), startup));
        result["startup"] = startup.map(Startup::json).into();
        System { command: "plan", analyzer, choices, result, about, tone, verdict }.write(path, None, &[])
    }

    fn verdict(&self) -> String {
        self.plan.score.map_or_else(|| self.failure(), |score| self.success(score))
    }

    fn analyzer(&self) -> Analyzer<'_> {
        Analyzer::new(self.model, self.platform, Method::Tight)
    }

    fn why(&self, reason: &Reason) -> String {
        let model = self.model;
        let consequence = |obstacle| match obstacle {
            Obstacle::Late(Late::Task(task)) => {
                format!("would make {} late", quoted(&model.tasks[task].name))
            }
            Obstacle::Late(Late::Chain(chain)) => {
                format!("would make the chain {} late", quoted(&model.chains[chain].name))
            }
            Obstacle::Late(Late::Queue(queue)) => {
                format!("could make {} overflow", quoted(&model.queues[queue].name))
            }
            Obstacle::TooManyLevels => "would need more priority levels than the platform has".into(),
            Obstacle::MoreBuffers => "would cost as much in other resources' buffers".into(),
            Obstacle::LessSlack => "would leave less slack".into(),
            Obstacle::Unexamined => "may work, but the time ran out".into(),
            Obstacle::Untried => "would work, but the search did not get to it".into(),
        };
        match reason.obstacles[..] {
            [] if model.resources[reason.resource].flow => "a flow cannot be one".into(),
            [] => "the model allows it none".into(),
            [(_, one), (_, other)] if one == other => format!("either lock {}", consequence(one)),
            ref each => each
                .iter()
                .map(|&(lock, obstacle)| format!("{lock} {}", consequence(obstacle)))
                .collect::<Vec<_>>()
                .join(", and "),
        }
    }

    fn success(&self, score: Score) -> String {
        let plan = self.plan;
        let least_memory = if plan.lower_bound >= score.memory {
            "no plan needs less memory".to_owned()
        } else {
            let gap = 100.0 * (score.memory - plan.lower_bound) as f64 / plan.lower_bound as f64;
            format!(
                "no plan needs less than {} bytes, and this one is {gap:.1}% above that",
                plan.lower_bound
            )
        };
        let cores = counted(plan.cores_used(), "core");
        let claim = match (self.options.objective, plan.proved) {
            (Objective::Memory, true) => format!("Optimal: {least_memory}."),
            (Objective::Memory, false) => format!("Not proved optimal: {least_memory}."),
            (Objective::Slack, true) => "Optimal: no plan has more slack.".into(),
            (Objective::Slack, false) => "Not proved optimal: a plan with more slack may exist.".into(),
            (Objective::Cores, true) => format!("Optimal: it uses {cores}, and no plan uses fewer."),
            (Objective::Cores, false) => format!("Not proved optimal: it uses {cores}, and fewer may do."),
        };
        let mut lines = vec![
            summary::verdict(self.model, &plan.analysis),
            format!("The least slack is {} of a deadline.", percent(score.slack)),
            claim,
        ];
        lines.extend(self.cut_short());
        lines.join("\n")
    }

    fn cut_short(&self) -> Option<String> {
        (self.plan.cut_short && !self.plan.proved)
            .then(|| "The search was cut short: a longer --time-limit may do better.".into())
    }

    /// Whether no plan exists or none was found, and what would have to change.
    fn failure(&self) -> String {
        let Self { model, plan, .. } = *self;
        let within = self
            .options
            .memory_budget
            .map_or(String::new(), |budget| format!(" within {}", counted(budget, "byte")));
        let mut lines = vec![if plan.proved {
            format!("No plan exists that meets every deadline{within}. The closest found is shown.")
        } else {
            format!(
                "No plan was found that meets every deadline{within}, though one may exist. The closest is shown."
            )
        }];
        lines.extend(self.cut_short());
        if plan.analysis.schedulable {
            let memory = plan
                .analysis
                .memory
                .map_or("more memory than can be counted".into(), |bytes| counted(bytes, "byte"));
            lines.push(format!("It meets the deadlines with {memory}: raise --memory-budget."));
            return lines.join("\n");
        }
        let analyzer = self.analyzer();
        lines.push(summary::verdict(model, &plan.analysis));
        lines.extend(explain::misses(model, &plan.analysis, &analyzer.explain(&plan.choices, 1).1));
        lines.push(explain::factor(analyzer.factor(&plan.choices)));
        let needed = plan::cores_for_load(model, self.platform);
        lines.extend(
            (needed > model.cores).then(|| format!("As it is, the load needs at least {needed} cores.")),
        );
        lines.join("\n")
    }

    fn trade_off_text(&self, trade_off: &TradeOff) -> String {
        let cores = self.model.cores;
        let row = |cores: usize, score: &Score| {
            vec![cores.to_string(), score.memory.to_string(), percent(score.slack)]
        };
        let mut wider: Vec<Score> = trade_off.one_more_core.into_iter().flatten().flatten().collect();
        wider.dedup_by_key(|score| (score.memory, score.slack));
        let rows = trade_off
            .curve
            .iter()
            .map(|score| row(cores, score))
            .chain(wider.iter().map(|score| row(cores + 1, score)));
        let remark = match trade_off.one_more_core {
            None => "\nOne more core would buy nothing, since every task is tied to its cores.",
            Some([None, None]) => "\nNo plan was found with one more core.",
            Some(_) => "",
        };
        format!(
            "What more memory or one more core would buy:\n{}{remark}",
            table(&[">cores", ">bytes", ">least slack"], rows)
        )
    }
}
