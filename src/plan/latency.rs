//! The least sum of reaction times. Searches of the usual choices take turns with descents over the offsets
//! that a synchronized model leaves open.

use super::Options;
use super::control::Control;
use super::judge::{Aim, Judge, WHOLE_SLACK};
use super::search::{self, Attempt};
use crate::analysis::{Analyzer, Bounds};
use crate::error::{Error, Result};
use crate::model::{Choices, Model, Offsets, TaskId};
use crate::platform::Platform;
use crate::time::Ns;

/// How often offsets and the other choices take turns at most.
const MOST_TURNS: u32 = 4;
/// The work of one descent.
const DESCENT_WORK: u64 = 400_000;
/// How many of the alignments of two periods are tried.
const MOST_ALIGNMENTS: u64 = 8;

pub fn plan(
    model: &Model,
    platform: &Platform,
    options: &Options,
    control: &Control<'_>,
) -> Result<(Attempt, Offsets)> {
    platform.admit(model)?;
    if !Analyzer::new(model, platform, Default::default()).has_linked_chain() {
        return Err(Error::new(format!("{} has no chain whose latency can be bounded", model.source.name))
            .help("add a [[chain]] in which each task reads what only the one before writes, or remove --objective"));
    }
    let open: Vec<_> = model.tasks.keys().filter(|&task| model.has_open_offset(task)).collect();
    let mut descent = Descent { model: model.clone(), platform, options };
    if open.is_empty() {
        return Ok((descent.search(None, true, control)?, Offsets::new()));
    }
    let mut attempt = descent.search(None, false, &control.share(2))?;
    let mut cut_short = attempt.cut_short;
    for _ in 0..MOST_TURNS {
        let share = control.share(2);
        let has_moved = descent.run(&attempt.choices, &share);
        cut_short |= share.must_stop();
        if !has_moved {
            break;
        }
        attempt = descent.search(Some(attempt.choices), false, &control.share(2))?;
        cut_short |= attempt.cut_short;
    }
    // No search covers all offsets.
    let lower_bound = model.resources.iter().map(|resource| resource.size).sum();
    let offsets = open.into_iter().map(|task| (task, descent.model.tasks[task].offset)).collect();
    Ok((Attempt { proved: false, lower_bound, cut_short, ..attempt }, offsets))
}

/// Tasks that are shifted together, and by how much.
type Move = (Vec<TaskId>, i128);

struct Descent<'a> {
    /// With the best offsets so far.
    model: Model,
    platform: &'a Platform,
    options: &'a Options,
}

impl Descent<'_> {
    fn with_judge<T>(&self, work: impl FnOnce(&Judge<'_>) -> T) -> T {
        self.options.with_judge(&self.model, self.platform, |judge| {
            let analyzer = judge.analyzer.clone().with_all_chains();
            work(&Judge { analyzer, ..judge.aiming(Aim::Latency, judge.budget) })
        })
    }

    fn search(&self, start: Option<Choices>, seeks_proof: bool, control: &Control<'_>) -> Result<Attempt> {
        let method = self.options.method;
        self.with_judge(|judge| search::plan(&Judge { seeks_proof, ..judge.clone() }, method, start, control))
    }

    /// How far `choices` are from acceptable, and then their latency. Lower is better.
    fn merit(&self, choices: &Choices) -> (u128, u64) {
        self.with_judge(|judge| {
            let estimate = judge.analyzer.estimate(&judge.deploy(choices), None);
            let score = judge.score_of(choices, &estimate);
            let pairs = judge.analyzer.against_deadlines(&estimate).chain([(score.memory, judge.budget)]);
            let excess = pairs.map(|(time, most): (Ns, Ns)| {
                (u128::from(time.saturating_sub(most)) * u128::from(WHOLE_SLACK)).div_ceil(most.max(1).into())
            });
            (excess.sum(), score.latency)
        })
    }

    /// Takes the best move at each link and each task in turn, until none gains. Says whether any did.
    fn run(&mut self, choices: &Choices, control: &Control<'_>) -> bool {
        let first = self.merit(choices);
        let (mut best, mut left) = (first, self.with_judge(|judge| judge.analyses_for(DESCENT_WORK)));
        let links = self
            .model
            .chains
            .iter()
            .flat_map(|chain| (1..chain.tasks.len()).map(|at| chain.tasks.split_at(at)));
        let mut cuts: Vec<_> = links.map(|(before, after)| (before.to_vec(), after.to_vec())).collect();
        // A task on its own can get out of the way of a chain's.
        let members: Vec<_> = self.model.chains.iter().flat_map(|chain| &chain.tasks).copied().collect();
        for task in self.model.tasks.keys().filter(|&task| self.model.has_open_offset(task)) {
            let beside =
                members.iter().filter(|&&other| other != task && choices.core[other] == choices.core[task]);
            cuts.extend(beside.take(MOST_ALIGNMENTS as usize).map(|&other| (vec![other], vec![task])));
        }
        loop {
            let before = best;
            for (earlier, later) in &cuts {
                if left == 0 || control.must_stop() {
                    return best < first;
                }
                let mut chosen = None;
                for one in
                    self.moves(choices, earlier, later).into_iter().take_while(|_| !control.must_stop())
                {
                    self.shift(&one.0, one.1);
                    let merit = self.merit(choices);
                    self.shift(&one.0, -one.1);
                    left = left.saturating_sub(1);
                    if merit < best {
                        (best, chosen) = (merit, Some(one));
                    }
                }
                chosen.into_iter().for_each(|(tasks, by)| self.shift(&tasks, by));
            }
            if best == before {
                return best < first;
            }
        }
    }

    /// Ways to make the first of `later` arrive just as the last of `earlier` has a result for it, by
    /// shifting one side of the chain or one of the two alone.
    fn moves(&self, choices: &Choices, earlier: &[TaskId], later: &[TaskId]) -> Vec<Move> {
        let (model, from, to) = (&self.model, earlier[earlier.len() - 1], later[0]);
        let (writer, reader) = (&model.tasks[from], &model.tasks[to]);
        let response = self.with_judge(|judge| Bounds::of(&judge.deploy(choices)).responses[from]);
        let released = self.platform.release_jitter(writer, choices.core[from]);
        let waits = [0, released, writer.deadline].into_iter().chain(response);
        let waits = waits.flat_map(|wait| [wait, wait.next_multiple_of(self.platform.tick)]);
        let step = num_integer::gcd(writer.period, reader.period);
        let alignments = (writer.period.max(reader.period) / step).min(MOST_ALIGNMENTS);
        let apart = i128::from(reader.offset) - i128::from(writer.offset);
        let shifts = waits.flat_map(|wait| {
            (0..alignments).map(move |nth| i128::from(wait) + i128::from(nth * step) - apart)
        });
        let sides = [(later, 1), (&later[..1], 1), (earlier, -1), (&earlier[earlier.len() - 1..], -1)];
        let mut moves = Vec::new();
        for by in shifts.filter(|&by| by != 0) {
            for (side, sign) in sides {
                let firsts = side.iter().map(|&task| model.first_of(task));
                let mut tasks: Vec<_> = firsts.filter(|&task| model.has_open_offset(task)).collect();
                tasks.sort_unstable();
                tasks.dedup();
                moves.extend((!tasks.is_empty()).then_some((tasks, sign * by)));
            }
        }
        // Of equally good moves, the one that shifts the fewest tasks is taken.
        moves.sort_unstable_by(|a, b| (a.0.len(), -a.1, &a.0).cmp(&(b.0.len(), -b.1, &b.0)));
        moves.dedup();
        moves
    }

    fn shift(&mut self, tasks: &[TaskId], by: i128) {
        let shifted = tasks.iter().map(|&at| {
            let task = &self.model.tasks[at];
            (at, (i128::from(task.offset) + by).rem_euclid(task.period.into()) as Ns)
        });
        let offsets = shifted.collect();
        self.model.set_offsets(&offsets);
    }
}
