//! The verdict on a run, and the evidence for it.

use crate::commands::judged::{Access, Judged};
use crate::input::{counted, listed, quoted};
use crate::render::table::time_or_dash;
use crate::time::{self, rounded_up};
use crate::trace::{Cause, Verdict};

pub fn verdict(judged: &Judged) -> String {
    let Judged { rows, findings, .. } = judged;
    let tasks = rows.system.tasks.iter().zip(&rows.tasks);
    let mut lines = vec![headline(judged)];
    for late in findings.worst.iter().rev().flatten().filter(|_| findings.realtime) {
        lines.push(format!(
            "{} above the bound: {}.\n    Worst: {} at {} took {} against {}, while {} was taken.",
            counted(findings.count(late.cause), "response"),
            reason(late.cause),
            quoted(&rows.system.tasks[late.task].name),
            time::rounded_down(late.arrival),
            rounded_up(late.response),
            rounded_up(late.limit),
            rounded_up(late.stolen),
        ));
    }
    for (task, seen) in tasks.clone().filter(|(_, seen)| seen.over_wcet > 0) {
        let [longest, wcet] = [seen.execution_ns.unwrap_or(0), seen.wcet].map(rounded_up);
        lines.push(format!("{} executed for up to {longest}, and its wcet is {wcet}.", quoted(&task.name)));
    }
    lines.extend(breaches(judged));
    for overflow in &findings.overflows {
        let (name, dropped) =
            (&rows.system.queues[overflow.queue].name, counted(overflow.dropped, "message"));
        let why = if overflow.explained {
            ": a task or a consumer that uses it was late"
        } else {
            ", though nobody was late"
        };
        lines.push(format!("{} dropped {dropped}{why}.", quoted(name)));
    }
    if judged.was_ended_by_watchdog() {
        let limit = rounded_up(judged.watchdog);
        lines.push(format!("The watchdog ended the run: a core had not caught up with its jobs in {limit}."));
    }
    let idle = listed(tasks.filter(|(_, seen)| seen.jobs == 0).map(|(task, _)| task.name.as_str()));
    lines.extend((!idle.is_empty()).then(|| format!("No job of {idle} finished.")));
    lines.join("\n  ")
}

/// A sentence for each other way in which the jobs broke the model.
fn breaches(judged: &Judged) -> Vec<String> {
    let Judged { rows, findings, .. } = judged;
    let tasks = rows.system.tasks.iter().map(|task| quoted(&task.name)).zip(&findings.usage);
    let mut lines = Vec::new();
    for (task, found) in tasks.clone() {
        for one in found.uses.iter().map(|one| judged.access(one)) {
            let (Access { kind, count, .. }, name) = (&one, quoted(&one.name));
            if one.too_many > 0 {
                let most = counted(one.observed_count, "time");
                lines.push(format!("{task} {kind} {name} up to {most} a job, and its count is {count}."));
            }
            if one.too_long > 0 {
                let (longest, length) = (time_or_dash(one.observed_ns), rounded_up(one.length_ns));
                lines.push(format!(
                    "{task} {kind} {name} under its lock for up to {longest}, and its length is {length}."
                ));
            }
        }
    }
    for (task, found) in tasks {
        if found.waits.sure.over() > 0 {
            let (longest, allowed) =
                (time_or_dash(found.waits.longest), rounded_up(found.waits.sure.allowed));
            lines.push(format!(
                "{task} waited for devices for up to {longest} a job, and its `suspends` is {allowed}."
            ));
        }
        if found.waits.too_many > 0 {
            lines.push(format!(
                "{task} waited for a device up to {} a job, which its `suspends` and `suspensions` do not allow.",
                counted(found.waits.most, "time")
            ));
        }
        if let Some(stretch) = found.stretch.as_ref().filter(|stretch| stretch.over() > 0) {
            let (longest, allowed) = (time_or_dash(stretch.longest), rounded_up(stretch.allowed));
            lines.push(format!("{task} ran for up to {longest} between yields, and may for {allowed}."));
        }
    }
    for (chain, found) in
        rows.system.chains.iter().zip(&findings.chains).filter(|(_, found)| found.above_bound)
    {
        let cause = if found.explained {
            "one of its tasks was late"
        } else {
            "a job skipped a read or a write, wrote before it read, or came after its max_gap"
        };
        lines.push(format!("The chain {} was above its bound: {cause}.", quoted(&chain.name)));
    }
    lines
}

fn headline(Judged { rows, findings, .. }: &Judged) -> String {
    match findings.verdict() {
        Verdict::Held if rows.system.tasks.iter().any(|task| task.response_ns.is_none()) => {
            "Held, this time: every response was within its bound or, for want of one, its deadline.".into()
        }
        Verdict::Held => "Held: every response was within its bound.".into(),
        Verdict::Disturbed if !findings.realtime => {
            "Disturbed: without real-time scheduling, this run proves nothing about the bounds.".into()
        }
        Verdict::Disturbed if findings.count(Cause::Lost) > 0 => {
            "Disturbed: the trace lost events that some responses cannot be judged without.".into()
        }
        Verdict::Disturbed if findings.count(Cause::Device) > 0 => {
            "Disturbed: a device that was late now and then put responses above their bounds.".into()
        }
        Verdict::Disturbed if findings.count(Cause::PageFault) > 0 => {
            "Disturbed: page faults now and then put responses above their bounds.".into()
        }
        Verdict::Disturbed if findings.count(Cause::OverWcet) > 0 => {
            "Disturbed: stalls, some perhaps too short to see, put responses above their bounds.".into()
        }
        Verdict::Disturbed if findings.worst.iter().all(Option::is_none) => {
            "Disturbed: every response was within its bound, but a queue overflowed.".into()
        }
        Verdict::Disturbed => {
            "Disturbed: measured losses of CPU time explain every response above its bound.".into()
        }
        Verdict::Inconclusive => "Inconclusive: the run did not reach its end.".into(),
        Verdict::Violated => {
            let faults = [
                (findings.summary.steps.failures(), "start-up step", " that failed"),
                (findings.summary.torn_reads, "torn read", ""),
                (findings.jobs_over_wcet(), "job", " over the wcet"),
                (findings.pools.items_over_time(), "item", " over the stage's time"),
                (findings.counts_exceeded(), "exceeded count", " of accesses"),
                (findings.sections_too_long(), "section", " over the length"),
                (findings.stretches_too_long(), "job", " that yielded too late"),
                (findings.waits_exceeded(), "job", " that waited for too long or too often"),
                (findings.unexplained_chains(), "chain", " above the bound"),
                (findings.count(Cause::NoBound), "missed deadline", " of tasks that have no bound"),
                (findings.count(Cause::Unexplained), "unexplained response", ""),
                (findings.unexplained_overflows(), "queue", " that overflowed"),
            ];
            let found = faults.into_iter().filter(|&(count, ..)| count > 0);
            let found: Vec<_> = found.map(|(count, noun, rest)| counted(count, noun) + rest).collect();
            format!("Violated: {}.", found.join(", "))
        }
    }
}

fn reason(cause: Cause) -> &'static str {
    match cause {
        Cause::NotRealtime => "the run was not real-time",
        Cause::Stolen => "the host or the kernel took the time",
        Cause::Throttling => "the kernel throttled a core that was almost never idle",
        Cause::Device => "a device answered later than `suspends` allows",
        Cause::PageFault => "a job had a page fault: see `hemiola profile --advise`",
        Cause::Lost => "the events that would tell why were lost",
        Cause::OverWcet => "a job ran over its wcet",
        Cause::NoBound => "there is none, and the deadline was missed",
        Cause::Unexplained => "not explained by the time that was taken",
    }
}
