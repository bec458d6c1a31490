//! Where a task's bound comes from.

use serde::{Serialize, Serializer};

use crate::analysis::{Cause, Parts};
use crate::model::Model;
use crate::time::Ns;

#[derive(Serialize)]
pub struct Causes {
    pub parts_ns: Totals,
    pub largest_cause: Option<Term>,
    /// Largest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub causes: Option<Vec<Term>>,
}

/// The bound is the sum over the kinds of cause, less the head start.
pub struct Totals {
    by_kind: [Ns; Cause::KINDS.len()],
    pub head_start: Ns,
}

#[derive(Serialize)]
pub struct Term {
    #[serde(serialize_with = "kind")]
    pub cause: Cause,
    pub ns: Ns,
    #[serde(flatten)]
    pub subject: Option<Subject>,
}

/// The name of what a cause points at.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Task(String),
    Resource(String),
}

impl Causes {
    /// Lists the single causes only if `itemized`.
    pub fn new(model: &Model, parts: &Parts, itemized: bool) -> Self {
        let terms =
            || parts.terms.iter().map(|&(cause, ns)| Term { cause, ns, subject: subject(model, cause) });
        Self {
            parts_ns: Totals { by_kind: parts.totals, head_start: parts.head_start },
            largest_cause: terms().next(),
            causes: itemized.then(|| terms().collect()),
        }
    }
}

fn subject(model: &Model, cause: Cause) -> Option<Subject> {
    match cause {
        Cause::Interference(task) | Cause::NonPreemptive(task) | Cause::Predecessor(task) => {
            Some(Subject::Task(model.tasks[task].name.clone()))
        }
        Cause::Flow(at)
        | Cause::Spinning(at)
        | Cause::Waiting(at)
        | Cause::Blocking(at)
        | Cause::Mutex(at) => Some(Subject::Resource(model.resources[at].name.clone())),
        Cause::Execution
        | Cause::Backlog
        | Cause::Jitter
        | Cause::Overheads
        | Cause::Suspension
        | Cause::Foreign => None,
    }
}

fn kind<S: Serializer>(cause: &Cause, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(Cause::KINDS[cause.kind()])
}

impl Serialize for Totals {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kinds = Cause::KINDS.into_iter().zip(self.by_kind);
        serializer.collect_map(kinds.chain([("head_start", self.head_start)]))
    }
}

/// A factor on all execution times, in thousandths. JSON has it as a fraction.
#[derive(Clone, Copy, Serialize)]
#[serde(into = "f64")]
pub struct Factor(pub u64);

impl From<Factor> for f64 {
    fn from(factor: Factor) -> Self {
        factor.0 as f64 / 1000.0
    }
}
