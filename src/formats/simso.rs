//! The XML files of SimSo, a simulator of multiprocessor scheduling. Times are in milliseconds, and overheads
//! in cycles.

use std::collections::{BTreeSet, HashMap};

use super::account::Account;
use super::draft::{Arrivals, Direction, Draft, Process, Release, too_many};
use super::number::{Decimal, Round};
use super::options::{Obstacle, Urgent};
use super::table::may_affect_timing;
use super::xml::Node;
use crate::error::Result;
use crate::input::{counted, quoted};
use crate::model::{CoreId, MOST_CORES, MOST_TASKS};
use crate::time::Ns;

const MILLISECONDS: i32 = 6;

/// For each tag, the attributes and children that are read or do not affect timing.
const KNOWN: [(&str, &str); 6] = [
    (
        "simulation",
        "sched caches processors tasks duration cycles_per_ms etm use_wcet penalty_preemption penalty_migration",
    ),
    ("sched", "class className overhead overhead_activate overhead_terminate field"),
    ("processors", "processor field migration_overhead"),
    ("processor", "id name speed cs_overhead cl_overhead cache"),
    ("tasks", "task field"),
    (
        "task",
        "id name task_type periodic period WCET deadline activationDate list_activation_dates followed_by priority cpu \
         abort_on_miss ACET et_stddev base_cpi instructions mix stack preemption_cost",
    ),
];
const OVERHEADS: [&str; 5] =
    ["overhead", "overhead_activate", "overhead_terminate", "cs_overhead", "cl_overhead"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    /// Every job runs on the first processor.
    First,
    /// A job may run on any.
    Global,
    /// The scheduler packs the tasks, as `plan` does.
    Packed,
}

/// The schedulers with fixed priorities, each with whether the shorter period runs first. FP takes the task's
/// `priority`, of which the largest does.
const SCHEDULERS: [(&str, bool, Placement); 4] = [
    ("RM_mono", true, Placement::First),
    ("RM", true, Placement::Global),
    ("P_RM", true, Placement::Packed),
    ("FP", false, Placement::Global),
];

fn number(node: Node<'_>, attribute: &str) -> Result<Option<Decimal>> {
    let parse = |text| Decimal::parse(text).ok_or_else(|| node.bad(attribute, "a number of zero or more"));
    node.get(attribute).filter(|text| !text.trim().is_empty()).map(parse).transpose()
}

fn time(node: Node<'_>, attribute: &str, round: Round) -> Result<Ns> {
    Ok(number(node, attribute)?.map_or(0, |time| time.shifted(MILLISECONDS).whole(round)))
}

pub fn draft(root: Node<'_>, account: &mut Account) -> Result<Draft> {
    let listed = |holder, tag| -> Vec<_> { root.all(holder).flat_map(|list| list.all(tag)).collect() };
    let (processors, tasks) = (listed("processors", "processor"), listed("tasks", "task"));
    let Some(sched) = root.child("sched").filter(|_| root.tag() == "simulation") else {
        return Err(root
            .fault("this XML has no `sched`, so it is not a SimSo file")
            .help("write the tasks as a table"));
    };
    if tasks.len() > MOST_TASKS {
        return Err(too_many(&root.document.source.name));
    } else if processors.len() > MOST_CORES {
        return Err(
            processors[MOST_CORES].fault(format_args!("this is past the limit of {MOST_CORES} cores"))
        );
    }
    audit(root, account)?;
    let path = sched.get("class").filter(|class| !class.is_empty()).or(sched.get("className")).unwrap_or("");
    let scheduler = path.trim_end_matches(".py").rsplit(['.', '/', '\\']).next().unwrap_or("");
    let known = SCHEDULERS.iter().find(|known| known.0 == scheduler);
    let (by_rate, placement) = known.map_or((false, Placement::Packed), |known| (known.1, known.2));
    let speed = |&processor| Ok(number(processor, "speed")?.unwrap_or(1.into()));
    let speeds: Vec<_> = processors.iter().map(speed).collect::<Result<_>>()?;
    let periods: BTreeSet<_> =
        tasks.iter().map(|&task| time(task, "period", Round::Down)).collect::<Result<_>>()?;
    let ranks: HashMap<_, _> = periods.into_iter().rev().zip(1..).collect();
    let mut leaders = HashMap::<_, Vec<_>>::new();
    tasks
        .iter()
        .enumerate()
        .for_each(|(at, task)| leaders.entry(task.get("followed_by")).or_default().push(at));
    let mut draft = Draft {
        cores: processors.iter().map(|processor| processor.get("name").unwrap_or("").to_owned()).collect(),
        direction: if by_rate {
            Direction::Fixed
        } else {
            Direction::Stated(Urgent::Largest, "SimSo's FP does so".into())
        },
        has_one_clock: true,
        ..Draft::default()
    };
    for (id, &task) in tasks.iter().enumerate() {
        let name = task.get("name").unwrap_or("");
        let by = task.get("id").and_then(|own| leaders.get(&Some(own))).into_iter().flatten();
        let mut releases: Vec<_> =
            by.map(|&by| Release::Trigger { by, at_end: true, always: true }).collect();
        releases.extend(arrivals(task)?.map(Release::Clock));
        let wcet = time(task, "WCET", Round::Up)?;
        if releases.is_empty() {
            account.left_out.about("tasks that nothing activates", name);
            continue;
        } else if wcet == 0
            || releases.iter().any(|release| matches!(release, Release::Clock(Arrivals { period: 0, .. })))
        {
            account.refuse(
                Obstacle::Unbounded,
                if wcet == 0 { "has no execution time" } else { "has no least gap" },
                name,
            );
            continue;
        } else if known.is_none() {
            account.refuse(Obstacle::Schedulers, format!("runs under {}", quoted(scheduler)), name);
        } else if placement == Placement::Global && processors.len() > 1 {
            let reason = format!("moves between processors under the global scheduler {}", quoted(scheduler));
            account.refuse(Obstacle::Schedulers, reason, name);
        }
        let priority = match task.get("priority").filter(|_| known.is_some()) {
            _ if by_rate => Some(ranks[&time(task, "period", Round::Down)?]),
            Some(text) => Some(
                text.trim_end_matches(".0")
                    .parse::<i32>()
                    .map_err(|_| task.bad("priority", "a whole number"))?
                    .into(),
            ),
            None => None,
        };
        let is_its = |processor: &Node<'_>| {
            known.is_none() && task.get("cpu").is_some() && processor.get("id") == task.get("cpu")
        };
        let core = processors
            .iter()
            .position(is_its)
            .or((placement == Placement::First && processors.len() > 1).then_some(0));
        let wcets = speeds.iter().map(|&speed| Decimal::from(wcet).over(speed, Round::Up));
        draft.processes.push(Process {
            id,
            name: name.into(),
            releases,
            wcets: wcets.chain(speeds.is_empty().then_some(wcet)).collect(),
            deadline: Some(time(task, "deadline", Round::Down)?).filter(|&deadline| deadline > 0),
            cores: core.map(CoreId).into_iter().collect(),
            priority,
            ..Process::default()
        });
    }
    let (tasks, processors) = (counted(tasks.len(), "task"), counted(processors.len(), "processor"));
    account.read.add(format!("a SimSo file of {tasks} on {processors}, under {}", quoted(scheduler)));
    Ok(draft)
}

/// None if only another task's end activates it.
fn arrivals(task: Node<'_>) -> Result<Option<Arrivals>> {
    let (period, offset) = (time(task, "period", Round::Down)?, time(task, "activationDate", Round::Down)?);
    match task.get("task_type").unwrap_or(if task.get("periodic") == Some("no") {
        "APeriodic"
    } else {
        "Periodic"
    }) {
        "Periodic" => Ok(Some(Arrivals { offset, ..Arrivals::periodic(period) })),
        "APeriodic" => Ok(None),
        "Sporadic" => {
            let dates = task
                .get("list_activation_dates")
                .unwrap_or("")
                .split(',')
                .filter(|date| !date.trim().is_empty());
            let dates: Option<Vec<_>> = dates
                .map(|date| Some(Decimal::parse(date)?.shifted(MILLISECONDS).whole(Round::Down)))
                .collect();
            let mut dates = dates.ok_or_else(|| task.bad("list_activation_dates", "a list of times"))?;
            dates.sort_unstable();
            // SimSo takes only the list. With no two dates in it, the period is all that is known.
            let gap = dates.windows(2).map(|pair| pair[1] - pair[0]).min().or((period > 0).then_some(period));
            let arrivals = gap.map(Arrivals::sporadic).or((!dates.is_empty()).then_some(Arrivals::ONCE));
            Ok(arrivals.map(|arrivals| Arrivals { offset: dates.first().copied().unwrap_or(0), ..arrivals }))
        }
        _ => Err(task.bad("task_type", "Periodic, Sporadic or APeriodic")),
    }
}

/// Refuses overheads, and whatever else could affect timing and is not read.
fn audit(root: Node<'_>, account: &mut Account) -> Result<()> {
    let is_cached = root
        .get("etm")
        .map_or(root.get("use_wcet").is_some_and(|yes| !["true", "yes"].contains(&yes)), |model| {
            model == "cache"
        });
    let has_penalty = |attribute| Ok(number(root, attribute)?.is_none_or(|cycles| !cycles.is_zero()));
    if is_cached || (root.get("etm") == Some("fixedpenalty") && has_penalty("penalty_preemption")?) {
        account.refuse(
            Obstacle::Overheads,
            "has a model of execution time in which each preemption costs time",
            "etm",
        );
    }
    for node in [root].into_iter().chain(root.descendants()) {
        let Some((tag, words)) = KNOWN.iter().find(|known| known.0 == node.tag()) else { continue };
        let (is_known, name) = (
            |word: &str| words.split_whitespace().any(|known| known == word),
            node.get("name").unwrap_or(tag),
        );
        for (attribute, text) in node.attributes() {
            let is_number = Decimal::parse(text).is_some_and(|number| !number.is_zero());
            if is_number && OVERHEADS.contains(&attribute) {
                account.refuse(Obstacle::Overheads, format!("has the overhead {}", quoted(attribute)), name);
            } else if !is_known(attribute) && may_affect_timing(attribute, is_number) {
                account.refuse(
                    Obstacle::Unknown,
                    format!("has the field {}, whose effect is not known", quoted(attribute)),
                    name,
                );
            } else if !is_known(attribute) {
                account.left_out.about("fields", attribute);
            }
        }
        for child in node.children().filter(|child| !is_known(child.tag())) {
            account.refuse(
                Obstacle::Unknown,
                format!("has the element {}, whose effect is not known", quoted(child.tag())),
                name,
            );
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::formats::testing::{model, refused, says, settings};

    fn file(scheduler: &str, processors: &str, tasks: &str) -> [String; 1] {
        let first =
            "<task id='1' name='a' period='10' WCET='2' deadline='9' activationDate='3' followed_by='2'/>";
        [format!(
            "<simulation><sched class='simso.schedulers.{scheduler}'/><processors>{processors}</processors><tasks>{first}{tasks}</tasks></simulation>"
        )]
    }

    #[test]
    fn each_kind_of_task_has_its_own_arrivals() {
        let others = "<task id='2' name='b' task_type='APeriodic' period='20' WCET='1'/>\
                      <task id='3' name='c' task_type='Sporadic' period='5' WCET='1' list_activation_dates='50, 0, 35'/>";
        let model = model(&file("RM_mono", "<processor speed='0.5'/>", others), "");
        let found: Vec<_> = model
            .tasks
            .iter()
            .map(|task| (task.period / 1000, task.wcet / 1000, task.after().len(), task.priority))
            .collect();
        assert_eq!(
            found,
            [(10_000, 4000, 0, Some(2)), (10_000, 2000, 1, Some(1)), (15_000, 2000, 0, Some(3))]
        );
        says(settings(&model), &["synchronized = true"]);
    }

    #[test]
    fn what_a_model_cannot_state_is_refused() {
        for (scheduler, processors, cause, kind) in [
            ("EDF_mono", "<processor/>", "`EDF_mono`", "schedulers"),
            ("RM", "<processor/><processor/>", "global scheduler", "schedulers"),
            ("RM", "<processor cs_overhead='90'/>", "`cs_overhead`", "overheads"),
            ("RM", "<processor wake_up='4'/>", "`wake_up`", "unknown"),
        ] {
            let (file, option) = (file(scheduler, processors, ""), format!("--without {kind}"));
            refused(&file, "", &[cause, &option]);
            assert_eq!(model(&file, &option).tasks.len(), 1);
        }
    }
}
