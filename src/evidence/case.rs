//! One system under test, and the comparison of its schedules with its bounds.

use std::fmt;

use crate::analysis::{Analyzer, Bounds, Method};
use crate::deployment::Deployment;
use crate::model::{Choices, Model, TaskId};
use crate::platform::Platform;
use crate::simulate::{Faults, Goal, Report, Schedule, Setup, Simulator, Storage, schedule, search};
use crate::time::Ns;

#[derive(Clone)]
pub struct Case {
    pub model: Model,
    pub platform: Platform,
    pub choices: Choices,
}

impl fmt::Debug for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}\n{}", self.model.source.text, self.platform.to_toml())
    }
}

impl Case {
    pub fn new(text: &str, platform: Platform) -> Self {
        let model = Model::parse("case.toml", text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        Self { choices: model.choices().unwrap(), model, platform }
    }

    /// `None` if the model is refused. The error must then show its place and a way out.
    pub fn if_supported(text: &str, platform: Platform) -> Option<Self> {
        match Model::parse("case.toml", text) {
            Ok(model) => Some(Self { choices: model.choices().unwrap(), model, platform }),
            Err(error) => {
                let error = error.to_string();
                assert!(error.contains("case.toml:") && error.contains("help:"), "{error}\n{text}");
                None
            }
        }
    }

    /// A model from the inline tables of its tasks and resources, with no overheads.
    pub fn of(cores: usize, tasks: &[&str], resources: &[&str]) -> Self {
        let list = |items: &[&str]| items.iter().map(|item| format!("  {{ {item} }},\n")).collect::<String>();
        let text = format!(
            "format = 1\ncores = {cores}\ntask = [\n{}]\nresource = [\n{}]\n",
            list(tasks),
            list(resources)
        );
        Self::new(&text, Platform::default())
    }

    pub fn deployment(&self) -> Deployment<'_> {
        Deployment::borrowing(&self.model, &self.platform, &self.choices)
    }

    pub fn analysis(&self, method: Method) -> Bounds {
        Analyzer::new(&self.model, &self.platform, method).analyze(&self.deployment())
    }

    /// With the buffers that the tight analysis gives, which are the fewest.
    pub fn simulator(&self) -> Simulator<'_> {
        self.simulator_for(&self.analysis(Method::Tight))
    }

    fn simulator_for(&self, bounds: &Bounds) -> Simulator<'_> {
        let buffers = bounds.buffers.iter().cloned();
        let storage = buffers.map(|buffers| Storage {
            buffers: buffers.count,
            fast_readers: buffers.fast_readers,
            per_writer: buffers.per_writer,
        });
        Simulator { setup: Setup::new(&self.deployment()), storage: storage.collect() }
    }

    /// The longest response of `task` that a search finds. It must be within the bounds.
    pub fn longest(&self, task: usize) -> Ns {
        let simulator = self.simulator();
        let schedule = search::worst(&simulator.setup, Goal::Response(TaskId(task)), 0, 300_000);
        let report = simulator.replay(&schedule, |_, _, _| ()).unwrap();
        assert_eq!(self.judge(&report), Ok(()));
        report.tasks.raw[task].longest.unwrap()
    }

    /// Whether a report keeps within the bounds of both methods, with every value intact.
    pub fn judge(&self, report: &Report) -> Result<(), String> {
        self.judge_by(&self.analysis(Method::Tight), report)
    }

    fn judge_by(&self, tight: &Bounds, report: &Report) -> Result<(), String> {
        if report.faults != Faults::default() {
            return Err(format!("{:?}", report.faults));
        }
        for (method, analysis) in [(Method::Tight, tight), (Method::Classic, &self.analysis(Method::Classic))]
        {
            let check = |what: &str, name: &str, seen: Option<Ns>, bound: Option<Ns>| match (seen, bound) {
                (Some(seen), Some(bound)) if seen > bound => {
                    Err(format!("the {what} of {name} reaches {seen}, and {method:?} bounds it by {bound}"))
                }
                _ => Ok(()),
            };
            for (at, task) in self.model.tasks.iter_enumerated() {
                let tally = report.tasks[at];
                check(
                    "response",
                    &task.name,
                    tally.longest.map(|time| time + Ns::from(tally.unfinished)),
                    analysis.responses[at],
                )?;
            }
            for ((queue, seen), bound) in self.model.queues.iter().zip(&report.queues).zip(&analysis.queues) {
                check("backlog", &queue.name, Some(seen.peak), bound.needed)?;
                check("count of retries", &queue.name, Some(seen.retries), bound.retries)?;
                check("loss", &queue.name, Some(seen.dropped), bound.cannot_overflow().then_some(0))?;
            }
            for (at, chain) in self.model.chains.iter_enumerated() {
                check("reaction", &chain.name, report.chains[at].reaction, analysis.chains[at].reaction)?;
                check("data age", &chain.name, report.chains[at].age, analysis.chains[at].age)?;
            }
        }
        Ok(())
    }

    /// Simulates by chance, and searches with `steps` for each goal that has a bound. Gives what all
    /// those schedules showed and the tight bounds, or the one that breaks a bound.
    pub fn attack(&self, seed: u64, steps: u64, keeps_core: bool) -> Result<(Report, Bounds), String> {
        let analysis = self.analysis(Method::Tight);
        let mut simulator = self.simulator_for(&analysis);
        simulator.setup.keeps_core = keeps_core;
        let bounded = |goal: &Goal| match *goal {
            Goal::Response(task) => analysis.responses[task].is_some(),
            Goal::Reaction(chain) => analysis.chains[chain].reaction.is_some(),
            Goal::Age(chain) => analysis.chains[chain].age.is_some(),
        };
        let schedules: Vec<Schedule> = Goal::all(&self.model)
            .filter(bounded)
            .map(|goal| search::worst(&simulator.setup, goal, seed, steps))
            .collect();
        let replay = |schedule| simulator.replay(schedule, |_, _, _| ()).unwrap();
        let mut reports: Vec<_> = schedules.iter().map(replay).collect();
        reports.push(simulator.by_chance(seed, Ns::MAX / 2, steps, |_, _, _| ()));
        if keeps_core {
            // Keeping the core breaks rule 3, so local locks no longer exclude.
            reports.iter_mut().for_each(|report| report.faults.torn = 0);
        }
        let all = Report::combined(&self.model, &reports);
        let Err(breach) = self.judge_by(&analysis, &all) else { return Ok((all, analysis)) };
        let guilty = schedules.iter().zip(&reports).find(|(_, report)| self.judge(report).is_err());
        let schedule = guilty.map_or(Ok("by chance".into()), |(schedule, _)| {
            schedule::to_toml(&simulator.setup, std::slice::from_ref(schedule))
        });
        Err(format!("{breach} (seed {seed}, keeps_core {keeps_core})\n{}", schedule.unwrap_or_default()))
    }
}
