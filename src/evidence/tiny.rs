//! On tiny models, the bounds and the simulator against every schedule there is.

use fastrand::Rng;

use super::case::Case;
use super::enumerate::{MOST_ACCESSES, longest_responses};
use super::generate::{self, Options};
use crate::analysis::Method;
use crate::model::{Preemption, TaskId};
use crate::platform::Platform;

const MOST_STATES: usize = 150_000;

fn options() -> Options {
    Options {
        cores: 2..=2,
        tasks: 2..=3,
        most_resources: 2,
        unit: 1,
        periods: 4..=11,
        load: 40..=90,
        mechanisms: &["msrp", "mpcp", "mpcp"],
        most_count: 2,
        sharing: 70,
        oddity: 20,
        flows: 0,
        most_chains: 0,
        ..Options::default()
    }
}

/// The first `count` models in which every task has a bound, with their true longest responses.
fn enumerated(options: &Options, count: usize) -> impl Iterator<Item = (Case, Vec<u64>)> {
    let cases = (0..)
        .map(|seed| Case::new(&generate::model(&mut Rng::with_seed(seed), options), Platform::default()));
    let fits = |case: &Case| {
        let tasks = case.model.tasks.iter().zip(case.analysis(Method::Tight).responses);
        tasks.into_iter().all(|(task, bound)| {
            task.accesses.len() <= MOST_ACCESSES
                && case.platform.execution(&case.model, task, task.cores[0]) == task.wcet
                && bound.is_some_and(|bound| bound <= 3 * task.period)
        })
    };
    cases
        .filter(fits)
        .filter_map(|case| longest_responses(&case, MOST_STATES).map(|longest| (case, longest)))
        .take(count)
}

#[test]
fn no_schedule_exceeds_a_bound_and_the_simulator_finds_only_real_ones() {
    let (mut tasks, mut found) = (0, 0);
    for (case, longest) in enumerated(&options(), 50) {
        let text = &case.model.source.text;
        let simulated = case.attack(0, 20_000, false).unwrap_or_else(|breach| panic!("{breach}"));
        for method in [Method::Tight, Method::Classic] {
            for (bound, longest) in case.analysis(method).responses.iter().zip(&longest) {
                assert!(
                    bound.is_none_or(|bound| *longest <= bound),
                    "{longest} > {bound:?}, {method:?}\n{text}"
                );
            }
        }
        for (tally, longest) in simulated.tasks.iter().zip(&longest) {
            assert!(tally.longest <= Some(*longest), "the simulator's {tally:?} is not legal\n{text}");
            (tasks, found) = (tasks + 1, found + usize::from(tally.longest == Some(*longest)));
        }
    }
    assert!(found * 10 >= tasks * 9, "the search found the worst case of only {found} of {tasks} tasks");
}

#[test]
fn bounds_on_one_core_are_reached() {
    let options = Options { cores: 1..=1, most_resources: 0, oddity: 35, ..options() };
    for (case, longest) in enumerated(&options, 60) {
        let (Case { model, choices, .. }, bounds) = (&case, case.analysis(Method::Tight).responses);
        for (at, (bound, longest)) in bounds.into_iter().flatten().zip(longest).enumerate() {
            // A job that blocks must have started a nanosecond earlier, which the bounds do not use.
            let blocks = |other: TaskId| {
                model.tasks[other].preemption() == Preemption::Never
                    && choices.priority[other] < choices.priority.raw[at]
            };
            let blocked = model.tasks.keys().any(blocks);
            assert!(
                longest == bound || (blocked && longest < bound),
                "t{at}: {longest}, {bound}\n{}",
                model.source.text
            );
        }
    }
}
