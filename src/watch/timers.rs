//! The kernel's timers, which tell when a thread should have woken.

use std::collections::HashMap;

use crate::time::Ns;

/// No record tells that a timer is gone. Beyond this many, the older half is forgotten.
const MOST_TIMERS: usize = 1 << 15;
/// A clock that shows more counts from 1970.
const CALENDAR: i64 = 1_000_000_000_000_000_000;
/// A clock that is this close to another is the same one.
const SAME_CLOCK: u64 = 200_000_000;

/// When what a thread waited for came.
#[derive(Clone, Copy, Debug)]
pub struct Due {
    pub at: Ns,
    /// If a timer was set for it: the exact time on that timer's clock.
    pub nominal: Option<i64>,
}

struct Timer {
    armed: Ns,
    soft: i64,
    hard: i64,
    /// An expiry that has released no job yet.
    unclaimed: Option<Due>,
}

pub struct Timers {
    known: HashMap<u64, Timer>,
    /// What turns a time since the boot, and one since 1970, into the records' time.
    offsets: [Option<i64>; 2],
    /// Whether the records' clock keeps step with the timers'.
    is_steady: bool,
}

impl Timers {
    /// `calendar` is the time since 1970 when the records' clock showed 0, if they have CLOCK_MONOTONIC.
    pub fn new(calendar: Option<i64>) -> Self {
        let offsets = [calendar.map(|_| 0), calendar.map(|calendar| -calendar)];
        Self { known: HashMap::new(), offsets, is_steady: calendar.is_some() }
    }

    pub fn arm(&mut self, at: Ns, timer: u64, soft: i64, hard: i64) {
        if self.known.len() >= MOST_TIMERS {
            let mut ages: Vec<_> = self.known.values().map(|timer| timer.armed).collect();
            let middle = *ages.select_nth_unstable(MOST_TIMERS / 2).1;
            self.known.retain(|_, timer| timer.armed > middle);
        }
        self.known.insert(timer, Timer { armed: at, soft, hard, unclaimed: None });
    }

    /// Gives when it was due, and by when its interrupt should have come.
    pub fn expire(&mut self, at: Ns, timer: u64, now: i64) -> Option<(Due, Ns)> {
        let (offset, known) =
            ((at as i64).saturating_sub(now), &mut self.offsets[usize::from(now > CALENDAR)]);
        *known = known.filter(|known| self.is_steady && known.abs_diff(offset) < SAME_CLOCK).or(Some(offset));
        let &Timer { armed, soft, hard, .. } = self.known.get(&timer)?;
        let (due, latest) = (self.due(soft, at)?, self.due(hard, at).map_or(at, |due| due.at));
        self.known.get_mut(&timer)?.unclaimed = Some(due);
        Some((due, latest.max(armed)))
    }

    /// For a timer that was set to `nominal`, if that had passed by `now`.
    pub fn due(&self, nominal: i64, now: Ns) -> Option<Due> {
        let at = Ns::try_from(nominal.checked_add(self.offsets[usize::from(nominal > CALENDAR)]?)?).ok()?;
        (at <= now).then_some(Due { at, nominal: Some(nominal) })
    }

    /// If it is set to an instant between these two.
    pub fn overdue(&self, timer: u64, from: Ns, until: Ns) -> Option<Due> {
        self.due(self.known.get(&timer)?.soft, until).filter(|due| due.at >= from)
    }

    pub fn claim(&mut self, timer: u64) -> Option<Due> {
        self.known.get_mut(&timer)?.unclaimed.take()
    }

    /// For how long a timer that is set to `nominal` at this instant is to run.
    pub fn length(&self, nominal: i64, at: Ns) -> Option<Ns> {
        self.due(nominal, Ns::MAX).map(|due| due.at.saturating_sub(at))
    }
}
