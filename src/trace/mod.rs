//! What happened in a run or a simulation: a header, and then a stream of events.
//!
//! docs/trace.md gives the file format. Instants count from the common time zero.

mod chain;
mod conduct;
mod explain;
mod findings;
mod history;
mod judge;
mod limit;
pub mod marks;
mod measured;
mod pool;
mod read;
#[cfg(test)]
mod read_tests;
mod recording;
mod serial;
mod steps;
mod summary;
#[cfg(test)]
mod tests;
mod waits;
mod write;

use serde::{Deserialize, Serialize};

pub use conduct::{Shared, Use};
pub use findings::{Cause, Findings, TOLERANCE, TOLERANCE_PERCENT, Verdict};
pub use judge::Judge;
pub use measured::{measured_times, three_digits, with_margin};
pub use pool::{Item, Stage};
pub use read::Reader;
pub use recording::Recording;
#[cfg(test)]
pub use serial::checksum;
pub use steps::Steps;
pub use summary::Summary;
pub use write::Writer;

use crate::analysis::Analysis;
use crate::model::{Choices, Model};
use crate::platform::Platform;
use crate::time::Ns;

/// The version of the file format. New keys and new types of event do not change it.
const FORMAT: u32 = 1;
/// A core may stay busy for twice the longest response, but never for less or more than this.
pub const LONGEST_BUSY: (Ns, Ns) = (2_000_000_000, 10_000_000_000);

/// What the program was built with, and how it ran.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The command that made the trace.
    pub source: String,
    /// Whether the scheduling rules were enforced.
    pub realtime: bool,
    /// Interruptions shorter than this were not recorded.
    #[serde(rename = "resolution_ns", default)]
    pub resolution: Ns,
    /// How often the program looked for stalls, if its jobs do not see them themselves.
    #[serde(rename = "sampling_ns", default, skip_serializing_if = "Option::is_none")]
    pub sampling: Option<Ns>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub throttle: Option<Throttle>,
    /// How long a core could stay busy, if that is known.
    #[serde(rename = "watchdog_ns", default, skip_serializing_if = "Option::is_none")]
    pub watchdog: Option<Ns>,
    /// Whether the trace has only each task's last events, up to the first missed deadline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recorder: bool,
    pub cores: usize,
    pub tasks: Vec<TaskInfo>,
    pub resources: Vec<ResourceInfo>,
    /// The text of the platform file.
    pub platform: String,
}

/// The kernel lets real-time threads run for only `runtime` in each `period`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Throttle {
    #[serde(rename = "runtime_ns")]
    pub runtime: Ns,
    #[serde(rename = "period_ns")]
    pub period: Ns,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskInfo {
    pub name: String,
    pub core: usize,
    pub priority: i64,
    #[serde(rename = "period_ns")]
    pub period: Ns,
    #[serde(rename = "wcet_ns")]
    pub wcet: Ns,
    #[serde(rename = "deadline_ns")]
    pub deadline: Ns,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResourceInfo {
    pub name: String,
    pub mechanism: String,
    pub buffers: Option<u64>,
}

/// Each task's events come in order. Those of different tasks and cores need not.
///
/// A serial log gives the values without their keys, so the order of the fields is part of the format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Job(Job),
    /// It comes before the event of its job.
    Access(Access),
    /// The job waited for a device. It comes before the event of its job.
    Wait {
        task: usize,
        #[serde(rename = "from_ns")]
        from: Ns,
        #[serde(rename = "until_ns")]
        until: Ns,
    },
    /// These two also come before the event of their job.
    Item(Item),
    Stage(Stage),
    /// A job was due on the core, and none of the program's code ran.
    Taken(Gap),
    /// A job was due on the core, and a thread that is not real-time was seen to run.
    Idle(Gap),
    /// Reads that took a torn value as good, and reads that reported being overtaken.
    BadReads {
        task: usize,
        torn: u64,
        overrun: u64,
    },
    /// Events that the task could not record.
    Dropped {
        task: usize,
        count: u64,
    },
    /// Events of any task that were lost on a serial line. The reader finds them by their numbers.
    Garbled {
        count: u64,
    },
    /// A call had to wait until the task's period allowed an arrival. Before it, `lost` found no room.
    Early {
        task: usize,
        #[serde(rename = "call_ns")]
        call: Ns,
        #[serde(rename = "arrival_ns")]
        arrival: Ns,
        lost: u64,
    },
    /// The next job's longest execution between two yield points.
    Stretch {
        task: usize,
        #[serde(rename = "length_ns")]
        length: Ns,
    },
    /// The task of a generated program does synthetic work.
    Synthetic {
        task: usize,
    },
    /// Only in the trace of a program that marks its own jobs.
    Mark(marks::Mark),
    /// The next job surely waited for devices for this long.
    Waited {
        task: usize,
        #[serde(rename = "length_ns")]
        length: Ns,
    },
    /// The task's thread had page faults between its last job and the next one's end.
    Faults {
        task: usize,
        count: u64,
    },
    /// After an overrun, `count` jobs from this arrival on will never run.
    Skipped {
        task: usize,
        #[serde(rename = "arrival_ns")]
        arrival: Ns,
        count: u64,
    },
    /// An overrun stopped the task for good.
    Halted {
        task: usize,
        #[serde(rename = "at_ns")]
        at: Ns,
    },
    Maxima(Maxima),
    Stack(Stack),
    Memory(Memory),
    Unfinished(Unfinished),
    Queue(QueueTotals),
    Step(Step),
    /// The last event. A trace without one was cut short.
    End {
        #[serde(rename = "at_ns")]
        at: Ns,
        ending: Ending,
    },
    /// From a later version.
    #[serde(other)]
    Unknown,
}

/// A job that has finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub task: usize,
    #[serde(rename = "arrival_ns")]
    pub arrival: Ns,
    #[serde(rename = "start_ns")]
    pub start: Ns,
    #[serde(rename = "finish_ns")]
    pub finish: Ns,
    /// Its own work, which its wcet limits: without spinning, overheads or time taken.
    #[serde(rename = "execution_ns")]
    pub execution: Ns,
    /// The CPU time that the system charged to it, with all of those.
    #[serde(rename = "cpu_ns", default, skip_serializing_if = "Option::is_none")]
    pub cpu: Option<Ns>,
    /// How often it found a lock held.
    #[serde(default)]
    pub waits: u32,
}

/// One read or write of a resource, or one message that a job received or sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub task: usize,
    /// It has this or `queue`, and never both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<usize>,
    pub write: bool,
    /// From here to `enter`, the job spun or was suspended.
    #[serde(rename = "request_ns")]
    pub request: Ns,
    #[serde(rename = "enter_ns")]
    pub enter: Ns,
    #[serde(rename = "leave_ns")]
    pub leave: Ns,
    /// The job's own work from `enter` to `leave`, if that was measured.
    #[serde(rename = "length_ns", default, skip_serializing_if = "Option::is_none")]
    pub length: Option<Ns>,
}

/// What a task itself counted over the whole run, whatever became of its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Maxima {
    pub task: usize,
    pub jobs: u64,
    pub missed: u64,
    pub skipped: u64,
    /// Of the job with the longest response.
    #[serde(rename = "arrival_ns")]
    pub arrival: Ns,
    #[serde(rename = "response_ns")]
    pub response: Ns,
    #[serde(rename = "execution_ns")]
    pub execution: Ns,
}

/// The size of a task's stack, and the most of it that was used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    pub task: usize,
    pub bytes: u64,
    pub used: u64,
}

/// A program's RAM in bytes: its resources, its tasks' stacks, and its queues, executive and trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    pub data: u64,
    pub stacks: u64,
    pub state: u64,
}

/// A start-up step that ran. Its instants count from the start of the start-up, which ends before time zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub step: usize,
    pub core: usize,
    #[serde(rename = "start_ns")]
    pub start: Ns,
    #[serde(rename = "finish_ns")]
    pub finish: Ns,
    /// False if it failed.
    pub ok: bool,
}

/// What became of one of the model's queues over the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueTotals {
    pub queue: usize,
    /// Messages that were lost because it was full.
    pub dropped: u64,
    /// Torn messages that its outside consumer found.
    pub torn: u64,
    /// The longest that its outside consumer, if it has one, can have left a message waiting.
    #[serde(rename = "longest_stall_ns")]
    pub longest_stall: Option<Ns>,
}

/// A stretch of one core's time. No two overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Gap {
    pub core: usize,
    #[serde(rename = "from_ns")]
    pub from: Ns,
    #[serde(rename = "until_ns")]
    pub until: Ns,
}

/// `count` jobs, a period apart from `arrival` on, that had not finished when the run ended `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unfinished {
    pub task: usize,
    #[serde(rename = "arrival_ns")]
    pub arrival: Ns,
    pub count: u64,
    #[serde(rename = "at_ns")]
    pub at: Ns,
    /// When the first of them started, if it did and that is known.
    #[serde(rename = "start_ns", default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Ns>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Completed,
    /// By the user.
    Stopped,
    Watchdog,
}

impl Header {
    /// The header of a trace in which the scheduling rules hold and no time is taken.
    pub fn new(
        source: &str,
        model: &Model,
        choices: &Choices,
        analysis: &Analysis,
        platform: &Platform,
    ) -> Self {
        let tasks = model.tasks.iter().enumerate().map(|(at, task)| TaskInfo {
            name: task.name.clone(),
            core: choices.core[at],
            priority: choices.priority[at],
            period: task.period,
            wcet: task.wcet_on(choices.core[at]),
            deadline: task.deadline,
        });
        let resources = model.resources.iter().enumerate().map(|(at, resource)| ResourceInfo {
            name: resource.name.clone(),
            mechanism: choices.mechanism[at].name().into(),
            buffers: analysis.buffers[at].count,
        });
        Self {
            source: source.into(),
            realtime: true,
            resolution: 0,
            sampling: None,
            throttle: None,
            watchdog: None,
            recorder: false,
            cores: model.cores,
            tasks: tasks.collect(),
            resources: resources.collect(),
            platform: platform.to_toml(),
        }
    }

    /// A measured execution may hold a stall of this length that nobody saw.
    pub fn doubt(&self) -> Ns {
        self.sampling.map_or(0, |_| self.resolution)
    }
}

/// The longest that the watchdog lets a core go without being idle.
pub fn longest_busy(model: &Model, analysis: &Analysis) -> Ns {
    let responses = model.tasks.iter().zip(&analysis.responses);
    let longest = responses.map(|(task, bound)| bound.unwrap_or(task.wcet)).max();
    longest.unwrap_or(0).saturating_mul(2).clamp(LONGEST_BUSY.0, LONGEST_BUSY.1)
}

impl Job {
    pub fn response(&self) -> Ns {
        self.finish - self.arrival
    }
}

impl Gap {
    pub fn length(&self) -> Ns {
        self.until - self.from
    }
}

/// The first line of a file.
#[derive(Serialize, Deserialize)]
struct FirstLine<H> {
    hemiola_trace: u32,
    #[serde(flatten)]
    header: H,
}

/// Every other line.
#[derive(Serialize, Deserialize)]
struct Line<E> {
    seq: u64,
    #[serde(flatten)]
    event: E,
}
