//! The bounds against schedules that are played tick by tick.

use std::fmt::Write;

use fastrand::Rng;

use crate::analysis::{Analyzer, Bounds, Method, Open, sum};
use crate::deployment::Deployment;
use crate::evidence::generate;
use crate::model::{Arrival, Mechanism, MechanismSet, Model, PerTask, Preemption, TaskId};
use crate::platform::Platform;
use crate::time::Ns;

#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub arrival: Ns,
    release: Ns,
    left: Ns,
    pub start: Ns,
    pub finish: Ns,
}

/// The jobs that end by `end`. Without `random`, each is released at once and takes its wcet.
pub fn play(model: &Model, end: Ns, mut random: Option<&mut Rng>) -> PerTask<Vec<Job>> {
    let mut pick = |least: Ns, most: Ns, usual: Ns| {
        random
            .as_mut()
            .map_or(usual, |random| [least, most, most, random.u64(least..=most)][random.usize(..4)])
    };
    let mut jobs = PerTask::<Vec<Job>>::new();
    for task in &model.tasks {
        let is_exact = model.synchronized && task.arrival() == Arrival::Periodic;
        let (mut list, mut arrival) =
            (Vec::new(), task.offset + if is_exact { 0 } else { pick(0, task.period, 0) });
        if task.transfers.iter().any(|one| !one.send) {
            arrival = task.offset;
        }
        while arrival < end {
            let (release, left) = (arrival + pick(0, task.jitter, 0), pick(1, task.wcet, task.wcet));
            list.push(Job { arrival, release, left, start: Ns::MAX, finish: Ns::MAX });
            arrival += pick(task.period, task.max_gap().unwrap(), task.period);
        }
        jobs.push(list);
    }
    let mut next: PerTask<usize> = vec![0; jobs.len()].into();
    for (now, core) in (0..end).flat_map(|now| (0..model.cores).map(move |core| (now, core))) {
        let ready = model.tasks.iter_enumerated().filter_map(|(at, task)| {
            let job = jobs[at].get(next[at]).filter(|job| task.cores[0].0 == core && job.release <= now)?;
            Some((task.preemption() == Preemption::Never && job.start < now, task.priority, at))
        });
        let Some((.., task)) = ready.max() else { continue };
        let job = &mut jobs[task][next[task]];
        (job.start, job.left) = (job.start.min(now), job.left - 1);
        if job.left == 0 {
            (job.finish, next[task]) = (now + 1, next[task] + 1);
        }
    }
    jobs.iter_mut().for_each(|list| list.retain(|job| job.left == 0));
    jobs
}

/// The keys of a task with a period that divides 120 ns. If it is `odd`, it may be of any kind that `play` knows.
pub fn task(random: &mut Rng, at: usize, cores: usize, share: u64, odd: bool) -> String {
    let period = [6, 8, 10, 12, 15, 20, 24, 30, 40][random.usize(..9)];
    let mut text = format!(
        "[[task]]\nname = 't{at}'\ncore = {}\npriority = {}\nperiod = '{period}ns'\nwcet = '{}ns'\noffset = '{}ns'\n",
        random.usize(..cores),
        random.usize(..10) * 10 + at,
        random.u64(1..=(period / share).max(1)),
        random.u64(..2 * period),
    );
    _ = match random.u8(..if odd { 6 } else { 1 }) {
        1 => writeln!(text, "jitter = '{}ns'", random.u64(1..period)),
        2 => writeln!(text, "arrival = 'sporadic'\nmax_gap = '{}ns'", period + random.u64(..4)),
        3 => writeln!(text, "preemptive = false"),
        _ => Ok(()),
    };
    text
}

pub fn analyzed(text: &str) -> (Model, Bounds) {
    let (model, mut platform) =
        (Model::parse("test", &format!("format = 1\n{text}")).unwrap(), Platform::default());
    platform.costs.copy_per_kib = 0;
    let bounds = crate::analyze(&model, &platform).unwrap();
    (model, bounds)
}

fn tasks(random: &mut Rng, odd: bool) -> String {
    let count = random.usize(2..6);
    (0..count).map(|at| task(random, at, 1, count as u64 * 2 / 3, odd)).collect()
}

fn longest(jobs: &[Job]) -> Option<Ns> {
    jobs.iter().map(|job| job.finish - job.arrival).max()
}

#[test]
fn independent_tasks_have_the_responses_of_their_schedule() {
    let (mut gains, mut beyond_period) = (0, 0);
    for seed in 0..400 {
        let tasks = tasks(&mut Rng::with_seed(seed), false);
        let (model, bounds) = analyzed(&format!("cores = 1\nsynchronized = true\n{tasks}"));
        let free = analyzed(&format!("cores = 1\n{tasks}")).1;
        for (at, jobs) in
            play(&model, 1000, None).iter_enumerated().filter(|(at, _)| free.responses[*at].is_some())
        {
            assert_eq!(bounds.responses[at], longest(jobs), "t{at} of\n{tasks}");
            gains += u32::from(bounds.responses[at] < free.responses[at]);
            beyond_period += u32::from(bounds.responses[at] > Some(model.tasks[at].period));
        }
    }
    assert!(gains > 200 && beyond_period > 50, "{gains} and {beyond_period}");
}

#[test]
fn jitter_blocking_and_sporadic_tasks_stay_within_the_bounds() {
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let tasks = tasks(random, true);
        let (model, bounds) = analyzed(&format!("cores = 1\nsynchronized = true\n{tasks}"));
        for (at, jobs) in play(&model, 3000, Some(random)).iter_enumerated() {
            assert!(
                bounds.responses[at].is_none_or(|bound| longest(jobs) <= Some(bound)),
                "t{at} of\n{tasks}"
            );
        }
    }
}

/// The planner's proofs rest on the last part.
#[test]
fn offsets_never_raise_a_bound_and_no_choice_lowers_one() {
    let mut gains = 0;
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let odd = [0, 20][seed as usize % 2];
        let options = generate::Options {
            load: 10..=70,
            periods: 20..=120,
            synchronized: 100,
            kinds: odd,
            uneven: odd,
            copies: odd,
            ..Default::default()
        };
        let mut model = Model::parse(&format!("seed {seed}"), &generate::model(random, &options)).unwrap();
        let platform = if seed % 3 == 0 { generate::platform(random, 10) } else { Platform::default() };
        model.synchronized = false;
        let free = crate::analyze(&model, &platform).unwrap();
        model.synchronized = true;
        let deployment = &Deployment::of(&model, &platform).unwrap();
        let analyzer = Analyzer::new(&model, &platform, Method::Tight).with_all_chains();
        let ((bounds, parts), text) = (analyzer.explain(deployment, 0), &model.source.text);
        let all = |bounds: &Bounds| {
            let chains = bounds.chains.iter().flat_map(|chain| [chain.reaction, chain.age]);
            Vec::from_iter(bounds.responses.iter().copied().chain(chains).map(|time| time.unwrap_or(Ns::MAX)))
        };
        assert!(
            !free.schedulable || all(&bounds).iter().zip(all(&free)).all(|(&own, any)| own <= any),
            "{text}"
        );
        gains += u32::from(bounds.responses != free.responses);
        for (response, parts) in bounds.responses.iter().zip(parts) {
            assert!(
                response.is_none_or(|response| response == sum(parts.totals) - parts.head_start),
                "{text}"
            );
        }

        let complete = analyzer.feasible(deployment);
        assert_eq!(complete.is_some(), bounds.schedulable, "{text}");
        let Some(complete) = complete else { continue };
        assert!(complete.responses.iter().map(|&time| Some(time)).eq(bounds.responses), "{text}");
        let widen = |&chosen: &Mechanism| {
            if random.bool() { MechanismSet::of(chosen) } else { Mechanism::ALL.into_iter().collect() }
        };
        let open: Open = deployment.choices().mechanism.iter().map(widen).collect();
        let relaxed = analyzer.verdict(deployment, Some(&open), None).unwrap();
        assert!(relaxed.responses.iter().zip(&complete.responses).all(|(one, other)| one <= other), "{text}");
        assert!(relaxed.latencies.iter().zip(&complete.latencies).all(|(one, other)| one <= other), "{text}");
        let resumed = analyzer.verdict(deployment, None, Some(&relaxed)).unwrap();
        assert_eq!(
            (resumed.responses, resumed.latencies),
            (complete.responses, complete.latencies),
            "{text}"
        );
    }
    assert!(gains > 20, "{gains}");
}

#[test]
fn a_huge_hyperperiod_falls_back_and_says_so() {
    let (_, bounds) = analyzed(
        "cores = 1
        synchronized = true
        task = [
            { name = 'a', priority = 4, period = '10ms', wcet = '1ms' },
            { name = 'b', priority = 3, period = '10ms', wcet = '1ms', offset = '5ms' },
            { name = 'c', priority = 2, period = '10000019ns', wcet = '1ms' },
        ]",
    );
    assert_eq!([1, 2].map(|task| bounds.responses[TaskId(task)]), [Some(1_000_000), Some(3_000_000)]);
    let [assumption] = &bounds.assumptions[..] else { panic!("{:?}", bounds.assumptions) };
    assert!(assumption.kind == "long_hyperperiod" && assumption.text.contains("for `c`,"), "{assumption:?}");
}
