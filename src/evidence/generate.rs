//! Random models and platforms.

use std::fmt::Write;

use super::draw::Draw;
use crate::model::CoreId;
use crate::platform::{Costs, Foreign, Platform};
use crate::time::Ns;

/// What a random model may hold. A chance is in percent.
#[derive(Clone, Debug)]
pub struct Options {
    pub cores: std::ops::RangeInclusive<u64>,
    pub tasks: std::ops::RangeInclusive<u64>,
    pub most_resources: u64,
    /// Every time is a multiple of this. A small one makes many events coincide.
    pub unit: Ns,
    /// In units.
    pub periods: std::ops::RangeInclusive<u64>,
    /// The load of each core in percent, roughly. Above 100 some tasks have no bound.
    pub load: std::ops::RangeInclusive<u64>,
    /// One is drawn for each resource, so repeating one makes it more likely.
    pub mechanisms: &'static [&'static str],
    /// The most accesses that one entry of `reads` or `writes` stands for.
    pub most_count: u64,
    /// The chance that a task uses a resource.
    pub sharing: u8,
    /// The chance, for each task, of each of: jitter, a long deadline, sporadic arrivals, a priority
    /// that another task has, and no preemption.
    pub oddity: u8,
    /// The chance that a resource with buffers is a flow.
    pub flows: u8,
    pub most_chains: u64,
    /// The chance, for each task, of each of: being a handler, waiting for a device, being
    /// cooperative, following another task, and a wcet for each core.
    pub kinds: u8,
}

impl Default for Options {
    /// Every feature but the kinds of task.
    fn default() -> Self {
        Self {
            cores: 1..=3,
            tasks: 2..=7,
            most_resources: 4,
            unit: 100,
            periods: 20..=200,
            load: 10..=110,
            mechanisms: &["msrp", "msrp", "mpcp", "mpcp", "mpcp", "dbp", "tccp", "hybrid", "atomic"],
            most_count: 3,
            sharing: 50,
            oddity: 20,
            flows: 50,
            most_chains: 2,
            kinds: 0,
        }
    }
}

struct Access {
    resource: u64,
    write: bool,
    count: u64,
    /// In units. `None`: as long as copying takes.
    length: Option<u64>,
    flow: bool,
    delay: Option<u64>,
    /// Whether a handler may make it.
    suits_handler: bool,
}

/// What a task that follows another takes over.
#[derive(Clone, Copy)]
struct Timing {
    period: u64,
    is_sporadic: bool,
}

/// The text of a valid model with every choice made. Its tasks are `t0`, `t1` and so on.
pub fn model(rng: &mut impl Draw, options: &Options) -> String {
    let (cores, tasks) = (rng.u64(options.cores.clone()), rng.u64(options.tasks.clone()));
    let mut accesses: Vec<Vec<Access>> = (0..tasks).map(|_| Vec::new()).collect();
    let resources = rng.u64(options.most_resources.min(1)..=options.most_resources);
    let resources: String = (0..resources).map(|at| resource(rng, options, at, &mut accesses)).collect();

    let placed: Vec<_> = (0..tasks).map(|_| rng.u64(..cores)).collect();
    let mut priorities: Vec<_> = (0..tasks).collect();
    rng.shuffle(&mut priorities);
    let load = rng.u64(options.load.clone());
    let mut text = format!("format = 1\ncores = {cores}\n");
    let mut timings = Vec::new();
    for (at, accesses) in accesses.iter_mut().enumerate() {
        let peers = placed.iter().filter(|&&core| core == placed[at]).count() as u64;
        let priority = if rng.chance(options.oddity) { rng.u64(..tasks) } else { priorities[at] };
        _ = writeln!(text, "\n[[task]]\nname = \"t{at}\"\ncore = {}\npriority = {priority}", placed[at]);
        text += &task(rng, options, load / peers, accesses, cores, &mut timings);
    }
    text += &resources;
    for at in 0..rng.u64(..=options.most_chains) {
        _ = writeln!(text, "\n[[chain]]\nname = \"c{at}\"\ntasks = {:?}", chain(rng, &accesses));
    }
    text
}

/// Adds the accesses to a new resource, and gives its table.
fn resource(rng: &mut impl Draw, options: &Options, resource: u64, accesses: &mut [Vec<Access>]) -> String {
    let mechanism = rng.pick(options.mechanisms);
    let (lock, atomic) = (matches!(mechanism, "msrp" | "mpcp"), mechanism == "atomic");
    let flow = !lock && !atomic && rng.chance(options.flows);
    let writer = rng.below(accesses.len());
    for (task, accesses) in accesses.iter_mut().enumerate() {
        let reads = [
            rng.chance(if task == writer { options.sharing / 4 } else { options.sharing }),
            rng.chance(options.oddity / 4),
        ];
        let writes = task == writer || (lock && rng.chance(options.sharing / 4));
        for (write, made) in [(false, reads[0]), (false, reads[1]), (true, writes)] {
            let count = if (flow && write) || rng.chance(50) { 1 } else { rng.u64(1..=options.most_count) };
            let length = (!atomic && !rng.chance(options.oddity / 4)).then_some(0);
            // A value with no delay goes only to a later task, so there is no cycle.
            let delay = (flow && !write).then(|| u64::from(task <= writer || rng.u64(..3) == 0));
            let suits_handler = !flow && mechanism != "mpcp";
            accesses.extend(made.then_some(Access {
                resource,
                write,
                count,
                length,
                flow,
                delay,
                suits_handler,
            }));
        }
    }
    let size = rng.u64(1..=if atomic { options.unit.min(4) } else { options.unit });
    format!(
        "\n[[resource]]\nname = \"r{resource}\"\nsize = {size}\nmechanism = \"{mechanism}\"\nflow = {flow}\n"
    )
}

/// The times and accesses of a task that takes about `load` percent of its core.
fn task(
    rng: &mut impl Draw,
    options: &Options,
    load: u64,
    accesses: &mut [Access],
    cores: u64,
    earlier: &mut Vec<Timing>,
) -> String {
    let time = |units: u64| format!("\"{}ns\"", units * options.unit);
    let (least, most) = (*options.periods.start(), *options.periods.end());
    let most = if rng.chance(50) { most } else { most.min(3 * least) };
    let mut is_kind = || options.kinds > 0 && rng.chance(options.kinds);
    let [interrupt, suspends, cooperative, follows, unequal] = [(); 5].map(|()| is_kind());
    let interrupt = interrupt && accesses.iter().all(|access| access.suits_handler);
    let in_flow = accesses.iter().any(|access| access.flow);
    // Only an earlier task is followed, so there is no cycle.
    let after = (follows && !interrupt && !earlier.is_empty()).then(|| rng.below(earlier.len()));
    let after = after.filter(|&task| !(in_flow && earlier[task].is_sporadic));
    let period = after.map_or_else(|| rng.u64(least..=most), |task| earlier[task].period);
    let budget = rng.u64(period * load / 300..=period * load / 60).max(1);
    let count: u64 = accesses.iter().map(|access| access.count).sum();
    for length in accesses.iter_mut().filter_map(|access| access.length.as_mut()) {
        *length = (rng.u64(..=2 * budget / count) >> rng.u64(..3)).max(1);
    }
    let in_accesses: u64 = accesses.iter().map(|access| access.count * access.length.unwrap_or(0)).sum();
    let wcet = budget.max(in_accesses + rng.u64(..2));
    let wcets = if unequal {
        format!("[{}]", (0..cores).map(|_| time(rng.u64(wcet..=wcet * 3 / 2))).collect::<Vec<_>>().join(", "))
    } else {
        time(wcet)
    };
    let mut text = format!("period = {}\nwcet = {wcets}\n", time(period));
    for (key, units) in [
        ("jitter", rng.u64(..=3 * period / 2) >> rng.u64(..3)),
        ("deadline", rng.u64(period..=4 * period)),
        ("offset", rng.u64(..=2 * period)),
    ] {
        if rng.chance(options.oddity) && (after.is_none() || key == "deadline") {
            _ = writeln!(text, "{key} = {}", time(units));
        }
    }
    let keeps_core = rng.chance(options.oddity);
    if interrupt {
        text += "interrupt = true\n";
    } else if cooperative {
        let longest = accesses.iter().filter_map(|access| access.length).max().unwrap_or(1);
        _ = writeln!(text, "cooperative = {}", time(rng.u64(longest..=longest.max(wcet / 2))));
    } else if keeps_core {
        text += "preemptive = false\n";
    }
    if suspends && !interrupt {
        _ = writeln!(text, "suspends = {}", time(rng.u64(1..=period / 3)));
        text += rng.pick(&["", "suspensions = 1\n", "suspensions = 3\n"]);
    }
    let is_sporadic = rng.chance(options.oddity) && !in_flow && after.is_none();
    if is_sporadic {
        _ = writeln!(text, "arrival = \"sporadic\"\nmax_gap = {}", time(rng.u64(period..=3 * period)));
    }
    text.extend(after.map(|task| format!("after = \"t{task}\"\n")));
    earlier.push(after.map_or(Timing { period, is_sporadic }, |task| earlier[task]));
    for (key, write) in [("reads", false), ("writes", true)] {
        let items = accesses.iter().filter(|access| access.write == write).map(|access| {
            let length = access.length.map_or(String::new(), |length| format!(", length = {}", time(length)));
            let delay = access.delay.map_or(String::new(), |delay| format!(", delay = {delay}"));
            format!("{{ resource = \"r{}\", count = {}{length}{delay} }}", access.resource, access.count)
        });
        _ = writeln!(text, "{key} = [{}]", items.collect::<Vec<_>>().join(", "));
    }
    text
}

/// A walk of up to four tasks, each of which reads what the one before writes.
fn chain(rng: &mut impl Draw, accesses: &[Vec<Access>]) -> Vec<String> {
    let mut tasks = vec![rng.below(accesses.len())];
    while tasks.len() < 4 {
        let last = &accesses[tasks[tasks.len() - 1]];
        let fed = |read: &Access| {
            !read.write && last.iter().any(|other| other.write && other.resource == read.resource)
        };
        let next: Vec<_> = (0..accesses.len())
            .filter(|task| !tasks.contains(task) && accesses[*task].iter().any(fed))
            .collect();
        let Some(&next) = next.get(rng.below(next.len().max(1))) else { break };
        tasks.push(next);
    }
    tasks.iter().map(|task| format!("t{task}")).collect()
}

/// A platform on which each cost is zero or up to `most`. One may be five times that, and there may be a tick.
pub fn platform(rng: &mut impl Draw, most: Ns) -> Platform {
    let mut platform = Platform::default();
    let density = rng.u64(10..=100) as u8;
    for cost in platform.costs.values_mut() {
        *cost = if rng.chance(density) { rng.u64(..=most) } else { 0 };
    }
    if rng.chance(50) {
        // Slack in the bounds on the other costs would hide a fault in the bound on this one.
        let costs = &mut platform.costs;
        let Costs { release, context_switch, job, wake_latency, local_lock, local_unlock, .. } = costs;
        *[release, context_switch, job, wake_latency, local_lock, local_unlock][rng.below(6)] =
            rng.u64(..=5 * most);
    }
    if rng.chance(25) {
        platform.tick = rng.u64(1..=4 * most.max(1));
    }
    platform
}

/// Adds, each by chance, a core with costs of its own, cache costs and foreign load.
pub fn roughen(rng: &mut impl Draw, platform: &mut Platform, unit: Ns) {
    if rng.chance(30) {
        platform.costs.cache_refill = rng.u64(..=2 * unit);
    }
    if rng.chance(15) {
        platform.costs.interference_percent = rng.u64(..30);
    }
    if rng.chance(25) {
        platform.core_costs.insert(CoreId(rng.below(2)), self::platform(rng, unit).costs);
    }
    while rng.chance(30) {
        let period = unit * rng.u64(10..200);
        platform.foreign.push(Foreign {
            name: "driver".into(),
            cores: rng.chance(50).then(|| CoreId(rng.below(2))).into_iter().collect(),
            time: rng.u64(1..=period / 8),
            period,
            jitter: rng.u64(..2) * rng.u64(..2 * period),
        });
    }
}
