//! The phases and events of one thread, in rt-app's present form or its first one.

use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::json::{Json, Value};
use crate::formats::number::Round;
use crate::formats::options::Obstacle;
use crate::input::quoted;
use crate::time::Ns;

/// Keys of a thread or a phase that are not events.
const SETTINGS: [&str; 19] = [
    "instance",
    "delay",
    "phases",
    "loop",
    "policy",
    "priority",
    "cpus",
    "dl-runtime",
    "dl-period",
    "dl-deadline",
    "period",
    "deadline",
    "util_min",
    "util_max",
    "taskgroup",
    "nodes_membind",
    "membind_nodes",
    "resources",
    "lock_order",
];

const TOP_LEVEL: &str = "tasks global resources";
const GLOBAL: &str = "default_policy pi_enabled duration calibration lock_pages logdir log_basename log_size ftrace gnuplot \
                      io_device mem_buffer_size cumulative_slack spacing frag fragment die_on_dmiss";
const OF_A_TIMER: &str = "ref period mode";
/// How the keys start that people add to say something to each other.
const REMARKS: [&str; 7] = ["_", "#", "//", "comment", "description", "name", "note"];

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Run(Ns),
    Sleep(Ns),
    Timer {
        name: &'a str,
        period: Ns,
        is_absolute: bool,
    },
    Lock(&'a str),
    Unlock(&'a str),
    /// For a condition or a semaphore.
    Wait,
    Barrier(&'a str),
    Suspend(&'a str),
    Resume(&'a str),
    /// Load that is not a time, with the reason.
    Unknown(&'static str),
}

pub struct Phase<'a> {
    pub settings: &'a Json<'a>,
    pub loops: u64,
    pub events: Vec<Event<'a>>,
}

pub fn microseconds(value: &Json<'_>) -> Result<Ns> {
    Ok(value.number()?.shifted(3).whole(Round::Up))
}

/// rt-app passes over a key that it does not know, which was still meant to say something.
fn unknown(member: &Json<'_>, owner: &str, account: &mut Account) {
    if !REMARKS.iter().any(|start| member.key.starts_with(start)) {
        account.refuse(
            Obstacle::Unknown,
            format!("has the key {}, which rt-app passes over", quoted(&member.key)),
            owner,
        );
    }
}

fn check_keys(object: &Json<'_>, known: &str, owner: &str, account: &mut Account) {
    let others =
        object.members().iter().filter(|member| known.split_whitespace().all(|key| key != member.key));
    others.for_each(|member| unknown(member, owner, account));
}

/// Refuses the keys outside the threads that rt-app does not know.
pub fn check_root(root: &Json<'_>, account: &mut Account) {
    check_keys(root, TOP_LEVEL, "the workload", account);
    root.get("global").into_iter().for_each(|global| check_keys(global, GLOBAL, "global", account));
}

/// `resources` is the file's table of them, which only the first form needs.
pub fn phases<'a>(
    thread: &'a Json<'a>,
    resources: Option<&'a Json<'a>>,
    account: &mut Account,
) -> Result<Vec<Phase<'a>>> {
    let listed = thread.get("phases").map(Json::members);
    let is_other = |member: &&Json<'_>| !SETTINGS.contains(&member.key.as_str());
    // Beside `phases`, a thread's own events never happen.
    let beside =
        thread.members().iter().filter(is_other).filter(|member| listed.is_some() && member.key != "runtime");
    beside.for_each(|member| unknown(member, &thread.key, account));
    let mut phases = Vec::new();
    for settings in listed.unwrap_or(std::slice::from_ref(thread)) {
        let loops = settings.get("loop").filter(|_| listed.is_some()).map_or(Ok(1), Json::integer)?;
        let mut events = Vec::new();
        if let Some(run) = settings.get("exec") {
            first_form(settings, microseconds(run)?, resources, &mut events)?;
            let others = settings
                .members()
                .iter()
                .filter(is_other)
                .filter(|member| !["exec", "sleep"].contains(&member.key.as_str()));
            others.for_each(|member| unknown(member, &thread.key, account));
        } else {
            for member in settings.members().iter().filter(is_other) {
                events.extend(event(member, &thread.key, account)?);
            }
        }
        phases.extend((loops != 0).then(|| Phase {
            settings,
            loops: loops.try_into().unwrap_or(u64::MAX),
            events,
        }));
    }
    Ok(phases)
}

/// rt-app knows an event by the start of its key, so that `run0` and `run1` can both be given.
fn event<'a>(member: &'a Json<'a>, thread: &'a str, account: &mut Account) -> Result<Option<Event<'a>>> {
    let is = |start: &str| member.key.starts_with(start);
    Ok(Some(if is("run") {
        Event::Run(microseconds(member)?)
    } else if is("sleep") {
        Event::Sleep(microseconds(member)?)
    } else if is("timer") {
        check_keys(member, OF_A_TIMER, thread, account);
        let period = member.get("period").ok_or_else(|| member.wanted("an object with a `period`"))?;
        Event::Timer {
            name: member.get("ref").map_or("unique", Json::text),
            period: period.number()?.shifted(3).whole(Round::Down),
            is_absolute: member.get("mode").is_some_and(|mode| mode.text().starts_with("absolute")),
        }
    } else if is("lock") {
        Event::Lock(member.text())
    } else if is("unlock") {
        Event::Unlock(member.text())
    } else if is("wait") || is("sync") || is("sem_wait") {
        Event::Wait
    } else if is("barrier") {
        Event::Barrier(member.text())
    } else if is("suspend") {
        Event::Suspend(if member.text().is_empty() { thread } else { member.text() })
    } else if is("resume") {
        Event::Resume(member.text())
    } else if is("mem") || is("iorun") {
        Event::Unknown("has load that is given in bytes, and not as a time")
    } else if is("fork") {
        Event::Unknown("starts more threads as it runs")
    } else {
        if !["signal", "broad", "yield", "sem_post"].into_iter().any(is) {
            unknown(member, thread, account);
        }
        return Ok(None);
    }))
}

/// `exec` and `period`, with the resources of `lock_order` used within `exec`.
fn first_form<'a>(
    phase: &'a Json<'a>,
    mut run: Ns,
    resources: Option<&'a Json<'a>>,
    events: &mut Vec<Event<'a>>,
) -> Result<()> {
    for name in phase.get("lock_order").map_or(&[][..], Json::members).iter().map(Json::text) {
        let setting = |table: Option<&'a Json<'a>>, key| table?.get(name)?.get(key);
        let length = setting(phase.get("resources"), "duration").map_or(Ok(0), microseconds)?;
        run = run.saturating_sub(length);
        match setting(resources, "type").map_or("mutex", Json::text) {
            "mutex" => events.extend([Event::Lock(name), Event::Run(length), Event::Unlock(name)]),
            "wait" | "sync" => events.extend([Event::Wait, Event::Run(length)]),
            "sleep" => events.push(Event::Sleep(length)),
            _ => events.push(Event::Run(length)),
        }
    }
    events.push(Event::Run(run));
    let runs_free = phase.get("sleep").is_some_and(|sleep| matches!(sleep.value, Value::Word("false")));
    if !runs_free || events.iter().any(|event| matches!(event, Event::Wait)) {
        events.extend(phase.get("period").map(microseconds).transpose()?.map(|period| Event::Timer {
            name: "unique",
            period,
            is_absolute: true,
        }));
    }
    Ok(())
}
