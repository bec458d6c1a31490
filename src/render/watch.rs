//! The result of `hemiola watch`, and its live table.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::judged::{self, tables};
use super::table::{table, time_or_dash};
use super::{Render, paragraphs, report};
use crate::commands::watch::{Live, Watched};
use crate::error::Result;
use crate::input::{counted, quoted};
use crate::time::{Ns, rounded_down, rounded_up};
use crate::trace::watched::{Kind, Policy, Release, Share};
use crate::watch::{Blamed, Task};

/// How many of each the text shows.
const MOST_JOBS: usize = 3;
const MOST_SHARES: usize = 4;
const MOST_CAUSES: usize = 3;
const MOST_LIVE: usize = 20;

/// On standard error, if that is a terminal. It leaves nothing behind.
pub struct Table(ProgressBar);

impl Table {
    pub fn new() -> Self {
        let style =
            ProgressStyle::with_template("{msg}").unwrap_or_else(|_| ProgressStyle::default_spinner());
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }
}

impl Live for Table {
    fn is_seen(&self) -> bool {
        !self.0.is_hidden()
    }

    fn show(&self, tasks: &[Task], elapsed: Ns) {
        let rows = if tasks.is_empty() {
            "looking for jobs".into()
        } else {
            responses(&tasks[..tasks.len().min(MOST_LIVE)])
        };
        self.0.set_message(format!("{rows}\nwatching for {}s (Ctrl-C stops)", elapsed / 1_000_000_000));
    }
}

impl Render for Watched {
    fn text(&self) -> String {
        let (tasks, judged) = (&self.tasks.raw, self.judged());
        let heading = format!("Watched {} for {}.", self.reported.file.display(), rounded_down(self.elapsed));
        let mut late: Vec<_> = tasks.iter().filter(|task| !task.late.is_empty()).collect();
        late.truncate(MOST_JOBS);
        let blocks = [
            Some(heading),
            (!tasks.is_empty()).then(|| threads(tasks)),
            (!tasks.is_empty()).then(|| responses(tasks)),
            judged.map(tables::responses),
            judged.map(tables::executions),
            judged.and_then(tables::accesses),
        ];
        let verdict = judged.map_or_else(|| report::verdict(&self.reported), |run| judged::ending(run, None));
        paragraphs(
            blocks
                .into_iter()
                .chain(late.into_iter().map(worst))
                .chain([Some(verdict), causes(&self.blamed)]),
        )
    }

    fn remarks(&self, _as_json: bool) -> Option<String> {
        self.trace.as_ref().map(|path| format!("Wrote {}.", path.display()))
    }

    fn write_page(&self) -> Result<()> {
        self.reported.write_page().and(self.written.clone())
    }
}

fn threads(tasks: &[Task]) -> String {
    let rows = tasks.iter().map(|Task { name, priority, thread, .. }| {
        let policy = match thread.policy {
            Policy::Other => "normal".into(),
            Policy::Deadline => "DEADLINE".into(),
            Policy::Fifo => format!("FIFO {priority}"),
            Policy::Rr => format!("RR {priority}"),
            Policy::Realtime => format!("real-time {priority}"),
        };
        let release = match (thread.release, thread.burst) {
            (Release::Periodic, _) => "periodic".into(),
            (Release::Steady, _) => "steady".into(),
            (Release::Sporadic, None) => "sporadic".into(),
            (Release::Sporadic, Some(burst)) => {
                format!("{} in {}", burst.count, rounded_down(burst.window_ns))
            }
        };
        let cpus = Vec::from_iter(thread.cpus.iter().map(u16::to_string)).join(",");
        let waits_in = thread.waits_in.clone().unwrap_or("-".into());
        vec![
            name.clone(),
            thread.tid.to_string(),
            policy,
            cpus,
            waits_in,
            release,
            time_or_dash(thread.jitter_ns),
        ]
    });
    table(&["thread", ">id", "priority", "CPUs", "waits in", "arrivals", ">jitter"], rows)
}

fn responses(tasks: &[Task]) -> String {
    let rows = tasks.iter().map(|task| {
        let counts =
            [task.thread.jobs, task.thread.missed + task.thread.skipped].map(|count| count.to_string());
        let times = [
            task.median_latency_ns,
            task.latency_ns,
            task.median_execution_ns,
            task.execution_ns,
            task.median_response_ns,
            task.observed_ns,
        ];
        [task.name.clone(), rounded_down(task.period_ns)]
            .into_iter()
            .chain(counts)
            .chain(times.map(time_or_dash))
            .collect()
    });
    table(
        &[
            "thread",
            ">period",
            ">jobs",
            ">missed",
            ">latency",
            ">max",
            ">execution",
            ">max",
            ">response",
            ">max",
        ],
        rows,
    )
}

fn shares(all: &[Share], indent: usize, lines: &mut Vec<String>) {
    for share in all.iter().take(MOST_SHARES) {
        let (time, words) = (rounded_up(share.ns), share.words());
        lines.push(format!(
            "{time:>indent$}  {words}{}",
            if share.holder.is_empty() { "" } else { ", which spent" }
        ));
        shares(&share.holder[..share.holder.len().min(2)], indent + 9, lines);
    }
    if let Some(rest) = all.get(MOST_SHARES..).filter(|rest| !rest.is_empty()) {
        let time = rounded_up(rest.iter().map(|share| share.ns).sum());
        lines.push(format!("{time:>indent$}  for {}", counted(rest.len(), "other cause")));
    }
}

fn worst(task: &Task) -> Option<String> {
    let job = task.late.first()?;
    let mut lines = vec![format!(
        "The latest job of {} arrived at {}, and {} {}, against {}:",
        quoted(&task.name),
        rounded_down(job.arrival_ns),
        if job.finished { "took" } else { "was unfinished after" },
        rounded_up(job.response_ns),
        rounded_up(task.deadline_ns)
    )];
    shares(&job.causes, 9, &mut lines);
    Some(lines.join("\n"))
}

fn causes(blamed: &[Blamed]) -> Option<String> {
    let each = blamed.iter().take(MOST_CAUSES).zip(1..).map(|(one, number)| {
        let holder = one.share.holder.first().filter(|share| share.kind != Kind::OwnWork);
        format!(
            "\n{number}. {} missed {} {}{}.\n   {}",
            quoted(&one.task),
            counted(one.missed, "deadline"),
            one.share.words(),
            holder.map(|share| format!(", which was {}", share.words())).unwrap_or_default(),
            advice(one)
        )
    });
    (!blamed.is_empty()).then(|| format!("What matters most:{}", each.collect::<String>()))
}

fn advice(Blamed { share, outside, .. }: &Blamed) -> String {
    let by = share.by.as_deref().unwrap_or("it");
    match (share.kind, share.holder.first().map(|share| share.kind)) {
        (Kind::Lock, Some(Kind::Preempted)) => format!(
            "This is a priority inversion. Use PTHREAD_PRIO_INHERIT, or plan a core and a priority for {by}."
        ),
        (Kind::Lock, Some(Kind::Sleep | Kind::PageFault | Kind::Lock)) => {
            format!("Keep {by} from blocking while it holds the mutex.")
        }
        (Kind::Host, _) | (Kind::Lock, Some(Kind::Host)) => {
            "The CPU itself stood still. Use real hardware, or give this machine CPUs of its own.".into()
        }
        (Kind::Lock, _) => "Shorten the holder's section, or share the data without a lock.".into(),
        (Kind::Preempted, _) if *outside => {
            format!("Give the thread a real-time priority above that of {by}, or keep {by} off its CPU.")
        }
        (Kind::Preempted, _) => {
            "Change the cores or the priorities: `hemiola adopt model` and `hemiola plan` find them.".into()
        }
        (Kind::OwnWork | Kind::Backlog, _) => {
            "The job does too much for its period. Shorten it, or move work to another thread.".into()
        }
        (Kind::Sleep, _) => "Move that call out of the loop, to a less urgent thread behind a queue.".into(),
        (Kind::PageFault, _) => {
            "Call mlockall(MCL_CURRENT | MCL_FUTURE), and allocate and touch all memory before the loop."
                .into()
        }
        (Kind::Interrupt, _) => {
            "Steer the interrupt to another CPU in /proc/irq, or move the thread away from it.".into()
        }
        (Kind::Throttled, _) => {
            "Leave the CPU some idle time, or raise kernel.sched_rt_runtime_us or the group's quota.".into()
        }
        (Kind::WakeUp, _) => {
            "Look at idle states, timer slack and kernel preemption: see `hemiola profile --advise`.".into()
        }
        (Kind::Unknown, _) => {
            "The records do not tell. Watch again with tracepoints, and with none lost.".into()
        }
    }
}
