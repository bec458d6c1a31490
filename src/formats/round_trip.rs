//! A random model, written in each format with harmless variations, imports as itself. So does one that differs
//! from it in any one time.

use fastrand::Rng;

use super::testing::{import, ods, rows, workbook};

const SEEDS: u64 = 12;
const KEYS: [&str; 7] = ["name", "period", "wcet", "deadline", "offset", "priority", "core"];
const HEADERS: [[&str; 7]; 6] = [
    ["Task Name", "Cycle time", "Worst-case execution time", "Relative deadline", "Phase", "Prio", "CPU"],
    ["Aufgabe", "Periode", "Max. Laufzeit", "Frist", "Versatz", "Priorität", "Kern"],
    ["Tâche", "Période", "Temps d'exécution", "Échéance", "Décalage", "Priorité", "Cœur"],
    ["任务", "周期", "执行时间", "截止时间", "偏移", "优先级", "核"],
    ["id", "T", "C", "D", "O", "priority", "core"],
    KEYS,
];

/// Its period, wcet, deadline and offset are in microseconds.
#[derive(Clone, Debug, PartialEq)]
struct Task {
    name: String,
    times: [u64; 4],
    priority: i64,
    core: usize,
}

type Writer = fn(&[Task], &mut Rng) -> Vec<u8>;

fn random(rng: &mut Rng) -> Vec<Task> {
    let task = |nth: usize| {
        let period = rng.u64(1000..200_000);
        let times = [period, rng.u64(1..period / 8), rng.u64(period / 2..period), rng.u64(..period)];
        Task { name: format!("job_{nth}"), times, priority: rng.i64(1..90), core: nth % 2 }
    };
    (0..4).map(task).collect()
}

fn pick<T: Copy>(rng: &mut Rng, among: &[T]) -> T {
    among[rng.usize(..among.len())]
}

/// A header and a row for each task, in any language, order and units, beside a column that does not matter.
fn cells(tasks: &[Task], rng: &mut Rng, mark: &str) -> Vec<Vec<String>> {
    let headers = pick(rng, &HEADERS);
    let column = |key: usize| -> Vec<String> {
        let ((unit, size), is_in_header) = (pick(rng, &[("us", 1.0), ("ms", 1e3), ("s", 1e6)]), rng.bool());
        let is_time = (1..5).contains(&key);
        let cell = |task: &Task| match key {
            0 => task.name.clone(),
            5 => task.priority.to_string(),
            6 => task.core.to_string(),
            _ => {
                // Seven decimals can be no group of thousands.
                let number = format!("{:.7}", task.times[key - 1] as f64 / size).replace('.', mark);
                if is_in_header { number } else { format!("{number} {unit}") }
            }
        };
        let header =
            if is_time && is_in_header { format!("{} ({unit})", headers[key]) } else { headers[key].into() };
        [header].into_iter().chain(tasks.iter().map(cell)).collect()
    };
    let mut columns: Vec<_> = (0..KEYS.len()).map(column).collect();
    columns.push(
        ["Stack size".into()].into_iter().chain(tasks.iter().map(|_| rng.u32(1..9999).to_string())).collect(),
    );
    rng.shuffle(&mut columns);
    (0..=tasks.len()).map(|row| columns.iter().map(|column| column[row].clone()).collect()).collect()
}

fn text(tasks: &[Task], rng: &mut Rng) -> Vec<u8> {
    let (separator, mark) = pick(rng, &[(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" | ", ".")]);
    let (title, end) = (pick(rng, &["", "Timing budget\n\n", "# checked\n"]), pick(rng, &["\n", "\r\n"]));
    (title.to_owned()
        + &cells(tasks, rng, mark).iter().map(|row| row.join(separator) + end).collect::<String>())
        .into()
}

fn xlsx(tasks: &[Task], rng: &mut Rng) -> Vec<u8> {
    let cells = cells(tasks, rng, ".");
    let sheet: String =
        cells.iter().map(|row| rows(&[&row.iter().map(String::as_str).collect::<Vec<_>>()])).collect();
    workbook(&[("Notes", &rows(&[&["see the other sheet"]])), ("Tasks", &sheet)])
}

fn open_document(tasks: &[Task], rng: &mut Rng) -> Vec<u8> {
    let cell = |text: &String| format!("<table-cell><p>{text}</p></table-cell>");
    let row =
        |row: &Vec<String>| format!("<table-row>{}</table-row>", row.iter().map(cell).collect::<String>());
    ods(&cells(tasks, rng, ",").iter().map(row).collect::<String>())
}

/// Each task as its keys and values in quotes, with `between` them.
fn items(tasks: &[Task], rng: &mut Rng, between: &str) -> Vec<String> {
    let cells = cells(tasks, rng, ".");
    let item = |row: &Vec<String>| {
        Vec::from_iter(cells[0].iter().zip(row).map(|(key, value)| format!("\"{key}\": \"{value}\"")))
            .join(between)
    };
    cells[1..].iter().map(item).collect()
}

fn json(tasks: &[Task], rng: &mut Rng) -> Vec<u8> {
    let list = format!("[{{{}}}]", items(tasks, rng, ", ").join("},\n{"));
    if rng.bool() { list } else { format!("{{\"version\": 2, \"taskset\": {list}}}") }.into()
}

fn yaml(tasks: &[Task], rng: &mut Rng) -> Vec<u8> {
    let items = items(tasks, rng, "\n    ").join("\n  - ");
    format!("notes:\n  - text: none\ntasks:\n  - {items}\n").into()
}

fn amalthea(tasks: &[Task], rng: &mut Rng) -> Vec<u8> {
    let (mut software, mut stimuli, mut limits, mut mapping) = <(String, String, String, String)>::default();
    for Task { name, times: [period, wcet, deadline, offset], priority, core } in tasks {
        let (unit, zeros) = pick(rng, &[("us", ""), ("ns", "000"), ("ps", "000000")]);
        let time = |tag, time| format!("<{tag} value='{time}{zeros}' unit='{unit}'/>");
        let ticks = |count| {
            format!(
                "<items xsi:type='am:Ticks'><default xsi:type='am:DiscreteValueConstant' value='{count}'/></items>"
            )
        };
        let (some, rest) = (ticks(wcet * 30), ticks(wcet * 70));
        let rest = if rng.bool() { format!("<items xsi:type='am:Group'>{rest}</items>") } else { rest };
        software += &format!(
            "<tasks name='{name}' stimuli='{name}?type=PeriodicStimulus'><activityGraph>{some}{rest}</activityGraph></tasks>"
        );
        stimuli += &format!(
            "<stimuli xsi:type='am:PeriodicStimulus' name='{name}'>{}{}</stimuli>",
            time("recurrence", period),
            time("offset", offset)
        );
        limits += &format!(
            "<requirements process='{name}'><limit metric='ResponseTime'>{}</limit></requirements>",
            time("limitValue", deadline)
        );
        mapping += &format!(
            "<taskAllocation task='{name}' affinity='c{core}'><schedulingParameters priority='{priority}'/></taskAllocation>"
        );
    }
    let cores = [0, 1]
        .map(|core| format!("<modules xsi:type='am:ProcessingUnit' name='c{core}' frequencyDomain='f'/>"))
        .concat();
    let clock =
        "<domains xsi:type='am:FrequencyDomain' name='f'><defaultValue value='100' unit='MHz'/></domains>";
    let hardware = format!("<structures>{cores}</structures>{clock}");
    let mut parts = [
        ("sw", software),
        ("stimuli", stimuli),
        ("constraints", limits),
        ("mapping", mapping),
        ("hw", hardware),
    ]
    .map(|(part, text)| format!("<{part}Model>{text}</{part}Model>"));
    rng.shuffle(&mut parts);
    format!(
        "<am:Amalthea xmlns:am='http://app4mc.eclipse.org/amalthea/1.0.0' xmlns:xsi='xsi'>{}</am:Amalthea>",
        parts.concat()
    )
    .into()
}

fn rt_app(tasks: &[Task], rng: &mut Rng) -> Vec<u8> {
    let thread = |Task { name, times: [period, wcet, deadline, offset], priority, core }: &Task| {
        let (first, timer) = (wcet / 2, format!(r#""timer": {{"ref": "unique", "period": {period}}}"#));
        let mut events = [format!(r#""run": {first}"#), format!(r#""runtime1": {}"#, wcet - first), timer];
        rng.shuffle(&mut events);
        let events = if rng.bool() {
            events.join(", ")
        } else {
            format!(r#""phases": {{"only": {{{}}}}}"#, events.join(", "))
        };
        format!(
            r#""{name}": {{"priority": {priority}, "cpus": [{core}], "delay": {offset}, "dl-deadline": {deadline}, {events}}}"#
        )
    };
    let threads = Vec::from_iter(tasks.iter().map(thread)).join(", /* next */ ");
    format!(r#"{{"global": {{"default_policy": "SCHED_FIFO"}}, "tasks": {{{threads}}}}}"#).into()
}

fn simso(tasks: &[Task], rng: &mut Rng) -> Vec<u8> {
    let task = |Task { name, times, priority, .. }: &Task| {
        let keys = ["period", "WCET", "deadline", "activationDate"].iter().zip(times);
        let mut keys: Vec<_> = keys.map(|(key, &time)| format!("{key}='{}'", time as f64 / 1e3)).collect();
        rng.shuffle(&mut keys);
        format!("<task name='{name}' priority='{priority}' mix='0.5' {}/>", keys.join(" "))
    };
    let tasks: String = tasks.iter().map(task).collect();
    format!("<simulation><sched class='simso.schedulers.FP'/><processors><processor/></processors><tasks>{tasks}</tasks></simulation>").into()
}

#[test]
fn every_time_in_every_format_reaches_the_model() {
    let writers: [(Writer, usize); 8] = [
        (text, 2),
        (xlsx, 2),
        (open_document, 2),
        (json, 2),
        (yaml, 2),
        (amalthea, 2),
        (rt_app, 2),
        (simso, 1),
    ];
    for (seed, (write, cores)) in (0..SEEDS).flat_map(|seed| writers.map(|writer| (seed, writer))) {
        let mut rng = Rng::with_seed(seed);
        let mut tasks = random(&mut rng);
        tasks.iter_mut().for_each(|task| task.core %= cores);
        let changed = rng.usize(..tasks.len());
        for time in [None, Some(0), Some(1), Some(2), Some(3)] {
            time.into_iter().for_each(|time| tasks[changed].times[time] += 1);
            let file = write(&tasks, &mut rng.clone());
            let shown = String::from_utf8_lossy(&file);
            let model = import(&[&file], "--most-urgent largest")
                .unwrap_or_else(|error| panic!("{error}\n{shown}"))
                .model;
            let read = model.tasks.iter().map(|task| Task {
                name: task.name.clone(),
                times: [task.period, task.wcet, task.deadline, task.offset]
                    .map(|time| if time.is_multiple_of(1000) { time / 1000 } else { u64::MAX }),
                priority: task.priority.unwrap(),
                core: task.cores[0].0,
            });
            assert_eq!(read.collect::<Vec<_>>(), tasks, "{shown}");
        }
    }
}
