//! The workloads of rt-app, Linux's generator of periodic load.

mod events;
mod export;
mod job;
#[cfg(test)]
mod tests;
mod timers;
mod wakes;

use std::collections::{BTreeSet, HashMap};

pub use export::{Settings, export};

use super::account::Account;
use super::draft::too_many;
use super::draft::{Arrivals, Direction, Draft, Process, Release};
use super::files::Input;
use super::json::{Json, Value};
use super::options::{Obstacle, Options, Urgent};
use crate::error::Result;
use crate::input::{Source, counted};
use crate::model::{CoreId, MOST_TASKS, Mechanism};
use events::{Event, Phase, microseconds};
use job::{Jobs, Pace};

/// Of all threads together, with the loops that have no timer unfolded.
const MOST_EVENTS: u64 = 1_000_000;
const MOST_THREADS_RESUMED: usize = 64;
const HIGHEST_CPU: i64 = 4095;
/// What rt-app gives a real-time thread that names no priority.
const DEFAULT_PRIORITY: i64 = 10;
const NORMAL_POLICIES: [&str; 3] = ["SCHED_OTHER", "SCHED_BATCH", "SCHED_IDLE"];
/// How the keys start that only a thread of a workload has, and no task of a plain list.
const SIGNS: [&str; 8] = ["timer", "phases", "sleep", "suspend\"", "resume", "dl-", "loop\"", "run\""];

/// One entry of `tasks`, which may stand for several threads.
struct Thread<'a> {
    process: Process,
    instances: usize,
    /// The names that it is resumed by, if that is what starts its jobs.
    woken_by: BTreeSet<&'a str>,
    pace: Option<Pace<'a>>,
    timers: Vec<&'a str>,
    jobs: Jobs<'a>,
}

/// Whether a JSON file is for rt-app, and not a plain list of tasks. One that cannot be parsed is neither.
pub fn is_workload(input: &Input) -> bool {
    let Ok(source) = Source::decoded(&input.name, input.bytes.clone()) else { return false };
    let Ok(root) = Json::parse(&source) else { return false };
    let is_sign = |member: &Json<'_>| {
        let key = format!("{}\"", member.key.trim_end_matches(|c: char| c.is_ascii_digit()));
        SIGNS.iter().any(|start| key.starts_with(start)) || (member.key == "exec" && member.integer().is_ok())
    };
    match root.get("tasks") {
        Some(tasks) => {
            let has_signs = tasks.members().iter().flat_map(Json::members).any(is_sign);
            matches!(tasks.value, Value::Object(_)) && (has_signs || root.get("global").is_some())
        }
        None => false,
    }
}

pub fn draft(sources: &[Source], options: &Options, account: &mut Account) -> Result<Draft> {
    let roots: Vec<_> = sources.iter().map(Json::parse).collect::<Result<_>>()?;
    let policy = roots.iter().find_map(|root| root.get("global")?.get("default_policy"));
    let mut reader = Reader { policy, events_left: MOST_EVENTS };
    let (mut threads, mut count) = (Vec::new(), 0usize);
    for root in &roots {
        events::check_root(root, account);
        for entry in root.get("tasks").map_or(&[][..], Json::members) {
            if !matches!(entry.value, Value::Object(_)) || entry.key.is_empty() {
                return Err(entry.wanted("a thread of an rt-app workload: a name, then an object"));
            }
            let instances = entry.get("instance").map_or(Ok(1), Json::integer)?.max(0) as usize;
            let id = count;
            count = count.saturating_add(instances);
            if count > MOST_TASKS {
                return Err(too_many(&sources[0].name));
            } else if instances == 0 {
                account.left_out.about("threads with no instance", &entry.key);
            } else if let Some(mut thread) =
                reader.thread(entry, root.get("resources"), instances, account)?
            {
                thread.process.id = id;
                threads.push(thread);
            }
        }
    }
    account.read.add(format!("an rt-app workload of {}", counted(count, "thread")));
    account.assumed.add(
        "a wcet is the time of the `run` events between two timers, on the CPU that they are calibrated for",
    );
    let direction = Direction::Stated(Urgent::Largest, "Linux defines it so".into());
    let mut draft = Draft { direction, ..Draft::default() };
    share_timers(&mut threads, account);
    for at in (0..threads.len()).filter(|&at| !threads[at].woken_by.is_empty()).collect::<Vec<_>>() {
        threads[at].process.releases = wakes::resumptions(&threads[at], &threads);
        if threads[at].process.releases.len() * threads[at].instances > MOST_TASKS {
            return Err(too_many(&sources[0].name));
        }
    }
    let joined = wakes::joins(&mut threads);
    if !joined.is_empty() {
        account.assumed.add("a wait at the barrier that ends a job is over before the thread's next job");
    }
    for thread in &mut threads {
        if thread.process.releases.is_empty() {
            let reason = match thread.pace {
                Some(Pace::Barrier(_)) => "has no timer, and runs whenever a condition or a barrier wakes it",
                _ => "suspends until a thread that is left out resumes it",
            };
            account.refuse(Obstacle::Unbounded, reason, &thread.process.name);
            continue;
        }
        add_waits(thread, &joined, options, account);
        let Process { id, name, .. } = &thread.process;
        for nth in 0..thread.instances {
            let name = if thread.instances == 1 { name.clone() } else { format!("{name}-{nth}") };
            draft.processes.push(Process { id: id + nth, name, ..thread.process.clone() });
        }
    }
    if roots.iter().any(|root| {
        root.get("global").and_then(|all| all.get("pi_enabled")).is_some_and(|on| on.text() == "true")
    }) {
        let locks = draft.processes.iter().flat_map(|process| process.sections.locks());
        draft.protocols = locks.map(|(_, lock)| (lock.to_owned(), Mechanism::Inherit)).collect();
    }
    let highest = draft.processes.iter().flat_map(|process| &process.cores).max();
    draft.cores = vec![String::new(); highest.map_or(0, |highest| highest.0 + 1)].into();
    Ok(draft)
}

/// Threads that name one timer all move it on, so each comes at its period at the soonest, and may come later.
fn share_timers(threads: &mut [Thread<'_>], account: &mut Account) {
    let mut users = HashMap::<_, usize>::new();
    for thread in threads.iter() {
        thread.timers.iter().for_each(|&name| *users.entry(name).or_default() += thread.instances);
    }
    for thread in threads {
        if let [Release::Clock(arrivals)] = &mut thread.process.releases[..]
            && thread.timers.iter().any(|name| !name.starts_with("unique") && users[name] > 1)
        {
            account
                .assumed
                .about("shares its timer with another thread, so it is sporadic", &thread.process.name);
            arrivals.max_gap = None;
        }
    }
}

/// `joined` are the barriers that have become releases.
fn add_waits(thread: &mut Thread<'_>, joined: &BTreeSet<&str>, options: &Options, account: &mut Account) {
    let (job, process) = (&thread.jobs.worst, &mut thread.process);
    let barriers = job.barriers.iter().filter(|(name, _)| !joined.contains(*name));
    let all = job.waits + barriers.map(|(_, &(count, _))| count).sum::<u64>();
    let (waits, each) = options.longest_wait.map_or((0, 0), |longest| (all, longest));
    if all > waits {
        let reason = "waits for another thread, for a time that the file does not bound";
        account.refuse(Obstacle::Waits, reason, &process.name);
    } else if waits > 0 {
        account
            .assumed
            .about("suspends for up to --longest-wait at each wait for another thread", &process.name);
    }
    process.suspends = job.sleep.saturating_add(each.saturating_mul(waits));
    process.suspensions = Some(job.sleeps + waits);
}

struct Reader<'a> {
    /// The file's default.
    policy: Option<&'a Json<'a>>,
    events_left: u64,
}

impl<'a> Reader<'a> {
    /// None if it must be left out.
    fn thread(
        &mut self,
        entry: &'a Json<'a>,
        resources: Option<&'a Json<'a>>,
        instances: usize,
        account: &mut Account,
    ) -> Result<Option<Thread<'a>>> {
        let name = &entry.key;
        let mut phases = events::phases(entry, resources, account)?;
        if let Err(reason) = timers::keep_one(&mut phases) {
            account.refuse(Obstacle::Unbounded, reason, name);
            return Ok(None);
        }
        let mut process = Process { name: name.clone(), ..Process::default() };
        let is_deadline = self.schedule(entry, &phases, &mut process, account)?;
        let setting =
            |keys: [&str; 2]| keys.iter().find_map(|key| entry.get(key)).map(microseconds).transpose();
        let budget = setting(["dl-runtime", "runtime"])?.filter(|_| is_deadline);
        process.deadline = setting(["dl-deadline", "deadline"])?.filter(|&deadline| deadline > 0);
        let pace = Pace::of(&phases);
        let mut jobs = Jobs::default();
        if let Some(pace) = pace {
            for phase in &phases {
                let events = job::rounds(phase, pace).saturating_mul(phase.events.len() as u64);
                self.events_left = self
                    .events_left
                    .checked_sub(events.saturating_mul(instances as u64))
                    .ok_or_else(|| {
                        phase.settings.fault(format_args!(
                            "with their loops, the threads have more than the limit of {MOST_EVENTS} events"
                        ))
                    })?;
            }
            let resumed = events_of(&phases)
                .filter_map(|event| if let Event::Resume(name) = event { Some(name) } else { None });
            if resumed.collect::<BTreeSet<_>>().len() > MOST_THREADS_RESUMED {
                return Err(entry.fault(format_args!(
                    "this thread resumes more than the limit of {MOST_THREADS_RESUMED} others"
                )));
            }
            jobs = job::jobs(&phases, pace);
        } else if let Some(budget) = budget {
            let period = setting(["dl-period", "period"])?.unwrap_or(budget);
            (jobs.worst.run, jobs.modes) = (budget, [(period, budget)].into());
        } else if events_of(&phases).any(|event| matches!(event, Event::Wait | Event::Barrier(_))) {
            jobs.obstacles.insert((
                Obstacle::Unbounded,
                "has no timer, and runs whenever a condition or a barrier wakes it",
            ));
        } else {
            jobs.obstacles
                .insert((Obstacle::Unbounded, "has no timer and never sleeps, so it has no period"));
        }
        if jobs.worst.run == 0 && jobs.obstacles.is_empty() {
            if jobs.worst.resumes.is_empty() && jobs.worst.barriers.is_empty() {
                account.left_out.about("threads that neither run nor wake another", name);
                return Ok(None);
            }
            account.assumed.about("only wakes other threads, which takes 1ns", name);
        }
        jobs.obstacles.iter().for_each(|&(kind, reason)| account.refuse(kind, reason, name));
        if jobs.obstacles.iter().any(|obstacle| obstacle.0 == Obstacle::Unbounded) {
            return Ok(None);
        }
        (process.wcets, process.sections) = (vec![jobs.worst.run.max(1)].into(), jobs.worst.sections.clone());
        process.modes = jobs.modes.iter().copied().collect();
        let gaps = || jobs.modes.iter().map(|mode| mode.0);
        let (least, most) = (gaps().min().unwrap_or(0), gaps().max().unwrap_or(0));
        if pace == Some(Pace::Sleep) {
            account
                .assumed
                .about("has no timer, so it is sporadic, with its run and its sleep as the least gap", name);
        }
        let offset = entry.get("delay").map_or(Ok(0), microseconds)?;
        let max_gap = (pace != Some(Pace::Sleep)).then_some(most);
        let mut arrivals = Arrivals { offset, max_gap, ..Arrivals::sporadic(least) };
        if let Some((count, gap, period)) =
            timers::burst(&phases).filter(|_| jobs.modes.iter().all(|mode| mode.1 == jobs.worst.run))
        {
            arrivals = Arrivals { offset, ..Arrivals::periodic(period) }.in_bursts(count, gap);
            process.modes.clear();
        }
        let mut woken_by = BTreeSet::new();
        match pace {
            // rt-app's manual has `resume` name the thread, and its source has it name the value of `suspend`.
            Some(Pace::Suspend) => {
                let values = events_of(&phases)
                    .filter_map(|event| if let Event::Suspend(name) = event { Some(name) } else { None });
                woken_by.extend(values.chain([name.as_str()]));
            }
            Some(Pace::Barrier(_)) => {}
            Some(Pace::Timer | Pace::Sleep) | None => process.releases.push(Release::Clock(arrivals)),
        }
        Ok(Some(Thread { process, instances, woken_by, pace, timers: timers::names(&phases), jobs }))
    }

    /// Sets the cores and the priority. Whether the thread is under SCHED_DEADLINE.
    fn schedule(
        &self,
        entry: &'a Json<'a>,
        phases: &[Phase<'a>],
        process: &mut Process,
        account: &mut Account,
    ) -> Result<bool> {
        let mut settings = BTreeSet::new();
        for holder in phases.iter().map(|phase| phase.settings) {
            let get = |key| holder.get(key).or(entry.get(key));
            let mut cpus = BTreeSet::new();
            for cpu in get("cpus").map_or(&[][..], |cpus| {
                if cpus.text().is_empty() { cpus.members() } else { std::slice::from_ref(cpus) }
            }) {
                let number = Some(cpu.integer()?).filter(|number| (0..=HIGHEST_CPU).contains(number));
                cpus.insert(CoreId(number.ok_or_else(|| cpu.wanted("the number of a CPU"))? as usize));
            }
            let priority = get("priority")
                .map(|value| i32::try_from(value.integer()?).map_err(|_| value.wanted("a priority")));
            let policy = get("policy").or(self.policy);
            let is_known = |name| {
                NORMAL_POLICIES.contains(&name)
                    || ["SCHED_FIFO", "SCHED_RR", "SCHED_DEADLINE"].contains(&name)
            };
            if let Some(policy) = policy.filter(|policy| !is_known(policy.text())) {
                return Err(policy.wanted("a policy of Linux, such as SCHED_FIFO"));
            }
            settings.insert((policy.map_or("SCHED_OTHER", Json::text), priority.transpose()?, cpus));
        }
        if settings.len() > 1 {
            account.refuse(
                Obstacle::Schedulers,
                "changes its CPUs, policy or priority from phase to phase",
                &entry.key,
            );
            return Ok(false);
        }
        let Some((policy, priority, cpus)) = settings.pop_first() else { return Ok(false) };
        process.cores = cpus.into_iter().collect();
        match policy {
            "SCHED_FIFO" | "SCHED_RR" => {
                process.priority = Some(priority.map_or(DEFAULT_PRIORITY, i64::from))
            }
            "SCHED_DEADLINE" => account.refuse(Obstacle::Schedulers, "runs under SCHED_DEADLINE", &entry.key),
            _ => account.assumed.about("has no real-time policy, so `plan` chooses its priority", &entry.key),
        }
        Ok(policy == "SCHED_DEADLINE")
    }
}

fn events_of<'a>(phases: &[Phase<'a>]) -> impl Iterator<Item = Event<'a>> {
    phases.iter().flat_map(|phase| phase.events.iter().copied())
}
