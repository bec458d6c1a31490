//! One task or interrupt service routine: its times on each core, and how it is scheduled.

use super::allocation::Allocation;
use super::body::Body;
use super::hardware::Hardware;
use super::path::Times;
use crate::formats::account::Account;
use crate::formats::draft::Process;
use crate::formats::number::cycles_to_time;
use crate::formats::options::{Choice, Obstacle, Options};
use crate::formats::xml::Node;
use crate::model::{Communication, CoreId};
use crate::time::Ns;

/// Fills in all but the releases, the waits, the deadline and the labels. None if it must be left out.
///
/// `bodies` has one for each type of core.
pub fn read(
    node: Node<'_>,
    bodies: &[Body<'_>],
    allocation: &Allocation<'_>,
    hardware: &Hardware<'_>,
    options: &Options,
    account: &mut Account,
) -> Option<Process> {
    let name = node.name();
    let all = CoreId::all(hardware.cores.len());
    let is_allocated =
        |&core: &CoreId| hardware.cores[core].node.is_some_and(|node| allocation.units.contains(&node));
    let mut cores: Vec<_> = all.clone().filter(is_allocated).collect();
    let body_on = |core: CoreId| &bodies[hardware.cores[core].kind];
    let able: Vec<_> = all.clone().filter(|&core| body_on(core).unbounded.is_none()).collect();
    let moves = options.drops(Choice::Cores) && !able.is_empty();
    if cores.is_empty() && !allocation.units.is_empty() && !moves {
        account.refuse(Obstacle::Gpu, "runs on a GPU or an accelerator", name);
        return None;
    }
    if let Some(reason) =
        allocation.obstacle.as_ref().filter(|_| !(moves && options.drops(Choice::Priorities)))
    {
        account.refuse(Obstacle::Schedulers, reason, name);
    }
    allocation.unknown.iter().for_each(|reason| account.refuse(Obstacle::Unknown, reason, name));
    let first = cores.first().copied();
    cores.retain(|core| able.contains(core));
    if able.is_empty() || (first.is_some() && cores.is_empty() && !moves) {
        let reason = body_on(first.unwrap_or_default()).unbounded.clone();
        account.refuse(Obstacle::Unbounded, reason.unwrap_or_default(), name);
        return None;
    }
    let on = |core: CoreId, cycles: u64| cycles_to_time(cycles.into(), hardware.cores[core].hertz);
    let usable = if cores.is_empty() || moves || options.cores.is_some() { &able } else { &cores };
    let times_on = |core: CoreId| {
        let (kind, times) = (&hardware.types[hardware.cores[core].kind], &body_on(core).worst.times);
        &times[if times.len() == 1 { 0 } else { kind.cores.partition_point(|&other| other < core) }]
    };
    let longest = |among: &[CoreId], cycles: &dyn Fn(&Times<'_>) -> u64| {
        among.iter().map(|&core| on(core, cycles(times_on(core)))).max().unwrap_or(0)
    };
    let slowest = longest(&able, &|times| times.cycles);
    if slowest == 0 {
        account.refuse(Obstacle::Unbounded, "has no execution time", name);
        return None;
    }
    let wcet = |core| if able.contains(&core) { on(core, times_on(core).cycles).max(1) } else { slowest };
    let body = body_on(able[0]);
    body.obstacles.iter().for_each(|(kind, reason)| account.refuse(*kind, reason, name));
    body.assumed.iter().for_each(|&text| account.assumed.add(text));
    let mut process = Process {
        name: name.into(),
        wcets: all.map(wcet).collect(),
        interrupt: node.tag() == "isrs",
        priority: allocation.priority,
        monotonic: allocation.monotonic(),
        communication: body.communication(),
        ..Process::default()
    };
    for &core in usable {
        process
            .sections
            .cover(times_on(core).semaphores.done.map(&str::to_owned, &|cycles| on(core, cycles)));
    }
    if node
        .property("semantic")
        .and_then(|value| value.get("value"))
        .is_some_and(|kind| kind.eq_ignore_ascii_case("let"))
    {
        process.communication = Some(Communication::Let);
    } else if process.communication.is_some() && body.communication.len() > 1 {
        account.assumed.about("has timed accesses, so all its accesses are", name);
    }
    match node.get("preemption").filter(|_| !process.interrupt) {
        Some("non_preemptive") => {
            process.non_preemptive = true;
            if body.has_schedule_points {
                account.refuse(Obstacle::Schedulers, "is non-preemptive, but has schedule points", name);
            }
        }
        kind if allocation.group.is_some() && kind != Some("cooperative") => {
            account.assumed.about(
                "is cooperative, since the tasks of an OSEK task group do not preempt each other",
                name,
            );
            process.cooperative = Some(longest(usable, &|times| times.by_points.longest));
        }
        Some("cooperative") if allocation.group.is_some() || body.has_schedule_points => {
            process.cooperative = Some(longest(usable, &|times| times.by_points.longest));
        }
        Some("cooperative") => {
            account
                .assumed
                .about("cooperative with no schedule points, so it yields between runnables", name);
            process.cooperative = Some(longest(usable, &|times| times.by_runnables.longest));
        }
        Some("preemptive") => {}
        _ if process.interrupt => {}
        _ => account.assumed.add("a task that does not say is preemptive"),
    }
    process.able = if able.len() < hardware.cores.len() { able } else { Vec::new() };
    process.cores = cores;
    Some(process)
}

/// A join has no first wait: that has become its release.
pub fn add_waits(
    process: &mut Process,
    body: &Body<'_>,
    is_join: bool,
    options: &Options,
    account: &mut Account,
) {
    let (passive, active) = (body.worst.passive_waits - u64::from(is_join), body.worst.active_waits);
    if passive + active == 0 {
        return;
    }
    let Some(longest) = options.longest_wait else {
        return account.refuse(
            Obstacle::Waits,
            "waits for an event, for a time that the file does not bound",
            &process.name,
        );
    };
    // A handler cannot suspend.
    let (passive, active) = if process.interrupt { (0, passive + active) } else { (passive, active) };
    if passive > 0 {
        account.assumed.about("suspends for up to --longest-wait at each passive wait", &process.name);
        (process.suspends, process.suspensions) = (longest.saturating_mul(passive), Some(passive));
    }
    if active > 0 {
        account
            .assumed
            .about("spins for up to --longest-wait at each active wait, within its wcet", &process.name);
        let spin = |time: &mut Ns| *time = time.saturating_add(longest.saturating_mul(active));
        process.wcets.iter_mut().chain(&mut process.cooperative).for_each(spin);
    }
}
