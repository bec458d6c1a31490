//! The searches against a twin that tries every order on every core.

use fastrand::Rng;

use super::branch::{Answer, Tree};
use super::cores::Cores;
use super::graph::{MOST_EXACT, Numbering};
use super::*;
use crate::model::CoreId;

const UNLIMITED: u64 = u64::MAX;

fn step(time: Ns, after: &[usize], tied_to: &[usize], cores: usize) -> Step {
    Step {
        name: String::new(),
        time,
        after: after.iter().copied().map(StepId).collect(),
        cores: if tied_to.is_empty() {
            CoreId::all(cores).collect()
        } else {
            tied_to.iter().copied().map(CoreId).collect()
        },
        tied: !tied_to.is_empty(),
        planned: None,
        span: 0..0,
    }
}

/// Steps in no particular order. Some take no time, many take the same, and some are tied.
fn random_steps(random: &mut Rng, count: usize, cores: usize) -> PerStep<Step> {
    let (longest, links, ties) = (random.choice([2, 5, 40]).unwrap(), random.usize(1..5), random.u8(..3));
    let mut number: Vec<_> = (0..count).collect();
    random.shuffle(&mut number);
    let mut steps = vec![step(0, &[], &[], cores); count];
    for at in 0..count {
        let time = if random.u8(..12) == 0 { 0 } else { 3 * random.u64(1..=longest) };
        let earlier = (0..links).map(|_| random.usize(..count)).filter(|&earlier| earlier < at);
        let mut after: Vec<_> = earlier.map(|earlier| number[earlier]).collect();
        after.sort_unstable();
        after.dedup();
        let tied = time > 0 && random.u8(..3) < ties;
        let tied_to: Vec<_> = (0..cores).filter(|_| tied && random.bool()).collect();
        steps[number[at]] = step(time, &after, &tied_to, cores);
    }
    steps.into()
}

/// Lowers `best` to the shortest schedule that goes on from this one with no start before `last`.
fn brute_force(steps: &[Step], ends: &mut [Option<Ns>], free_at: &mut [Ns], last: Ns, best: &mut Ns) {
    let so_far = free_at.iter().copied().max().unwrap();
    if so_far >= *best || ends.iter().all(Option::is_some) {
        *best = so_far.min(*best);
        return;
    }
    for (at, step) in steps.iter().enumerate() {
        let ready = step.after.iter().try_fold(0, |ready: Ns, &earlier| Some(ready.max(ends[earlier.0]?)));
        let (Some(ready), None) = (ready, ends[at]) else { continue };
        for &CoreId(core) in &step.cores {
            let (before, start) = (free_at[core], ready.max(free_at[core]));
            if start >= last {
                (ends[at], free_at[core]) = (Some(start + step.time), start + step.time);
                brute_force(steps, ends, free_at, start, best);
                (ends[at], free_at[core]) = (None, before);
            }
        }
    }
}

/// Small graphs, each with its cores and its shortest makespan.
fn solved_cases() -> impl Iterator<Item = (u64, PerStep<Step>, usize, Ns)> {
    let seeds = std::env::var("STARTUP_SEEDS").map_or(400, |seeds| seeds.parse().unwrap());
    (0..seeds).map(|seed| {
        let random = &mut Rng::with_seed(seed);
        let (cores, count) = (random.choice([1, 2, 2, 2, 3, 3]).unwrap(), random.usize(1..=10));
        let (steps, mut best) = (random_steps(random, count.min(11 - cores), cores), Ns::MAX);
        brute_force(&steps.raw, &mut vec![None; steps.len()], &mut vec![0; cores], 0, &mut best);
        (seed, steps, cores, best)
    })
}

#[track_caller]
fn assert_valid(steps: &PerStep<Step>, schedule: &Schedule) {
    let (mut done, mut free_at) = (PerStep::from(vec![false; steps.len()]), [0; MOST_CORES]);
    for &at in &schedule.sequence {
        let (core, start) = (schedule.core[at], schedule.start[at]);
        assert!(
            !done[at] && free_at[core.0] <= start && (!steps[at].tied || steps[at].cores.contains(&core))
        );
        assert!(
            steps[at]
                .after
                .iter()
                .all(|&before| done[before] && schedule.start[before] + steps[before].time <= start)
        );
        (done[at], free_at[core.0]) = (true, start + steps[at].time);
    }
    assert!(done.iter().all(|&done| done));
    assert_eq!(free_at.into_iter().max(), Some(schedule.makespan));
}

#[test]
fn a_plan_is_as_short_as_the_best_of_all_schedules() {
    let mut beat_the_list = 0;
    for (seed, steps, cores, best) in solved_cases() {
        let plan = plan(&steps, cores, &Limits::of_effort(UNLIMITED));
        assert_valid(&steps, &plan.schedule);
        assert_eq!((plan.schedule.makespan, plan.lower_bound, plan.cut_short), (best, best, false), "{seed}");
        let dynamic = Schedule::dynamic(&steps, cores);
        assert_valid(&steps, &dynamic);
        beat_the_list += usize::from(dynamic.makespan > best);
    }
    assert!(beat_the_list >= 20, "{beat_the_list}");
}

/// The local search and the bounds settle most small graphs, and would hide a fault in the proofs.
#[test]
fn the_exact_search_alone_refutes_only_what_cannot_be_done() {
    for (seed, steps, cores, best) in solved_cases() {
        let ((cores, kind_of), numbering) = (&Cores::new(&steps, cores), Numbering::new(&steps));
        let (forward, best) = (numbering.graph(&steps, cores, kind_of), best / numbering.unit);
        for graph in [&forward, &forward.mirrored()] {
            let (mut tree, mut order) = (Tree::new(graph), (0..graph.len()).collect::<Vec<_>>());
            for time in best.saturating_sub(2)..=best {
                Rng::with_seed(seed + time).shuffle(&mut order);
                match tree.ask(None, time, &graph.tails(), &order, &mut UNLIMITED.clone(), &|| false) {
                    Answer::Fits(timing) => assert_eq!((time, timing.makespan), (best, best), "{seed}"),
                    Answer::Refuted => assert!(time < best, "{seed}"),
                    Answer::Open => panic!("{seed}"),
                }
            }
        }
    }
}

#[test]
fn a_core_is_left_idle_where_that_pays() {
    // Core 1 must wait for the short first step, and not begin the long one.
    let steps =
        vec![step(1, &[], &[0], 2), step(1, &[0], &[1], 2), step(8, &[1], &[0], 2), step(8, &[], &[1], 2)]
            .into();
    assert_eq!(Schedule::dynamic(&steps, 2).makespan, 17);
    assert_eq!(plan(&steps, 2, &Limits::of_effort(UNLIMITED)).schedule.start.raw, [0, 1, 2, 2]);
}

#[test]
fn a_search_that_is_stopped_claims_no_proof() {
    let steps = [3, 3, 2, 2, 2].into_iter().map(|time| step(time, &[], &[], 2)).collect();
    let plan = plan(&steps, 2, &Limits { stop: &|| true, ..Limits::of_effort(UNLIMITED) });
    assert_valid(&steps, &plan.schedule);
    assert_eq!(
        (plan.schedule.makespan, plan.lower_bound, plan.cut_short, plan.is_optimal()),
        (7, 6, true, false)
    );
}

#[test]
fn a_written_schedule_reads_back_and_stays_valid_after_edits() {
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let mut steps = random_steps(random, 14, 3);
        let planned = plan(&steps, 3, &Limits::of_effort(1)).schedule;
        planned.write(&mut steps);
        let read = Schedule::written(&steps).unwrap();
        assert_eq!((&read.core, &read.start), (&planned.core, &planned.start), "{seed}");

        let mut edited = random_steps(random, 14, 3);
        edited.iter_mut().for_each(|step| step.cores = CoreId::all(3).collect());
        planned.write(&mut edited);
        assert_valid(&edited, &Schedule::written(&edited).unwrap());
        edited[StepId(5)].cores.retain(|&core| core != planned.core[StepId(5)]);
        assert_eq!(Schedule::written(&edited), None);
    }
}

#[test]
fn more_cores_help_until_the_critical_path_or_a_tie_stops_them() {
    let makespans = |tied_to: &[usize]| {
        let steps = vec![
            step(2, &[], &[], 1),
            step(5, &[0], tied_to, 1),
            step(4, &[0], tied_to, 1),
            step(3, &[0], &[], 1),
        ]
        .into();
        assert_eq!(critical_path(&steps), [0, 1].map(StepId));
        let more = on_more_cores(&steps, 1, &in_force(&steps, 1), &|| false);
        more.iter().for_each(|(_, plan)| assert_valid(&steps, &plan.schedule));
        more.iter().map(|(cores, plan)| (*cores, plan.schedule.makespan)).collect::<Vec<_>>()
    };
    assert_eq!(makespans(&[]), [(2, 9), (3, 7)]);
    assert_eq!(makespans(&[0]), [(2, 11), (3, 11), (4, 11), (8, 11)]);
}

#[test]
fn a_graph_too_large_for_a_proof_gets_a_schedule_near_its_bound() {
    for seed in 0..3 {
        let steps = random_steps(&mut Rng::with_seed(seed), 2 * MOST_EXACT, 4);
        let plan = plan(&steps, 4, &Limits::of_effort(1_000_000));
        assert_valid(&steps, &plan.schedule);
        assert!(
            (plan.lower_bound..=plan.lower_bound * 101 / 100).contains(&plan.schedule.makespan),
            "{seed}"
        );
    }
}
