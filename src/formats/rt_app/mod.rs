//! The workloads of rt-app, Linux's generator of periodic load.

mod events;
mod export;
mod job;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use export::{Settings, export};

use super::account::Account;
use super::draft::too_many;
use super::draft::{Arrivals, Direction, Draft, Process, Release};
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

/// One entry of `tasks`, which may stand for several threads.
struct Thread<'a> {
    process: Process,
    instances: usize,
    /// The names that it is resumed by, if that is what starts its jobs.
    woken_by: BTreeSet<&'a str>,
    jobs: Jobs<'a>,
}

pub fn draft(sources: &[Source], options: &Options, account: &mut Account) -> Result<Draft> {
    let roots: Vec<_> = sources.iter().map(Json::parse).collect::<Result<_>>()?;
    let policy = roots.iter().find_map(|root| root.get("global")?.get("default_policy"));
    let mut reader = Reader { options, policy, events_left: MOST_EVENTS };
    let (mut threads, mut count) = (Vec::new(), 0usize);
    for root in &roots {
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
            } else if let Some((process, woken_by, jobs)) =
                reader.thread(entry, root.get("resources"), instances, account)?
            {
                threads.push(Thread { process: Process { id, ..process }, instances, woken_by, jobs });
            }
        }
    }
    if roots.iter().all(|root| root.get("tasks").is_none()) {
        return Err(roots[0].fault("this JSON has no `tasks`, so it is not an rt-app workload"));
    }
    account.read.add(format!("an rt-app workload of {}", counted(count, "thread")));
    account.assumed.add(
        "a wcet is the time of the `run` events between two timers, on the CPU that they are calibrated for",
    );
    let direction = Direction::Stated(Urgent::Largest, "Linux defines it so".into());
    let mut draft = Draft { direction, ..Draft::default() };
    for thread in &threads {
        let Process { id, name, releases, .. } = &thread.process;
        let releases =
            if thread.woken_by.is_empty() { releases.clone() } else { resumptions(thread, &threads) };
        if releases.is_empty() || releases.len() > MOST_TASKS {
            account.refuse(Obstacle::Unbounded, "suspends until a thread that is left out resumes it", name);
            continue;
        }
        for nth in 0..thread.instances {
            let name = if thread.instances == 1 { name.clone() } else { format!("{name}-{nth}") };
            draft.processes.push(Process {
                id: id + nth,
                name,
                releases: releases.clone(),
                ..thread.process.clone()
            });
        }
        if draft
            .processes
            .iter()
            .rev()
            .take(thread.instances)
            .map(|process| process.releases.len())
            .sum::<usize>()
            > MOST_TASKS
        {
            return Err(too_many(&sources[0].name));
        }
    }
    if roots.iter().any(|root| {
        root.get("global").and_then(|all| all.get("pi_enabled")).is_some_and(|on| on.text() == "true")
    }) {
        let locks = draft.processes.iter().flat_map(|process| &process.sections);
        draft.protocols = locks.map(|(lock, _)| (lock.clone(), Mechanism::Inherit)).collect();
    }
    let highest = draft.processes.iter().flat_map(|process| &process.cores).max();
    draft.cores = vec![String::new(); highest.map_or(0, |highest| highest.0 + 1)].into();
    Ok(draft)
}

/// A release of `thread` for each time that a job of another resumes it.
fn resumptions(thread: &Thread<'_>, all: &[Thread<'_>]) -> Vec<Release> {
    let by_one = |other: &Thread<'_>| {
        let resumes = other.jobs.worst.resumes.iter().filter(|(name, _)| thread.woken_by.contains(*name));
        let (count, early) =
            resumes.fold((0, false), |(sum, any), (_, &(count, early))| (sum + count, any || early));
        let (first, always) = (other.process.id, !other.jobs.vary);
        let ids = (first..first + other.instances).flat_map(move |by| (0..count).map(move |_| by));
        ids.map(move |by| Release::Trigger { by, at_end: !early, always })
    };
    all.iter().flat_map(by_one).take(MOST_TASKS + 1).collect()
}

struct Reader<'a> {
    options: &'a Options,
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
    ) -> Result<Option<(Process, BTreeSet<&'a str>, Jobs<'a>)>> {
        let name = &entry.key;
        let phases = events::phases(entry, resources, account)?;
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
            (jobs.worst.run, jobs.gaps) = (budget, Some((period, period)));
        } else if events_of(&phases).any(|event| matches!(event, Event::Wait)) {
            jobs.obstacles.insert((
                Obstacle::Unbounded,
                "has no timer, and runs whenever a condition or a barrier wakes it",
            ));
        } else {
            jobs.obstacles
                .insert((Obstacle::Unbounded, "has no timer and never sleeps, so it has no period"));
        }
        if jobs.worst.run == 0 && jobs.obstacles.is_empty() {
            jobs.obstacles.insert((Obstacle::Unbounded, "has no execution time"));
        }
        jobs.obstacles.iter().for_each(|&(kind, reason)| account.refuse(kind, reason, name));
        if jobs.obstacles.iter().any(|obstacle| obstacle.0 == Obstacle::Unbounded) {
            return Ok(None);
        }
        self.fill(&mut process, &jobs, account);
        let (least, most) = jobs.gaps.unwrap_or_default();
        if jobs.vary || least != most {
            account.assumed.about(
                "its jobs differ, so each is as long as the longest and comes as soon as the soonest",
                name,
            );
        }
        if pace == Some(Pace::Sleep) {
            account
                .assumed
                .about("has no timer, so it is sporadic, with its run and its sleep as the least gap", name);
        }
        let offset = entry.get("delay").map_or(Ok(0), microseconds)?;
        let max_gap = (pace != Some(Pace::Sleep)).then_some(most);
        process.releases.push(Release::Clock(Arrivals { offset, max_gap, ..Arrivals::sporadic(least) }));
        let woken_by = events_of(&phases).filter_map(|event| match event {
            Event::Suspend(name) if pace == Some(Pace::Suspend) => Some(name),
            _ => None,
        });
        Ok(Some((process, woken_by.collect(), jobs)))
    }

    fn fill(&self, process: &mut Process, jobs: &Jobs<'a>, account: &mut Account) {
        let job = &jobs.worst;
        process.wcets = vec![job.run].into();
        let (waits, each) = self.options.longest_wait.map_or((0, 0), |longest| (job.waits, longest));
        if job.waits > waits {
            account.refuse(
                Obstacle::Waits,
                "waits for another thread, for a time that the file does not bound",
                &process.name,
            );
        } else if waits > 0 {
            account
                .assumed
                .about("suspends for up to --longest-wait at each wait for another thread", &process.name);
        }
        process.suspends = job.sleep.saturating_add(each.saturating_mul(waits));
        process.suspensions = Some(job.sleeps + waits);
        for (&mutex, lengths) in &job.sections {
            process.sections.extend(lengths.iter().map(|&length| (mutex.to_owned(), length)));
        }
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
            settings.insert((
                get("policy").or(self.policy).map_or("SCHED_OTHER", Json::text),
                priority.transpose()?,
                cpus,
            ));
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
