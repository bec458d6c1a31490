//! Finds the samples of a case that a stall disturbed, by evidence other than their length.
//!
//! On each CPU a thread above the procedure's own wakes in short turns. The procedure cannot delay it,
//! so a late turn is time that the CPU lost. An operation that is just slow leaves every turn on time.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use super::ffi::{self, hm_span, hm_turn};
use super::{Machine, cpus};
use crate::platform::Stalls;

/// The pause between two turns, in nanoseconds. It grows where waking a thread is slow.
const INTERVAL: i64 = 150_000;
const INTERVAL_IN_QUICKEST_TURNS: i64 = 12;
/// Above every thread of a procedure, and above the executive's watchdog.
const LEVEL: usize = 5;
/// Enough for a case of the default size, so that no turn has a page fault.
const TURNS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sample {
    Undisturbed,
    Stalled,
    /// It timed a turn of the watcher, more than the operation.
    Watched,
}

/// The turns on one CPU, in order.
pub struct Watched {
    cpu: u32,
    turns: Vec<hm_turn>,
    interval: i64,
    /// Without real-time rights, how many CPUs the process keeps busy unless other programs take them.
    shared_cpus: Option<i64>,
}

/// Watches the CPUs that the procedures use while `work` runs.
pub fn during<T>(machine: &Machine, work: impl FnOnce() -> T) -> (T, Vec<Watched>) {
    let used = &machine.cpus[..machine.cpus.len().min(2)];
    let (ready, stop) = (&Barrier::new(used.len() + 1), &AtomicBool::new(false));
    let watch = |cpu: u32| {
        cpus::confine(&[cpu]);
        let mut turns = Vec::from_iter((0..TURNS).map(|_| hm_turn { due: -1, done: -1, process_time: -1 }));
        std::hint::black_box(&mut turns).clear();
        ready.wait();
        if machine.realtime {
            ffi::hm_set_level(machine.levels.min(LEVEL) as i32);
        }
        let (mut interval, mut quickest) = (INTERVAL, i64::MAX);
        while !stop.load(Relaxed) {
            let turn = ffi::hm_linux_turn(interval, !machine.realtime);
            quickest = quickest.min(turn.done - turn.due);
            // One stall in the first turn must not pass for a slow machine.
            if turns.len() >= 8 {
                interval = INTERVAL.max(quickest * INTERVAL_IN_QUICKEST_TURNS).min(20 * INTERVAL);
            }
            turns.push(turn);
        }
        ffi::hm_set_level(ffi::HM_LEVEL_NORMAL);
        Watched { cpu, turns, interval, shared_cpus: (!machine.realtime).then_some(used.len() as i64) }
    };
    thread::scope(|scope| {
        let threads: Vec<_> = used.iter().map(|&cpu| scope.spawn(move || watch(cpu))).collect();
        ready.wait();
        let result = work();
        stop.store(true, Relaxed);
        (result, threads.into_iter().filter_map(|thread| thread.join().ok()).collect())
    })
}

/// A sample is disturbed if a third of its span is known to have gone elsewhere.
pub fn judge(span: &hm_span, all: &[Watched]) -> Sample {
    let own = all.iter().filter(|watched| span.cpus.contains(&watched.cpu));
    let explains = |lost: i64| lost > 0 && lost * 3 >= span.until - span.from;
    let (mut stalled, mut in_turns, mut to_others) = (0, 0, 0);
    for watched in own {
        to_others = to_others.max(watched.lost_to_other_programs(span));
        for turn in watched.around(span) {
            *(if watched.is_stall(turn) { &mut stalled } else { &mut in_turns }) +=
                overlap(span, turn.due, turn.done);
        }
    }
    if explains(to_others) || (stalled > 0 && explains(stalled + in_turns)) {
        Sample::Stalled
    } else if explains(in_turns) {
        Sample::Watched
    } else {
        Sample::Undisturbed
    }
}

fn overlap(span: &hm_span, from: i64, until: i64) -> i64 {
    (until.min(span.until) - from.max(span.from)).max(0)
}

impl Watched {
    pub fn add_to(&self, stalls: &mut Stalls) {
        let late = self.turns.iter().filter(|turn| self.is_stall(turn));
        late.for_each(|turn| stalls.add(turn.done.abs_diff(turn.due)));
        let ends = self.turns.first().zip(self.turns.last());
        stalls.watched += ends.map_or(0, |(first, last)| last.done.abs_diff(first.due));
    }

    fn is_stall(&self, turn: &hm_turn) -> bool {
        turn.done - turn.due > self.interval / 3
    }

    /// The turns within `span`, with one before it and one after.
    fn around(&self, span: &hm_span) -> &[hm_turn] {
        let first = self.turns.partition_point(|turn| turn.done <= span.from).saturating_sub(1);
        let last = self.turns.partition_point(|turn| turn.done < span.until);
        &self.turns[first.min(last)..self.turns.len().min(last + 1)]
    }

    /// Another program can delay a normal thread and yet let the watcher through. But then the process
    /// lacks that CPU time. This does not say which CPU it was, or when between two turns, so it counts
    /// only for a sample that outlasts the interval.
    fn lost_to_other_programs(&self, span: &hm_span) -> i64 {
        let Some(cpus) = self.shared_cpus.filter(|_| span.until - span.from > self.interval) else {
            return 0;
        };
        let lost = self.around(span).windows(2).map(|pair| {
            let [one, next] = [&pair[0], &pair[1]];
            let lacking = cpus * (next.done - one.done) - (next.process_time - one.process_time);
            lacking.min(overlap(span, one.done, next.done))
        });
        lost.sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const US: i64 = 1000;

    /// Turns of 10us, of which the third is `late` by so much more. The process gets `busy` of two CPUs.
    fn watched(cpu: u32, late: i64, busy: Option<i64>) -> Watched {
        let mut done = 0;
        let turn = |at| {
            let due = done + INTERVAL;
            done = due + 10 * US + if at == 2 { late * US } else { 0 };
            hm_turn { due, done, process_time: done * busy.unwrap_or(0) }
        };
        Watched { cpu, turns: (0..40).map(turn).collect(), interval: INTERVAL, shared_cpus: busy.map(|_| 2) }
    }

    fn span(from: i64, until: i64, cpus: [u32; 2]) -> hm_span {
        hm_span { from: from * US, until: until * US, cpus }
    }

    #[test]
    fn a_long_sample_is_set_aside_only_if_a_stall_was_measured_within_it_on_its_cpu() {
        // The third turn is due at 470us.
        let all = [watched(0, 0, None), watched(1, 1000, None)];
        assert_eq!(judge(&span(400, 1490, [0, 0]), &all), Sample::Undisturbed);
        assert_eq!(judge(&span(400, 1490, [1, 1]), &all), Sample::Stalled);
        assert_eq!(judge(&span(400, 1490, [0, 1]), &all), Sample::Stalled);
        assert_eq!(judge(&span(1490, 2580, [1, 1]), &all), Sample::Undisturbed);
        assert_eq!(judge(&span(400, 6000, [1, 1]), &all), Sample::Undisturbed, "it explains too little");
        let mut stalls = Stalls::default();
        all.iter().for_each(|watched| watched.add_to(&mut stalls));
        assert_eq!((stalls.count, stalls.longest, stalls.watched), (1, 1_010_000, 13_500_000));
    }

    #[test]
    fn a_turn_of_the_watcher_is_neither_a_cost_nor_a_stall() {
        let all = [watched(0, 0, None)];
        assert_eq!(judge(&span(149, 165, [0, 0]), &all), Sample::Watched);
        assert_eq!(judge(&span(100, 116, [0, 0]), &all), Sample::Undisturbed);
        assert_eq!(judge(&span(100, 200, [0, 0]), &all), Sample::Undisturbed);
    }

    #[test]
    fn without_rights_the_time_of_other_programs_explains_only_a_long_sample() {
        let judged = |until, busy| judge(&span(170, until, [0, 0]), &[watched(0, 0, Some(busy))]);
        assert_eq!(judged(3000, 1), Sample::Stalled);
        assert_eq!([judged(3000, 2), judged(200, 1)], [Sample::Undisturbed; 2]);
    }
}
