use crate::formats::testing::{
    OLD, SOFTWARE, SYSTEM, exported, import, model, refused, says, settings, task, zip,
};
use crate::formats::{Format, Input, Options};
use crate::model::{Arrival, CoreId, Mechanism, Model, TaskId};

const MS: u64 = 1_000_000;
pub const EVERY_10MS: &str =
    "<stimuli xsi:type='am:PeriodicStimulus' name='s'><recurrence value='10' unit='ms'/></stimuli>";
pub const TRIGGER: &str = "<items xsi:type='am:InterProcessTrigger' stimulus='go'/>";

pub fn ticks(count: u64) -> String {
    format!(
        "<items xsi:type='am:Ticks'><default xsi:type='am:DiscreteValueConstant' value='{count}'/></items>"
    )
}

pub fn process(name: &str, stimuli: &str, items: &str) -> String {
    format!("<tasks name='{name}' stimuli='{stimuli}'><activityGraph>{items}</activityGraph></tasks>")
}

/// A model whose one core makes a cycle in a nanosecond.
pub fn file(software: &str, stimuli: &str) -> [String; 1] {
    [format!(
        "<am:Amalthea xmlns:am='http://app4mc.eclipse.org/amalthea/1.0.0' xmlns:xsi='xsi'><swModel>{software}</swModel>\
         <hwModel><modules xsi:type='am:ProcessingUnit' name='c' frequencyDomain='f'/>\
         <domains xsi:type='am:FrequencyDomain' name='f'><defaultValue value='1' unit='GHz'/></domains></hwModel>\
         <osModel><semaphores name='m' maxValue='1'/><semaphores name='n'/></osModel>\
         <stimuliModel>{stimuli}<stimuli xsi:type='am:InterProcessStimulus' name='go'/></stimuliModel></am:Amalthea>"
    )]
}

/// A task `t` with these items, beside one that is always fine.
pub fn with_items(items: &str, more: &str) -> [String; 1] {
    file(&(process("t", "s", items) + &process("fine", "s", &ticks(1)) + more), EVERY_10MS)
}

#[test]
fn the_oldest_and_the_newest_schema_give_the_same_model() {
    let expected = include_str!("../../../tests/fixtures/import/brakes.toml");
    assert_eq!(settings(&model(&[OLD], "")), expected);
    assert_eq!(settings(&model(&[SYSTEM, SOFTWARE], "")), expected);
    refused(&[SOFTWARE], "", &["no processor", "--clock"]);
    refused(&[SYSTEM], "", &["no tasks", "their folder"]);
    refused(&[OLD, OLD], "", &["more than one"]);
    refused(&[OLD.replace("name=\"helper\"", "name=\"other\"")], "", &["runnable `helper`", "f:45:8"]);
}

#[test]
fn a_compressed_model_is_unpacked() {
    let input = Input {
        name: "f".into(),
        format: Format::of("f.amxmi", b"PK\x03\x04"),
        bytes: zip(&[("f".into(), OLD.into())]),
    };
    let unpacked = crate::formats::model("f", vec![input], &Options::default()).unwrap().model;
    assert_eq!(settings(&unpacked), settings(&model(&[OLD], "")));
}

#[test]
fn options_set_the_clock_the_cores_and_what_is_open() {
    let faster = model(&[OLD], "--clock 300MHz --separate-labels");
    assert_eq!((faster.tasks.raw[0].wcet, faster.resources.len()), (66_667, 2));
    assert!(faster.choices().is_ok());
    for (words, cores) in [("--drop-mapping", 2), ("--cores 1", 1), ("--cores 3 --drop-mapping", 3)] {
        let open = model(&[OLD], words);
        assert!(
            open.tasks.iter().all(|task| task.cores.len() == cores && task.priority.is_none()),
            "{words}"
        );
        assert!(open.resources.raw[0].mechanisms.len() > 1);
    }
    let kept = model(&[OLD], "--drop-mapping=priorities --cores 3");
    assert_eq!((&kept.tasks.raw[1].cores[..], kept.tasks.raw[1].priority), (&[CoreId(1)][..], None));
    // 52,000 cycles in half of 8ms need 13MHz.
    says(import(&[OLD], "--clock fit").unwrap().account.text(), &["run at 13MHz"]);
}

#[test]
fn unequal_cores_give_a_wcet_for_each() {
    let unequal = OLD.replacen("clockRatio=\"0.5\"", "clockRatio=\"1.0\"", 1);
    assert_eq!(model(&[unequal], "").tasks.raw[0].wcets.raw, [100_000, 200_000]);
}

#[test]
fn what_cannot_be_analysed_is_refused_by_name_with_the_way_on() {
    let lock =
        |name, access| format!("<items xsi:type='am:SemaphoreAccess' semaphore='{name}' access='{access}'/>");
    let nested = [lock("m", "request"), lock("m", "request"), lock("m", "release")].concat();
    let again = "<items xsi:type='am:RunnableCall' runnable='r'/>";
    let recursive = format!("<runnables name='r'><activityGraph>{again}</activityGraph></runnables>");
    for (items, cause, kind, left) in [
        (
            "<items xsi:type='am:Ticks'><default xsi:type='am:DiscreteValueGaussDistribution' mean='5'/></items>",
            "no upper bound",
            "unbounded",
            1,
        ),
        ("<items xsi:type='am:WhileLoop'/>", "while loop", "unbounded", 1),
        ("<items xsi:type='am:Teleport'/>", "`Teleport`", "unbounded", 1),
        (again, "recursively", "unbounded", 1),
        ("<items xsi:type='am:WaitEvent'/>", "waits for an event", "waits", 2),
        ("<items xsi:type='am:EnforcedMigration'/>", "another scheduler", "schedulers", 2),
        (&nested, "already holds", "locks", 2),
        (&lock("m", "release"), "as a signal", "locks", 2),
    ] {
        let (file, option) = (with_items(&(ticks(5) + items), &recursive), format!("--without {kind}"));
        refused(&file, "", &[cause, ": `t`", &option]);
        refused(&file, "--without gpu", &[cause]);
        let imported = import(&file, &option).unwrap();
        assert_eq!(imported.model.tasks.len(), left, "{cause}");
        let kept = imported.model.assumptions.iter().filter(|one| one.kind == "left_out");
        says(kept.map(|one| one.text.as_str()).collect::<String>(), &[cause, "`t`"]);
    }
    refused(
        &[SYSTEM.replace("OSEK", "EarliestDeadlineFirst"), SOFTWARE.into()],
        "",
        &["`EarliestDeadlineFirst`", "`wheel`"],
    );
    let gpu = SYSTEM
        .replacen("definition=\"Small+Core?type=ProcessingUnitDefinition\"", "definition=\"g\"", 1)
        .replace("<featureCategories", "<definitions name='g' puType='GPU'/><featureCategories");
    refused(&[&gpu, SOFTWARE], "", &["GPU or an accelerator: `brake`", "--without gpu"]);
    assert_eq!(model(&[&gpu, SOFTWARE], "--drop-mapping").tasks.len(), 3);
}

#[test]
fn a_bounded_wait_suspends_or_spins() {
    let waits = "<items xsi:type='am:WaitEvent'/><items xsi:type='am:WaitEvent' waitingBehaviour='passive'/>\
                 <items xsi:type='am:WaitEvent' waitingBehaviour='active'/>";
    let model = model(&with_items(&(ticks(5) + waits), ""), "--longest-wait 1ms");
    let task = &model.tasks.raw[0];
    assert_eq!((task.suspends(), task.suspension().unwrap().count, task.wcet), (2 * MS, Some(2), MS + 5));
}

#[test]
fn a_semaphore_gives_the_longest_sections_of_all_branches() {
    let access = |kind| format!("<items xsi:type='am:SemaphoreAccess' semaphore='m' access='{kind}'/>");
    let section = |length| access("request") + &ticks(length) + &access("release");
    let (one, other) = (section(70), section(20) + &section(40));
    let items = format!(
        "{}<items xsi:type='am:ModeSwitch'><entries>{one}</entries><entries>{other}</entries></items>",
        ticks(100)
    );
    let model = model(&with_items(&items, ""), "");
    let lengths: Vec<_> = model.tasks.raw[0].accesses.iter().map(|access| access.length.unwrap()).collect();
    assert_eq!((model.tasks.raw[0].wcet, lengths), (170, vec![20, 70]));
}

#[test]
fn only_a_trigger_at_the_end_of_a_job_becomes_after() {
    let with = |items: String| model(&with_items(&items, &process("next", "go", &ticks(7))), "");
    assert_eq!(task(&with(ticks(5) + TRIGGER), "next").after(), [TaskId(0)]);
    let early = with(format!("{TRIGGER}{}", ticks(5)));
    let next = task(&early, "next");
    assert_eq!(
        (next.after().first(), next.period, next.jitter, next.deadline),
        (None, 10 * MS, 10 * MS, 20 * MS)
    );
    let twice = with(format!("{}{TRIGGER}{TRIGGER}", ticks(5)));
    assert_eq!((twice.tasks.len(), task(&twice, "next#2").after()), (4, &[TaskId(0)][..]));
    let sometimes =
        with(format!("<items xsi:type='am:ModeSwitch'><entries>{TRIGGER}</entries></items>{}", ticks(5)));
    assert_eq!(task(&sometimes, "next").arrival(), Arrival::Sporadic { max_gap: None });
    refused(
        &with_items(&ticks(1), &process("echo", "go", &(ticks(1) + TRIGGER))),
        "",
        &["cycle of triggers: `echo`"],
    );
}

#[test]
fn a_chain_back_to_an_earlier_runnable_takes_another_job() {
    let chain = |from: &str, to: &str| {
        let text = OLD.replace("entity=\"decide?", &format!("entity=\"{to}?"));
        let text = text.replace("entity=\"sense?", &format!("process='brake' entity=\"{from}?"));
        let text = text.replace("name=\"decided\"", "name=\"decided\" process='brake'");
        model(&[text], "").chains.raw[0].tasks.clone()
    };
    assert_eq!((chain("decide", "helper"), chain("helper", "decide")), (vec![TaskId(1)], vec![TaskId(1); 2]));
}

#[test]
fn a_label_that_is_read_before_it_is_written_takes_another_job() {
    let access = |kind| format!("<items xsi:type='am:LabelAccess' data='x' access='{kind}'/>");
    let event =
        |kind| format!("<events xsi:type='am:LabelEvent' name='{kind}' eventType='{kind}' entity='x'/>");
    let more = format!(
        "<eventModel>{}{}</eventModel><constraintsModel><eventChains name='c' stimulus='write' response='read'/>\
         <timingConstraints scope='c' type='Age'><maximum value='9' unit='ms'/></timingConstraints></constraintsModel></am:",
        event("write"),
        event("read")
    );
    for (order, passes) in [(["write", "read"], 1), (["read", "write"], 2)] {
        let [text] = with_items(&(ticks(1) + &order.map(access).concat()), "<labels name='x'/>");
        let chain = model(&[text.replace("</am:", &more)], "").chains.raw.remove(0);
        assert_eq!((chain.tasks, chain.deadline, chain.age), (vec![TaskId(0); passes], None, Some(9 * MS)));
    }
}

#[test]
fn a_semaphore_has_no_better_protocol_than_the_file_gives() {
    let with = |ceiling: bool, waiting: &str| {
        let access = |kind| {
            format!(
                "<items xsi:type='am:SemaphoreAccess' semaphore='m' access='{kind}' waitingBehaviour='{waiting}'/>"
            )
        };
        with_items(&(access("request") + &ticks(9) + &access("release")), "")
            .map(|text| text.replace("maxValue='1'", &format!("priorityCeilingProtocol='{ceiling}'")))
    };
    for (file, words, expected) in [
        (with(false, "passive"), "", &[Mechanism::Plain][..]),
        (with(true, "passive"), "", &[Mechanism::Mpcp]),
        (with(true, "active"), "", &[Mechanism::Msrp]),
        (with(false, "passive"), "--drop-mapping", &[Mechanism::Msrp, Mechanism::Mpcp]),
    ] {
        assert_eq!(model(&file, words).resources.raw[0].mechanisms, expected);
    }
    refused(&with(false, "active"), "", &["holder can be preempted", "--without locks"]);
}

#[test]
fn calls_that_unfold_past_a_limit_are_refused() {
    let call = |nth: usize| format!("<items xsi:type='am:RunnableCall' runnable='r{nth}'/>");
    let runnable = |nth: usize| {
        format!("<runnables name='r{nth}'><activityGraph>{}</activityGraph></runnables>", call(nth + 1))
    };
    refused(
        &with_items(&call(0), &(0..300).map(runnable).collect::<String>()),
        "",
        &["nest deeper than the limit"],
    );
    let often = "<items xsi:type='am:RunnableCall' runnable='r'><statistic><statistic xsi:type='am:SingleValueStatistic' value='1e15'/></statistic></items>";
    refused(&with_items(often, "<runnables name='r'/>"), "", &["more than the limit"]);
}

#[test]
fn an_exported_plan_imports_as_planned() {
    let without = |text: &str, part: &str| {
        let (start, end) = (text.find(&format!("<{part}>")).unwrap(), format!("</{part}>"));
        text[..start].to_owned() + text.split_once(&end).unwrap().1
    };
    let bare = without(&without(SYSTEM, "osModel"), "mappingModel");
    let (older, windows) = (bare.replace("3.0.0", "1.0.0"), OLD.replace('\n', "\r\n"));
    for files in [
        &[OLD][..],
        &[&windows],
        &[SYSTEM, SOFTWARE],
        &[&bare, SOFTWARE],
        &[&older, &SOFTWARE.replace("3.0.0", "1.0.0")],
    ] {
        let plan = model(files, "--drop-mapping");
        let mut choices = model(&[OLD], "").choices().unwrap();
        (choices.core, choices.priority) = ([1, 0, 1].map(CoreId).to_vec().into(), vec![7, 9, 4].into());
        let texts = exported(files, &plan, choices.clone()).unwrap();
        assert_eq!(model(&texts, "").choices().unwrap(), choices, "{}", texts.concat());
        assert_eq!(settings(&model(&texts, "--drop-mapping")), settings(&plan));
    }
    let other = Model::parse(
        "m",
        "format = 1\ncores = 1\ntask = { name = 'x', period = '1s', wcet = '1s', priority = 1 }",
    )
    .unwrap();
    says(exported(&[OLD], &other, other.choices().unwrap()).unwrap_err(), &["no task `x`"]);
}
