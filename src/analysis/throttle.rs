//! Real-time throttling: a core that uses up its runtime stops for the rest of the period.

use super::demand::State;
use super::handlers::{Source, total};
use super::response::{Goal, Solver};
use super::system::System;
use super::{Analyzer, Open, Spacing, less, sum};
use crate::deployment::Deployment;
use crate::model::{CoreId, PerCore, TaskId};
use crate::platform::Platform;
use crate::time::Ns;
use crate::trace::Throttle;

/// Beyond this many steps, a core is taken to use up its runtime.
const MOST_STEPS: usize = 1000;

/// How many stops can delay each core's jobs in one period. Empty: none.
pub type Stops = PerCore<u64>;

/// The stops of `core`, as work that outranks everything.
pub fn source(platform: &Platform, stops: &Stops, core: CoreId) -> Option<Source> {
    let (Throttle { runtime, period }, &count) =
        platform.throttle.zip(stops.get(core).filter(|&&count| count > 0))?;
    Some(Source {
        cost: (period - runtime).saturating_mul(count),
        spacing: Spacing::every(period),
        jitter: 0,
    })
}

impl Analyzer<'_> {
    /// The system, with the stops of each core that can use up its runtime.
    ///
    /// One core's stops lengthen the spinning on others, so more cores may follow.
    pub(super) fn system(
        &self,
        deployment: &Deployment<'_>,
        open: Option<&Open>,
        stolen: Option<&PerCore<Ns>>,
        goal: Goal,
    ) -> System<'_> {
        let Some(limit) = self.platform.throttle else {
            return self.with_retries(deployment, open, stolen, &Stops::new(), goal);
        };
        let mut stops: Stops = vec![0; self.model.cores].into();
        loop {
            let system = self.with_retries(deployment, open, stolen, &stops, goal);
            // A search asks only whether every deadline holds, so it may assume that the others do.
            let may_be_later =
                goal == Goal::Bounds && system.tasks.keys().any(|task| may_wait(&system, task));
            let state =
                (may_be_later || system.has_mutexes).then(|| Solver::solve(&system, goal, None).state);
            let mut grew = false;
            for (core, count) in stops.iter_mut_enumerated() {
                if *count == 0 && !leaves_enough(&system, core, state.as_ref(), limit) {
                    // A pool's workers are busy only while their task is, but each stops in its own time.
                    let pools =
                        system.cores[core].tasks.iter().filter_map(|&task| self.model.tasks[task].pool());
                    (*count, grew) = (1 + pools.map(|pool| pool.cores.len() as u64).sum::<u64>(), true);
                }
            }
            if !grew {
                return system;
            }
        }
    }
}

/// Whether a job can leave its core idle after its release, so that its work may bunch with the next one's.
fn may_wait(system: &System<'_>, task: TaskId) -> bool {
    system.tasks[task].suspends() || !system.waits[task].is_empty()
}

/// Whether `core` has no real-time work for `period - runtime` in every window of one period. That is so
/// if a job of this length, below all others, would end within the period.
fn leaves_enough(system: &System<'_>, core: CoreId, state: Option<&State>, limit: Throttle) -> bool {
    let core = &system.cores[core];
    let demand = |length: Ns| {
        let jobs = core.tasks.iter().map(|&at| {
            let task = &system.tasks[at];
            let (response, polls) = state.map_or((0, 0), |state| (state.responses[at], state.polls[at]));
            let end = response.max(task.deadline);
            let reach = if may_wait(system, at) { less(end, task.least_cost()) } else { task.jitter };
            let waiting =
                task.spacing.arrivals(length, reach).saturating_mul(task.spin.saturating_add(polls));
            task.work_in(length, reach).saturating_add(waiting)
        });
        sum([limit.period - limit.runtime, total(core.handlers.sources(), length), sum(jobs)])
    };
    if core.tasks.is_empty() || demand(limit.period) <= limit.period {
        return true;
    }
    let mut length = 1;
    for _ in 0..MOST_STEPS {
        let next = demand(length);
        if next <= length || next > limit.period {
            return next <= limit.period;
        }
        length = next;
    }
    false
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use crate::model::Model;
    use crate::platform::Platform;
    use crate::time::Ns;

    /// The bounds of tasks that each have a core, a period, a wcet and further keys, the most urgent first.
    fn bounds(throttle: &str, tasks: &[(usize, Ns, Ns, &str)]) -> Vec<Option<Ns>> {
        let task = |(at, (core, period, wcet, more)): (usize, &(_, _, _, _))| {
            format!(
                "[[task]]\nname = 't{at}'\ncore = {core}\npriority = -{at}\nperiod = '{period}ns'\nwcet = '{wcet}ns'\n{more}\n"
            )
        };
        let tasks: String = tasks.iter().enumerate().map(task).collect();
        let model = Model::parse("m", &format!("format = 1\ncores = 2\n{tasks}")).unwrap();
        let platform = Platform::parse("p", &format!("format = 1\n{throttle}")).unwrap();
        crate::analyze(&model, &platform).unwrap().responses.raw
    }

    const THROTTLE: &str = "throttle = { runtime = '95ns', period = '100ns' }";

    #[test]
    fn only_a_core_that_can_use_up_its_runtime_stops() {
        let with = |wcet| bounds(THROTTLE, &[(0, 1000, 1, ""), (0, 1000, wcet, ""), (1, 10, 9, "")]);
        assert_eq!(with(94), [Some(1), Some(95), Some(9)]);
        assert_eq!(with(95), [Some(6), Some(106), Some(9)]);
        assert_eq!(bounds(THROTTLE, &[(0, 50, 48, "")]), [None]);
    }

    #[test]
    fn jobs_that_wait_can_bunch_and_use_it_up() {
        assert_eq!(bounds(THROTTLE, &[(0, 200, 60, "")]), [Some(60)]);
        assert_eq!(bounds(THROTTLE, &[(0, 200, 60, "suspends = '120ns'")]), [Some(190)]);
        let late = [(0, 1000, 1, ""), (0, 200, 60, "deadline = '61ns'\nsuspends = '138ns'")];
        assert_eq!(bounds(THROTTLE, &late)[0], Some(6));
    }

    /// The longest responses of periodic tasks from these offsets, under the kernel's rule.
    fn throttled(tasks: &[(usize, Ns, Ns, &str)], offsets: &[Ns]) -> Vec<Ns> {
        let (mut done, mut longest, mut used) = (vec![0; tasks.len()], vec![0; tasks.len()], 0);
        for now in 0..3000 {
            used *= Ns::from(now % 100 != 0);
            let arrival = |at: usize| offsets[at] + done[at] / tasks[at].2 * tasks[at].1;
            let Some(at) = (0..tasks.len()).find(|&at| used < 95 && arrival(at) <= now) else { continue };
            longest[at] = longest[at].max(now + 1 - arrival(at));
            (done[at], used) = (done[at] + 1, used + 1);
        }
        longest
    }

    #[test]
    fn no_throttled_schedule_exceeds_its_bound() {
        let mut needed = 0;
        for seed in 0..300 {
            let random = &mut Rng::with_seed(seed);
            let mut task = || {
                let period = random.u64(10..400);
                (0, period, random.u64(1..=period * 2 / 5), "")
            };
            let tasks = [task(), task(), task()];
            let (with, without) = (bounds(THROTTLE, &tasks), bounds("", &tasks));
            for _ in 0..4 {
                let offsets = [(); 3].map(|()| random.u64(0..100));
                for (at, seen) in throttled(&tasks, &offsets).into_iter().enumerate() {
                    assert!(with[at].is_none_or(|bound| seen <= bound), "seed {seed}, task {at}");
                    needed += usize::from(without[at].is_some_and(|bound| seen > bound));
                }
            }
        }
        assert!(needed > 10, "throttling mattered in only {needed} schedules");
    }
}
