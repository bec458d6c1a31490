//! The part of `hemiola profile` that needs this machine.

use super::{Arguments, Listener, Profiled, Setting, finish};
use crate::error::{Error, Result};
use crate::host::{self, Finding, Machine, Request, State, realtime_advice};
use crate::input::{closest, quoted};
use crate::platform::{CACHE_PROCEDURES, Platform, Profile, Recipe};

const CLASSIC: [&str; 5] =
    ["context_switch", "preemption", "semaphore_shuffle", "deadlock_break", "message_latency"];
const GROUPS: [&str; 2] = ["classic", "costs"];

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Profiled> {
    if arguments.list {
        return Ok(Profiled::Procedures(host::procedures()));
    }
    admit(&arguments.procedures)?;
    let cpus = arguments.placement.cpus();
    let mut machine = Machine::probe_within(cpus, arguments.placement.priorities)?;
    machine.cpus.retain(|cpu| cpus.is_empty() || cpus.contains(cpu));
    if arguments.advise {
        return Ok(Profiled::Advice { settings: host::advise(&machine).into_iter().map(setting).collect() });
    }
    if !machine.realtime {
        listener.warn(&realtime_advice());
        listener.warn("these are the costs of normal threads, and do not hold for a real-time run");
    }
    let named = |name: &str| arguments.procedures.iter().any(|chosen| chosen == name);
    let wants = |name: &str, cost: bool| {
        arguments.procedures.is_empty()
            || named(name)
            || named("classic") && CLASSIC.contains(&name)
            || (named("costs") || arguments.output.is_some()) && (cost || CACHE_PROCEDURES.contains(&name))
    };
    let request = Request {
        wants: &wants,
        samples: arguments.samples as usize,
        inject: arguments.inject.unwrap_or(0),
        load: arguments.load,
    };
    finish(arguments, &measure(&machine, &request, listener))
}

/// This machine's costs, without those of its caches, in about a second.
pub fn quick(machine: &Machine, listener: &dyn Listener) -> Result<Platform> {
    let platform = measure(machine, &Request::QUICK, listener).platform(Recipe::USUAL);
    platform.map_err(|error| error.help("try again when the machine is quiet"))
}

/// The same for a program with so many `cores`, which may run with other CPUs and rights than this process
/// has. None if it needs the costs between cores, and there is one CPU.
pub fn for_program(cores: usize, listener: &dyn Listener) -> Result<Option<Platform>> {
    let machine = Machine::probe();
    if cores > 1 && machine.cpus.len() < 2 {
        return Ok(None);
    }
    let Platform { description, statistic, costs, tick, throttle, stalls, .. } = quick(&machine, listener)?;
    Ok(Some(Platform { description, statistic, costs, tick, throttle, stalls, ..Platform::default() }))
}

fn admit(chosen: &[String]) -> Result<()> {
    let known = [host::procedures().as_slice(), &GROUPS].concat();
    let Some(unknown) = chosen.iter().find(|name| !known.contains(&name.as_str())) else { return Ok(()) };
    let error = Error::new(format!("there is no procedure {}", quoted(unknown)));
    Err(match closest(unknown, known) {
        Some(near) => error.help(format!("did you mean `{near}`?")),
        None => error.help("`hemiola profile --list` names them"),
    })
}

fn measure(machine: &Machine, request: &Request<'_>, listener: &dyn Listener) -> Profile {
    let bar = listener.bar("measuring");
    host::profile(machine, request, |name, done, all| {
        bar.set_length(all);
        bar.set_position(done);
        bar.set_message(name.to_owned());
    })
}

fn setting(Finding { topic, state, found }: Finding) -> Setting {
    let (state, advice) = match state {
        State::Good => ("good", None),
        State::Change(advice) => ("change", Some(advice)),
        State::Unknown => ("unknown", None),
    };
    Setting { name: topic, state, found, advice }
}
