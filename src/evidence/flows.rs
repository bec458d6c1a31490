//! With flows or logical execution time, no plan changes what a controller computes.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::case::Case;
use super::generate::{self, Options};
use crate::analysis::Method;
use crate::model::{CoreId, Mechanism, PerTask, TaskId};
use crate::simulate::engine::Engine;
use crate::simulate::script::{Job, Observer};
use crate::simulate::watch::Values;
use crate::simulate::{Finished, Random, Setup};
use crate::time::Ns;

/// By task, arrival and access: the value found in the buffer, or `None` if it was torn.
type Reads = BTreeMap<(TaskId, Ns, usize), Option<u64>>;

struct Log<'a> {
    setup: &'a Setup<'a>,
    values: Values<'a>,
    reads: Reads,
}

impl Observer for Log<'_> {
    fn prepare(&mut self, offsets: &PerTask<Ns>) {
        self.values.prepare(offsets);
    }

    fn pass(&mut self, time: Ns) {
        self.values.pass(time);
    }

    fn start(&mut self, task: TaskId, job: &Job, now: Ns) {
        self.values.start(task, job, now);
    }

    fn begin_access(&mut self, task: TaskId, access: usize, now: Ns) {
        self.values.begin_access(task, access, now);
    }

    fn end_access(&mut self, task: TaskId, access: usize, job: &Job, now: Ns) {
        self.values.end_access(task, access, job, now);
        if !self.setup.tasks[task].accesses[access].write {
            self.reads.insert((task, job.arrival, access), self.values.last_read);
        }
    }

    fn finish(&mut self, job: &Finished) {
        self.values.finish(job);
    }
}

/// The values that the jobs which arrive in the first 200us read.
fn reads(case: &Case, seed: u64) -> Reads {
    let simulator = case.simulator();
    let setup = &simulator.setup;
    let values = Values::new(setup, &simulator.storage);
    let log = Log { setup, values, reads: Reads::new() };
    let mut engine = Engine::new(setup, Random::new(setup, seed), log);
    engine.run(600_000, u64::MAX);
    engine.observer.reads.into_iter().filter(|&((_, arrival, _), _)| arrival < 200_000).collect()
}

/// Two plans of one model, which differ in cores, priorities and mechanisms.
fn plans(seed: u64, flows: u8) -> [Case; 2] {
    let mut rng = Rng::with_seed(seed);
    let options = Options {
        cores: 3..=3,
        load: 5..=15,
        mechanisms: &["dbp"],
        flows,
        most_count: 1,
        ..Options::default()
    };
    let case = Case::new(&generate::model(&mut rng, &options), generate::platform(&mut rng, 10));
    let mut other = case.clone();
    other.choices.core.fill_with(|| CoreId(rng.usize(..3)));
    rng.shuffle(&mut other.choices.priority.raw);
    other
        .choices
        .mechanism
        .fill_with(|| [Mechanism::Dbp, Mechanism::Tccp, Mechanism::Hybrid][rng.usize(..3)]);
    [case, other]
}

#[test]
fn different_cores_and_priorities_give_the_same_values() {
    let mut compared = 0;
    for seed in 0..100 {
        let [one, other] = plans(seed, 100);
        let values = reads(&one, 1);
        assert!(values.values().all(Option::is_some) && values == reads(&other, 2), "seed {seed}");
        compared += values.len();
    }
    assert!(compared > 10_000, "{compared}");
}

#[test]
fn so_they_do_with_logical_execution_time_if_deadlines_are_met() {
    let mut compared = 0;
    for seed in 0..60 {
        let [mut one, mut other] = plans(seed, 0);
        let text = one.model.source.text.replace("[[task]]\n", "[[task]]\ncommunication = 'let'\n");
        one = Case::new(&text, one.platform);
        (other.model, other.choices.mechanism) = (one.model.clone(), one.choices.mechanism.clone());
        if [&one, &other].iter().all(|case| case.analysis(Method::Tight).schedulable) {
            // One seed gives both the same sporadic arrivals.
            let values = reads(&one, 1);
            assert!(values == reads(&other, 1), "seed {seed}");
            compared += values.values().filter(|&&value| value > Some(0)).count();
        }
    }
    assert!(compared > 1_000, "{compared}");
}

#[test]
fn without_flows_they_do_not() {
    let differ = (0..20).map(|seed| plans(seed, 0)).filter(|[one, other]| reads(one, 1) != reads(other, 1));
    assert!(differ.count() >= 10);
}

#[test]
fn a_reader_gets_the_job_that_its_arrival_names() {
    let case = Case::of(
        2,
        &[
            r#"name = "writer", core = 0, priority = 1, period = "40us", offset = "30us", wcet = "35us", writes = ["x"]"#,
            r#"name = "reader", core = 1, priority = 2, period = "30us", wcet = "1us", reads = [{ resource = "x", delay = 0 }, { resource = "x", delay = 1 }]"#,
        ],
        &[r#"name = "x", size = 8, mechanism = "hybrid", flow = true"#],
    );
    // The reader arrives at 0, 30, 60 and so on, and the writer at 30, 70, 110 and 150.
    let values: Vec<_> = reads(&case, 0).into_values().flatten().collect();
    assert_eq!(values, [[0, 0], [1, 0], [1, 0], [2, 1], [3, 2], [4, 3], [4, 3]].concat());
}
