//! No schedule of a random model exceeds a bound, or loses a value.

use super::case::Case;
use super::draw::{self, Draw};
use super::generate::{self, Options};
use crate::analysis::Method;
use crate::input::Source;
use crate::platform::Platform;
use crate::simulate::{Goal, schedule, search};

/// A kind of model, aimed at one corner of the analysis.
#[derive(Clone, Copy, Debug)]
enum Family {
    Everything,
    /// Several MPCP users on the waiter's own core.
    Suspending,
    Spinning,
    /// Both kinds of lock, with jobs that cannot be preempted.
    MixedLocks,
    /// Jitter and deadlines beyond the period, under a high load.
    BusyWindows,
    Flows,
    /// Handlers, devices, cooperative tasks and followers, on unequal cores with foreign load.
    Kinds,
    /// The same, with many locks.
    KindsWithLocks,
}

impl Family {
    const ALL: [Self; 8] = [
        Self::Everything,
        Self::Suspending,
        Self::Spinning,
        Self::MixedLocks,
        Self::BusyWindows,
        Self::Flows,
        Self::Kinds,
        Self::KindsWithLocks,
    ];

    fn options(self) -> Options {
        let locks =
            Options { cores: 2..=3, tasks: 3..=7, load: 10..=60, most_chains: 0, ..Options::default() };
        match self {
            Self::Everything => Options::default(),
            Self::Suspending => Options { mechanisms: &["mpcp"], most_resources: 3, oddity: 6, ..locks },
            Self::Spinning => {
                Options { mechanisms: &["msrp"], cores: 2..=4, load: 20..=80, oddity: 10, ..locks }
            }
            Self::MixedLocks => Options { mechanisms: &["msrp", "mpcp"], tasks: 3..=6, oddity: 30, ..locks },
            Self::BusyWindows => Options {
                mechanisms: &["msrp", "mpcp"],
                cores: 1..=2,
                tasks: 2..=4,
                load: 50..=95,
                oddity: 50,
                most_resources: 2,
                ..locks
            },
            Self::Kinds => Options { kinds: 30, load: 10..=70, most_resources: 2, ..Options::default() },
            Self::KindsWithLocks => Options {
                kinds: 25,
                mechanisms: &["msrp", "msrp", "mpcp"],
                cores: 1..=3,
                load: 10..=50,
                oddity: 15,
                ..locks
            },
            Self::Flows => Options {
                mechanisms: &["dbp", "tccp", "hybrid", "hybrid", "mpcp"],
                load: 10..=70,
                flows: 70,
                ..Options::default()
            },
        }
    }

    /// Half of the cases have overheads, and a third have times so small that many events coincide.
    fn case(self, rng: &mut impl Draw) -> Case {
        let options = Options { unit: rng.pick(&[1, 100, 100]), ..self.options() };
        let most = options.unit * rng.u64(1..=2) / rng.u64(1..=2);
        let mut platform = if rng.chance(50) { generate::platform(rng, most) } else { Platform::default() };
        if options.kinds > 0 {
            generate::roughen(rng, &mut platform, options.unit);
        }
        Case::new(&generate::model(rng, &options), platform)
    }

    /// Attacks so many `cases`. Gives, for each response and latency with a bound, how much of it was reached.
    fn attack(self, seed: u64, cases: u32, steps: u64) -> Vec<f64> {
        let mut reached = Vec::new();
        let make = |rng: &mut _| Some((Draw::u64(rng, ..1000), Draw::chance(rng, 20), self.case(rng)));
        draw::check(seed << 8 | self as u64, cases, make, |(seed, keeps_core, case)| {
            let (report, bounds) = (case.attack(*seed, steps, *keeps_core)?, case.analysis(Method::Tight));
            let tasks = report.tasks.iter().map(|tally| tally.longest).zip(bounds.responses);
            let chains =
                report.chains.iter().zip(bounds.chains).map(|(seen, bound)| (seen.reaction, bound.reaction));
            reached
                .extend(tasks.chain(chains).filter_map(|(seen, bound)| Some(seen? as f64 / bound? as f64)));
            Ok(())
        });
        reached
    }

    fn holds(self) {
        let reached = self.attack(0, 120, 8_000);
        // A search that got nowhere near the bounds would prove nothing.
        let tight = reached.iter().filter(|&&share| share > 0.99).count();
        assert!(reached.len() > 150 && tight > reached.len() / 8, "{tight} of {}", reached.len());
    }
}

#[test]
fn bounds_hold_with_every_feature() {
    Family::Everything.holds();
}

#[test]
fn bounds_hold_with_suspending_locks() {
    Family::Suspending.holds();
}

#[test]
fn bounds_hold_with_spin_locks() {
    Family::Spinning.holds();
}

#[test]
fn bounds_hold_with_both_kinds_of_lock() {
    Family::MixedLocks.holds();
}

#[test]
fn bounds_hold_over_long_busy_windows() {
    Family::BusyWindows.holds();
}

#[test]
fn bounds_hold_with_flows_and_chains() {
    Family::Flows.holds();
}

#[test]
fn bounds_hold_with_every_kind_of_task() {
    Family::Kinds.holds();
}

#[test]
fn bounds_hold_with_every_kind_of_task_on_locks() {
    Family::KindsWithLocks.holds();
}

#[test]
fn saved_schedules_read_back_whole() {
    for seed in 0..40 {
        let case =
            [Family::Everything, Family::Kinds][seed as usize % 2].case(&mut fastrand::Rng::with_seed(seed));
        let setup = case.simulator().setup;
        let found: Vec<_> =
            Goal::all(&case.model).map(|goal| search::worst(&setup, goal, seed, 2_000)).collect();
        let text = schedule::to_toml(&setup, &found).unwrap();
        let read = schedule::read(&Source::new("saved.toml", &text), &setup).unwrap();
        assert_eq!(schedule::to_toml(&setup, &read).unwrap(), text);
        let replay = |schedule| case.simulator().replay(schedule, |_, _, _| ()).unwrap();
        assert!(read.iter().map(replay).eq(found.iter().map(replay)), "seed {seed}");
    }
}

/// `CAMPAIGN="SEED CASES STEPS" cargo test --release --lib campaign -- --ignored --nocapture`
///
/// `FAMILY` narrows it to the families whose names begin so.
#[test]
#[ignore = "takes minutes"]
fn campaign() {
    let given = std::env::var("CAMPAIGN").unwrap_or_else(|_| "1000 2000 50000".into());
    let numbers: Vec<u64> = given.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let [seed, cases, steps] = numbers[..] else { panic!("CAMPAIGN must hold three numbers") };
    let only = std::env::var("FAMILY").unwrap_or_default();
    for family in Family::ALL.into_iter().filter(|family| format!("{family:?}").starts_with(&only)) {
        let reached = family.attack(seed, cases as u32, steps);
        let mean = reached.iter().sum::<f64>() / reached.len() as f64;
        println!("{family:?}: {} bounds, of which {:.1}% is reached on average", reached.len(), 100.0 * mean);
    }
}
