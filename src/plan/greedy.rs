//! Algorithm 6 of Han, Zeng, Di Natale, Liu and Dou (IEEE Trans. Industrial Informatics, 2014), its
//! refinement, and the backtracking that they compare it with.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::control::Control;
use super::judge::{Aim, Found, Judge};
use crate::analysis::Open;
use crate::deployment::Scope;
use crate::model::{Choices, Mechanism, Model, PerResource, ResourceId};
use crate::platform::Platform;

/// The depth of the refinement, beyond which the paper finds little gain.
const DEPTH: usize = 5;

/// How the first solution is improved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Improvement {
    /// Every mechanism for this many of its first locks, and the greedy pass for the rest.
    Refinement(usize),
    /// Every mechanism for this many of its last locks, and the greedy pass for those after them.
    Backtracking(usize),
}

/// The memory that the heuristic reaches on a model whose cores and priorities are fixed.
pub fn memory(model: &Model, platform: &Platform, placed: &Choices, improvement: Improvement) -> Option<u64> {
    let control = &Control::unlimited();
    solve(&Judge::new(model, platform, Aim::Memory, u64::MAX), placed, improvement, control)
        .map(|found| found.score.memory)
}

pub(super) fn refined(judge: &Judge<'_>, placed: &Choices, control: &Control<'_>) -> Option<Found> {
    let found = solve(&judge.aiming(Aim::Memory, u64::MAX), placed, Improvement::Refinement(DEPTH), control)?;
    judge.accept(found.choices)
}

/// The resources, as the algorithm sees them.
struct Setting<'a> {
    judge: &'a Judge<'a>,
    control: &'a Control<'a>,
    menu: Open,
    /// Every resource on its preferred wait-free mechanism, if it has one.
    start: Choices,
    /// The resources for which a lock saves memory, or is the only way, by decreasing saving.
    by_saving: Vec<ResourceId>,
    /// Each resource's place by decreasing length of its longest section.
    length_rank: PerResource<usize>,
}

fn solve(
    judge: &Judge<'_>,
    placed: &Choices,
    improvement: Improvement,
    control: &Control<'_>,
) -> Option<Found> {
    let setting = &Setting::new(judge, placed, control)?;
    let by_rank = |(found, _): &(Found, usize)| judge.rank(&found.score);
    let pass = |split| Some((setting.pass(setting.start_for(split), &setting.by_saving, split)?, split));
    let splits =
        (0..=setting.by_saving.len()).into_par_iter().filter(|&split| split == 0 || !control.must_stop());
    let (first, split) = splits.filter_map(pass).min_by_key(by_rank)?;

    let locks: Vec<ResourceId> =
        setting.by_saving.iter().copied().filter(|&at| first.choices.mechanism[at].is_lock()).collect();
    let (chosen, kept) = match improvement {
        Improvement::Refinement(depth) => (&locks[..depth.min(locks.len())], &locks[..0]),
        Improvement::Backtracking(depth) => {
            let (kept, chosen) = locks.split_at(locks.len().saturating_sub(depth));
            (chosen, kept)
        }
    };
    let mut start = setting.start_for(split);
    kept.iter().for_each(|&at| start.mechanism[at] = first.choices.mechanism[at]);
    let from = kept
        .last()
        .and_then(|last| setting.by_saving.iter().position(|at| at == last))
        .map_or(0, |at| at + 1);
    let rest: Vec<ResourceId> =
        setting.by_saving[from..].iter().copied().filter(|at| !chosen.contains(at)).collect();
    let mut best = Some(first);
    if !chosen.is_empty() {
        judge.keep(&mut best, setting.explore(start, chosen, &rest, split));
    }
    best
}

impl<'a> Setting<'a> {
    fn new(judge: &'a Judge<'a>, placed: &Choices, control: &'a Control<'a>) -> Option<Self> {
        let deployment = &judge.deploy(placed);
        let (model, menu) = (judge.model(), judge.menu(deployment));
        let responses = judge.analyzer.verdict(deployment, Some(&menu), None).ok()?.responses;
        let wait_free: PerResource<_> =
            menu.keys().map(|at| judge.smallest(at, menu[at].wait_free(), &responses)).collect();
        let saving = |at: ResourceId| {
            wait_free[at].map_or(u64::MAX, |(bytes, _)| bytes - judge.analyzer.one_buffer(at))
        };
        let mut by_saving: Vec<ResourceId> =
            menu.keys().filter(|&at| !menu[at].locks().is_empty() && saving(at) > 0).collect();
        by_saving.sort_by_key(|&at| Reverse(saving(at)));

        let mut longest: PerResource<_> = vec![0; menu.len()].into();
        for (task, &core) in model.tasks.iter().zip(&placed.core) {
            for access in &task.accesses {
                longest[access.resource] =
                    judge.analyzer.platform.length(model, access, core).max(longest[access.resource]);
            }
        }
        let mut by_length = by_saving.clone();
        by_length.sort_by_key(|&at| Reverse(longest[at]));
        let mut length_rank: PerResource<_> = vec![0; menu.len()].into();
        by_length.into_iter().enumerate().for_each(|(rank, at)| length_rank[at] = rank);

        let mechanism = wait_free
            .iter()
            .map(|smallest| smallest.map_or(Mechanism::Msrp, |(_, mechanism)| mechanism))
            .collect();
        let start = Choices { mechanism, ..placed.clone() };
        Some(Self { judge, control, menu, start, by_saving, length_rank })
    }

    /// The locks of `resource`, the preferred ones first: those that suspend only for the `split` longest.
    fn locks(&self, resource: ResourceId, split: usize) -> impl Iterator<Item = Mechanism> {
        let (locks, is_long) = (self.menu[resource].locks(), self.length_rank[resource] < split);
        let those = |suspend| locks.filter(|lock| lock.protocol(Scope::GLOBAL).suspends() == suspend).iter();
        those(is_long).chain(those(!is_long))
    }

    fn start_for(&self, split: usize) -> Choices {
        let mut choices = self.start.clone();
        for (at, mechanism) in
            choices.mechanism.iter_mut_enumerated().filter(|(_, mechanism)| mechanism.is_lock())
        {
            *mechanism = self.locks(at, split).next().unwrap_or(*mechanism);
        }
        choices
    }

    /// Lines 6 to 14: each resource in turn takes a lock if the system stays schedulable.
    fn pass(&self, mut choices: Choices, resources: &[ResourceId], split: usize) -> Option<Found> {
        let mut score = self.judge.assess(&choices);
        for &at in resources.iter().take_while(|_| !self.control.must_stop()) {
            let before = choices.mechanism[at];
            let mut with = |lock| {
                choices.mechanism[at] = lock;
                self.judge.assess(&choices)
            };
            match self.locks(at, split).find_map(&mut with) {
                Some(locked) => score = Some(locked),
                None => choices.mechanism[at] = before,
            }
        }
        score.map(|score| Found { choices, score })
    }

    /// The best of all mechanisms for `chosen`, each followed by a pass over `rest`.
    fn explore(
        &self,
        choices: Choices,
        chosen: &[ResourceId],
        rest: &[ResourceId],
        split: usize,
    ) -> Option<Found> {
        let Some((&at, chosen)) = chosen.split_first() else { return self.pass(choices, rest, split) };
        let wait_free = Some(self.start.mechanism[at]).filter(|mechanism| !mechanism.is_lock());
        let options: Vec<Mechanism> = self.locks(at, split).chain(wait_free).collect();
        let below = options.into_par_iter().filter(|_| !self.control.must_stop()).filter_map(|mechanism| {
            let mut choices = choices.clone();
            choices.mechanism[at] = mechanism;
            // More locks will not mend a system that is already late.
            self.judge.assess(&choices)?;
            self.explore(choices, chosen, rest, split)
        });
        below.min_by_key(|found| self.judge.rank(&found.score))
    }
}
