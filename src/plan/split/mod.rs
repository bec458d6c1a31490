//! Splits tasks over cores, no further than the deadlines need.
//!
//! Each candidate places the functions of every open split. A short search for the other tasks' cores,
//! priorities and mechanisms then judges it, and the loads that this leaves shape the next candidate.

mod graph;
mod limit;
mod phases;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

pub use limit::{Limit, limit};

use super::anneal::Landscape;
use super::judge::{Aim, Judge};
use super::placement::Rules;
use super::priorities::Order;
use super::search::{self, Track};
use super::{Control, Objective, Options, has_plan};
use crate::analysis::FULL_LOAD;
use crate::error::Result;
use crate::model::{Body, Choices, CoreId, Model, PerCore, Slot, TaskId};
use crate::platform::Platform;
use crate::time::Ns;
use graph::{Graph, Lane};

/// The search that judges a candidate ends after this many rounds with no gain, or in all.
const ROUNDS: [u32; 2] = [3, 12];
/// How often the loads of the closest plan shape a further candidate.
const REFITS: usize = 2;
/// The least share of a core that a candidate counts on.
const LEAST_SHARE: f64 = 0.02;

type Splits = Vec<(TaskId, Vec<Slot>)>;

/// How a candidate shares a task's work among its cores.
#[derive(Clone, Copy)]
enum Shape {
    /// By what the other tasks leave of each.
    Even,
    /// The same with the shortest response, however many parts that takes.
    Shortest,
    /// All but the last are filled to this share of the deadline, which leaves that one to other tasks.
    Filled(f64),
}

/// A model with its splits made, and how well the other choices then work out.
struct Candidate {
    model: Model,
    /// Those that come closest, unless it is hopeless.
    choices: Option<Choices>,
    /// Below zero by its slack if it has a plan, and otherwise above by how far it is from one.
    distance: f64,
}

/// `model` with a core for each function, where a split is open and one core will not do, and with one priority
/// for the parts of each task. It keeps the splits of an `earlier` plan if they still work.
///
/// If no splits that were tried have a plan, they are the closest.
pub fn settle<'a>(
    model: &'a Model,
    platform: &Platform,
    options: &Options,
    earlier: Option<&Model>,
    control: &Control<'_>,
) -> Result<Cow<'a, Model>> {
    let open: Vec<_> = model.bodies.iter().filter(|body| body.is_open()).collect();
    let priorities = priorities(model, earlier);
    if open.is_empty() {
        return Ok(with_priorities(Cow::Borrowed(model), &priorities));
    }
    platform.admit(model)?;
    let control = &control.quiet();
    let mut search =
        Search { model, platform, options, control, open, priorities, tried: Vec::new(), best: None };
    if let Some(splits) = earlier.and_then(|earlier| search.as_in(earlier)) {
        search.attempt(splits);
    }
    let mut widths: Vec<_> = search.open.iter().map(|body| search.least_width(body)).collect();
    let is_free = search.open.iter().all(|body| pinned(body).is_empty());
    let wants_slack = options.objective == Objective::Slack && earlier.is_none();
    if !search.has_plan() && !wants_slack && is_free && widths.iter().all(|&width| width == 1) {
        let whole = with_priorities(Cow::Borrowed(model), &search.priorities);
        if has_plan(&whole, platform, options, &control.share(3)) || !search.widen(&mut widths) {
            return Ok(whole);
        }
    }
    while wants_slack || !search.has_plan() {
        search.try_widths(&widths);
        if control.must_stop() || !search.widen(&mut widths) {
            break;
        }
    }
    match search.best {
        Some(best) => Ok(Cow::Owned(best.model)),
        // Each candidate was refused, and this says why.
        None => model.with_splits(&search.tried[0]).map(Cow::Owned),
    }
}

/// The priority that each task gets if it is split, since all its parts must have the same: the earlier plan's,
/// or else its place among the deadlines. The other tasks' are then chosen around it.
fn priorities(model: &Model, earlier: Option<&Model>) -> HashMap<TaskId, i64> {
    let mut open = model
        .bodies
        .iter()
        .filter(|body| body.may_split && model.tasks[body.task].priority.is_none())
        .peekable();
    if open.peek().is_none() {
        return HashMap::new();
    }
    let by_deadline = Order::by_deadline(model, 1).numbered(model);
    let old = |task: TaskId| earlier?.tasks.iter().find(|old| old.name == model.tasks[task].name)?.priority;
    open.map(|body| (body.task, old(body.task).unwrap_or(by_deadline[body.task]))).collect()
}

fn with_priorities<'a>(mut model: Cow<'a, Model>, priorities: &HashMap<TaskId, i64>) -> Cow<'a, Model> {
    for at in model.tasks.keys() {
        if let Some(&priority) = model.tasks[at].part.and_then(|part| priorities.get(&part.whole)) {
            model.to_mut().tasks[at].priority = Some(priority);
        }
    }
    model
}

/// The cores that the model gives to some of the functions.
fn pinned(body: &Body) -> BTreeSet<CoreId> {
    body.functions.iter().filter_map(|function| function.core).collect()
}

struct Search<'a> {
    model: &'a Model,
    platform: &'a Platform,
    options: &'a Options,
    control: &'a Control<'a>,
    open: Vec<&'a Body>,
    priorities: HashMap<TaskId, i64>,
    tried: Vec<Splits>,
    best: Option<Candidate>,
}

impl Search<'_> {
    fn has_plan(&self) -> bool {
        self.best.as_ref().is_some_and(|best| best.distance <= 0.0)
    }

    fn is_done(&self) -> bool {
        !self.tried.is_empty()
            && (self.control.must_stop() || self.has_plan() && self.options.objective != Objective::Slack)
    }

    /// The time that a job has, in the model's own wcets.
    fn window(&self, body: &Body) -> Ns {
        let task = &self.model.tasks[body.task];
        (task.deadline.saturating_sub(task.jitter) * 100 / (100 + self.options.margin)).max(1)
    }

    fn most_width(&self, body: &Body) -> usize {
        let free = body.functions.iter().filter(|function| function.core.is_none()).count();
        self.model.tasks[body.task].cores.len().min(pinned(body).len() + free)
    }

    fn least_width(&self, body: &Body) -> usize {
        (body.wcet().div_ceil(self.window(body)) as usize).max(pinned(body).len()).min(self.most_width(body))
    }

    /// Gives more cores to the task that fills its own most. False if none can use another.
    fn widen(&self, widths: &mut [usize]) -> bool {
        let fill =
            |&at: &usize| self.open[at].wcet() as f64 / self.window(self.open[at]) as f64 / widths[at] as f64;
        let narrow = (0..widths.len()).filter(|&at| widths[at] < self.most_width(self.open[at]));
        let Some(at) = narrow.max_by(|a, b| fill(a).total_cmp(&fill(b))) else { return false };
        widths[at] = (widths[at] + (widths[at] / 8).max(1)).min(self.most_width(self.open[at]));
        true
    }

    /// The slots of `earlier`. A function that is new there goes with the one before it.
    fn as_in(&self, earlier: &Model) -> Option<Splits> {
        let mut old = HashMap::new();
        for body in earlier.bodies.iter().filter(|body| body.is_spread()) {
            for part in &body.parts {
                let slot = Slot { phase: part.phase, core: earlier.tasks[part.task].cores[0] };
                old.extend(part.functions.iter().map(|&at| (&body.functions[at].name, slot)));
            }
        }
        let slots = |body: &&Body| {
            let cores = &self.model.tasks[body.task].cores;
            let known = |name| old.get(name).copied().filter(|slot| cores.contains(&slot.core));
            let mut last = body.functions.iter().find_map(|function| known(&function.name))?;
            let each = body.functions.iter().map(|function| {
                last = known(&function.name).unwrap_or(last);
                Slot { core: function.core.unwrap_or(last.core), ..last }
            });
            Some((body.task, each.collect()))
        };
        let splits: Splits = self.open.iter().filter_map(slots).collect();
        let is_left =
            |body: &&Body| !pinned(body).is_empty() && splits.iter().all(|split| split.0 != body.task);
        (!splits.is_empty() && !self.open.iter().any(is_left)).then_some(splits)
    }

    fn try_widths(&mut self, widths: &[usize]) {
        let model = self.model;
        let fixed = self.loads(model, widths, |task| {
            Some(&model.tasks[task].cores).filter(|cores| cores.len() == 1).map(|cores| cores[0])
        });
        let is_alone = model.tasks.len() == 1;
        let filled = [Shape::Filled(0.85), Shape::Filled(0.96)].into_iter().filter(|_| !is_alone);
        for shape in [Shape::Even].into_iter().chain(filled) {
            self.try_shape(widths, shape, &fixed);
        }
        for _ in 0..if is_alone { 0 } else { REFITS } {
            let Some(Candidate { model, choices: Some(choices), .. }) = &self.best else { break };
            let loads = self.loads(model, widths, |task| Some(choices.core[task]));
            self.try_shape(widths, Shape::Even, &loads);
        }
        self.try_shape(widths, Shape::Shortest, &fixed);
    }

    /// The load on each core, without the tasks whose functions are about to be placed.
    fn loads(
        &self,
        model: &Model,
        widths: &[usize],
        core: impl Fn(TaskId) -> Option<CoreId>,
    ) -> PerCore<f64> {
        let judge = Judge::new(model, self.platform, Aim::Any, u64::MAX);
        let mut loads = PerCore::from(vec![0.0; model.cores]);
        let placed: Vec<_> = self.to_place(widths).map(|(body, _)| body.task).collect();
        for task in model.tasks.keys().filter(|&task| !placed.contains(&model.whole_of(task))) {
            if let Some(core) = core(task) {
                loads[core] += judge.analyzer.load_on(task, core) as f64 / FULL_LOAD as f64;
            }
        }
        loads
    }

    fn to_place<'s>(&'s self, widths: &'s [usize]) -> impl Iterator<Item = (&'s Body, usize)> {
        let each = self.open.iter().copied().zip(widths.iter().copied());
        each.filter(|&(body, width)| width > 1 || !pinned(body).is_empty())
    }

    fn try_shape(&mut self, widths: &[usize], shape: Shape, loads: &PerCore<f64>) {
        if self.is_done() {
            return;
        }
        let (mut loads, mut splits) = (loads.clone(), Vec::new());
        for (body, width) in self.to_place(widths) {
            let (task, window) = (&self.model.tasks[body.task], self.window(body) as f64);
            let (mut cores, pinned) = (task.cores.clone(), pinned(body));
            cores.sort_by(|a, b| {
                pinned.contains(b).cmp(&pinned.contains(a)).then(loads[*a].total_cmp(&loads[*b]))
            });
            let mut shares: Vec<_> =
                cores[..width].iter().map(|&core| (1.0 - loads[core]).max(LEAST_SHARE)).collect();
            if let (Shape::Filled(fill), [full @ .., last]) = (shape, &mut shares[..]) {
                let needed = body.wcet() as f64 / (fill * window) - full.iter().sum::<f64>();
                *last = needed.clamp(LEAST_SHARE, *last);
            }
            let lanes = cores
                .into_iter()
                .zip(shares)
                .map(|(core, share)| Lane::new(self.model, self.platform, core, share));
            // A part must gain a little time to be worth its thread.
            let is_shortest = matches!(shape, Shape::Shortest);
            let graph = Graph::new(body, lanes.collect(), if is_shortest { 0.0 } else { window / 100.0 });
            let slots = graph.place(is_shortest, &|| self.control.must_stop());
            for (function, slot) in body.functions.iter().zip(&slots) {
                loads[slot.core] += function.wcet as f64 / task.period as f64;
            }
            splits.push((body.task, slots));
        }
        self.attempt(splits);
    }

    fn attempt(&mut self, splits: Splits) {
        if self.tried.contains(&splits) {
            return;
        }
        let split = self.model.with_splits(&splits).ok();
        self.tried.push(splits);
        let Some(model) =
            split.map(|model| with_priorities(Cow::Owned(model), &self.priorities).into_owned())
        else {
            return;
        };
        let Some((choices, distance)) =
            self.options.with_judge(&model, self.platform, |judge| self.judge(judge))
        else {
            return;
        };
        if self.best.as_ref().is_none_or(|best| distance < best.distance) {
            self.best = Some(Candidate { model, choices, distance });
        }
    }

    /// See [`Candidate`]. `None` if the tasks cannot even be kept apart.
    fn judge(&self, judge: &Judge<'_>) -> Option<(Option<Choices>, f64)> {
        /// Above the distance of any candidate that was searched.
        const HOPELESS: f64 = 1e6;
        let (start, rules) = (search::first_choices(judge).ok()?, Rules::new(judge));
        let model = judge.model();
        let overrun = model.bodies.iter().map(|body| {
            limit::shortest_response(model, body) as f64 / model.tasks[body.task].deadline as f64
        });
        let overrun = overrun.fold(0.0, f64::max);
        if overrun > 1.0 || judge.ideal().is_none() {
            return Some((None, HOPELESS + overrun));
        }
        let mut track = Track::new(Landscape::new(judge, &rules, |_, possible| possible), start);
        let has_choice = model.bodies.iter().all(|body| body.parts.len() < model.tasks.len());
        while has_choice
            && track.best.is_none()
            && track.idle < ROUNDS[0]
            && track.round < ROUNDS[1]
            && !self.control.must_stop()
        {
            track.advance(Some(0), self.control);
        }
        Some(match track.best {
            Some(found) => (Some(found.choices), -(found.score.slack as f64)),
            None => (Some(track.lowest.choices), track.lowest.distance),
        })
    }
}
