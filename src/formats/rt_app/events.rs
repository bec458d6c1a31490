//! The phases and events of one thread, in rt-app's present form or its first one.

use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::json::{Json, Value};
use crate::formats::number::Round;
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

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Run(Ns),
    Sleep(Ns),
    Timer(Ns),
    Lock(&'a str),
    Unlock(&'a str),
    /// For a condition or at a barrier.
    Wait,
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

/// `resources` is the file's table of them, which only the first form needs.
pub fn phases<'a>(
    thread: &'a Json<'a>,
    resources: Option<&'a Json<'a>>,
    account: &mut Account,
) -> Result<Vec<Phase<'a>>> {
    let listed = thread.get("phases").map(Json::members);
    let mut phases = Vec::new();
    for settings in listed.unwrap_or(std::slice::from_ref(thread)) {
        let loops = settings.get("loop").filter(|_| listed.is_some()).map_or(Ok(1), Json::integer)?;
        let mut events = Vec::new();
        if let Some(run) = settings.get("exec") {
            first_form(settings, microseconds(run)?, resources, &mut events)?;
        } else {
            for member in settings.members().iter().filter(|member| !SETTINGS.contains(&member.key.as_str()))
            {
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
        Event::Timer(microseconds(
            member.get("period").ok_or_else(|| member.wanted("an object with a `period`"))?,
        )?)
    } else if is("lock") {
        Event::Lock(member.text())
    } else if is("unlock") {
        Event::Unlock(member.text())
    } else if is("wait") || is("sync") || is("barrier") || is("sem_wait") {
        Event::Wait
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
            account.left_out.about("keys that rt-app does not know either", &member.key);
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
        events.extend(phase.get("period").map(microseconds).transpose()?.map(Event::Timer));
    }
    Ok(())
}
