//! Turns what a thread was doing into why, by what its CPU and the holders of its locks were doing.

use super::Sight;
use super::cause::{By, Cause, Mutex, NameId, Piece, Reason};
use super::cpu::Activity;
use super::record::Tid;
use super::system::{System, USUAL_LATENCY};
use super::thread::{Doing, Entry, Span, State, Step};
use crate::time::Ns;
use crate::trace::watched::Kind;

/// All CPUs together remember this many activities, and all threads this many pieces.
const MOST_ACTIVITIES: usize = 1 << 18;
const MOST_PIECES: usize = 1 << 16;
/// The name of the threads that are the tool's own, such as that of `apply`.
pub const TOOL: &[u8] = b"hemiola";

impl System {
    /// Each thread's steps up to `until`. The records must have gone far enough beyond it to tell of stalls.
    pub fn explain(&mut self, until: Ns) -> Vec<(Tid, Vec<Step>)> {
        let mut all = Vec::new();
        for tid in Vec::from_iter(self.threads.keys().copied()) {
            let entries = self.ripe(tid, until);
            let mut steps = Vec::with_capacity(entries.len());
            for entry in entries {
                match entry {
                    Entry::Span(span) => self.resolve(tid, span, &mut steps),
                    Entry::Step(step) => steps.push(step),
                }
            }
            let Some(thread) = self.threads.get_mut(&tid) else { continue };
            for step in &steps {
                if let Step::Piece(piece) = step
                    && !thread.history.back_mut().is_some_and(|last| last.absorb(piece))
                {
                    thread.history.push_back(*piece);
                }
            }
            all.push((tid, steps));
        }
        let is_lock = |step: &Step| matches!(step, Step::Piece(piece) if piece.kind() == Kind::Lock);
        for (_, steps) in all.iter_mut().filter(|(_, steps)| steps.iter().any(is_lock)) {
            for step in std::mem::take(steps) {
                match step {
                    Step::Piece(piece) if is_lock(&step) => self.add_holder(piece, steps),
                    _ => steps.push(step),
                }
            }
        }
        let (activities, pieces) =
            (MOST_ACTIVITIES / self.cpus.len(), MOST_PIECES / self.threads.len().max(16));
        self.cpus.iter_mut().for_each(|cpu| cpu.forget(activities));
        for thread in self.threads.values_mut() {
            thread.history.drain(..thread.history.len().saturating_sub(pieces));
        }
        all
    }

    fn ripe(&mut self, tid: Tid, until: Ns) -> Vec<Entry> {
        let Some(thread) = self.threads.get_mut(&tid) else { return Vec::new() };
        // A long wait for a CPU would outlast the CPU's memory.
        if matches!(thread.state, State::Running | State::Ready { .. }) && thread.awaited().is_none() {
            thread.cut(self.cpus[usize::from(thread.cpu)].last.min(until));
        }
        let unripe =
            thread.entries.iter().position(|entry| matches!(entry, Entry::Span(span) if span.until > until));
        thread.entries.drain(..unripe.unwrap_or(thread.entries.len())).collect()
    }

    /// `name` is the one that the thread had then.
    fn by(&mut self, tid: Tid, name: NameId) -> By {
        let tool = self.names.id(TOOL);
        match self.threads.get(&tid) {
            Some(thread) if thread.name != tool || self.source.sight == Sight::Wakings => {
                By { name: thread.name, tid }
            }
            _ => By { name, tid: 0 },
        }
    }

    fn resolve(&mut self, tid: Tid, span: Span, steps: &mut Vec<Step>) {
        let Span { from, until, cpu, .. } = span;
        let mut add = |from, until, reason| steps.push(Step::Piece(Piece { from, until, reason, cpu }));
        let own: Reason = match span.doing {
            Doing::Unknown | Doing::Ready { .. } => Cause::of(Kind::Unknown).into(),
            Doing::Work => Cause::of(Kind::OwnWork).into(),
            // With no holder, this is the way into the call or out of it.
            Doing::Lock { holder: 0, is_running: true, .. } if until - from < USUAL_LATENCY => {
                Cause::of(Kind::OwnWork).into()
            }
            Doing::Fault { .. } => Cause::of(Kind::PageFault).into(),
            Doing::Asleep(call) => Cause::named(Kind::Sleep, self.names.id(call.as_bytes())).into(),
            Doing::Lock { address, holder, .. } => Reason {
                cause: Cause { kind: Kind::Lock, by: self.by(holder, NameId::default()) },
                mutex: Some(Mutex { process: self.threads[&tid].process, address }),
                holder: None,
            },
        };
        let needs_cpu = match span.doing {
            Doing::Work | Doing::Ready { .. } => true,
            Doing::Fault { is_running } | Doing::Lock { is_running, .. } => is_running,
            Doing::Unknown | Doing::Asleep(_) => false,
        };
        if !needs_cpu {
            return add(from, until, own);
        }
        let mut parts = Vec::new();
        self.cpus[usize::from(cpu)]
            .walk(from, until, |from, until, activity| parts.push((from, until, activity)));
        for (from, until, activity) in parts {
            let cause = match (activity, span.doing) {
                (Activity::Host, _) => Cause::of(Kind::Host),
                (Activity::Interrupt(name), _) => Cause::named(Kind::Interrupt, name),
                (Activity::Thread { tid: other, name, rank, throttles }, Doing::Ready { is_throttled }) => {
                    let (is_long, is_urgent) = (until - from > USUAL_LATENCY, span.rank.is_realtime());
                    let yields = other == 0 || other == tid || is_urgent && rank > span.rank;
                    if yields && (is_throttled || throttles && is_urgent) {
                        Cause::of(Kind::Throttled)
                    } else if other == 0 && is_long && is_urgent && self.is_silence_a_stall() {
                        Cause::of(Kind::Host)
                    } else if other == 0 || other == tid || yields && !is_long {
                        Cause::of(Kind::WakeUp)
                    } else {
                        Cause { kind: Kind::Preempted, by: self.by(other, name) }
                    }
                }
                _ => {
                    add(from, until, own);
                    continue;
                }
            };
            add(from, until, cause.into());
        }
    }

    /// An idle CPU of a virtual machine that neither takes an interrupt nor runs a real-time thread is not running.
    fn is_silence_a_stall(&self) -> bool {
        self.source.is_virtual && self.source.sight != Sight::Switches
    }

    /// Splits a wait for a lock by what its holder did meanwhile.
    fn add_holder(&self, mut rest: Piece, steps: &mut Vec<Step>) {
        if let Some(holder) = self.threads.get(&rest.reason.cause.by.tid) {
            let first = holder.history.partition_point(|piece| piece.until <= rest.from);
            let (from, until) = (rest.from, rest.until);
            for piece in holder.history.range(first..).map_while(|piece| piece.within(from, until)) {
                steps.extend(rest.within(rest.from, piece.from).map(Step::Piece));
                let reason = Reason { holder: Some(piece.reason.cause), ..rest.reason };
                steps.push(Step::Piece(Piece { reason, ..piece }));
                rest.from = piece.until;
            }
        }
        steps.extend(rest.within(rest.from, rest.until).map(Step::Piece));
    }
}
