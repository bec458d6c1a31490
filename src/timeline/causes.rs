//! The causes of a watched program's worst jobs, as a page draws them.

use serde::Serialize;

use super::State;
use crate::model::{ResourceId, TaskId};
use crate::time::{Ns, rounded_up};
use crate::trace::watched::{Causes, Kind, Share};

/// `watch` writes fewer.
pub const MOST_CAUSES: usize = 10_000;

#[derive(Serialize)]
pub struct Told {
    task: TaskId,
    arrival_ns: Ns,
    shares: Vec<Drawn>,
    /// From, until, and a place in `shares`.
    stretches: Vec<(Ns, Ns, usize)>,
}

#[derive(Serialize)]
struct Drawn {
    /// The state whose look it has.
    state: &'static str,
    words: String,
    by: Option<String>,
    ns: Ns,
    /// A sentence on what the holder of a lock did meanwhile.
    holder: Option<String>,
}

impl Told {
    pub fn new(Causes { task, job, stretches }: &Causes) -> Self {
        // During a backlog, the lane shows the job before.
        let own = stretches.iter().filter(|&&(.., place)| job.causes[place].kind != Kind::Backlog);
        let shares = job.causes.iter().map(Drawn::new).collect();
        Self { task: *task, arrival_ns: job.arrival_ns, shares, stretches: own.copied().collect() }
    }
}

impl Drawn {
    fn new(share: &Share) -> Self {
        let state = match share.kind {
            Kind::OwnWork => State::Running,
            Kind::Backlog | Kind::Preempted => State::Preempted,
            Kind::Lock => State::Suspended(ResourceId(0)),
            Kind::PageFault => State::Blocked,
            Kind::Sleep | Kind::Unknown => State::Waiting,
            Kind::Interrupt | Kind::Throttled | Kind::WakeUp | Kind::Host => State::Stolen,
        };
        let parts: Vec<_> = share
            .holder
            .iter()
            .take(3)
            .map(|part| format!("{} {}", rounded_up(part.ns), part.words()))
            .collect();
        let holder = share.by.as_ref().filter(|_| !parts.is_empty());
        let holder =
            holder.map(|holder| format!("While it waited for {holder}, that spent {}.", parts.join(", ")));
        Self {
            state: State::NAMES[state.kind()],
            words: share.words(),
            by: share.by.clone(),
            ns: share.ns,
            holder,
        }
    }
}
