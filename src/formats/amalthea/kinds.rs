//! Tests of each part of a model that could be passed over without a word.

use super::tests::{EVERY_10MS, TRIGGER, file, process, ticks, with_items};
use crate::formats::testing::{model, refused, says, settings, task};
use crate::model::{Communication, Pattern, Preemption, TaskId};

const MS: u64 = 1_000_000;
const LABEL: &str = "<labels name='x'><size value='200' unit='B'/></labels>";

fn access(attributes: &str, inner: &str) -> String {
    format!("<items xsi:type='am:LabelAccess' data='x' {attributes}>{inner}</items>")
}

fn section(lock: &str, inner: &str) -> String {
    let access = |kind| format!("<items xsi:type='am:SemaphoreAccess' semaphore='{lock}' access='{kind}'/>");
    access("request") + inner + &access("release")
}

#[test]
fn a_memory_access_takes_each_latency_on_its_way_for_each_transfer() {
    let latency = |tag, cycles| format!("<{tag} xsi:type='am:DiscreteValueConstant' value='{cycles}'/>");
    let chunks = "<transmissionPolicy chunkProcessingTicks='7' transmitRatio='0.5'><chunkSize value='10' unit='B'/></transmissionPolicy>";
    let path = "<accessPath pathElements='board/wire?type=HwConnection'/>";
    for (port, way, policy, words, wcet) in [
        ("", latency("readLatency", 30), "", "", 30 + 20),
        ("<ports bitWidth='512'/>", latency("readLatency", 30), "", "", 4 * (30 + 20)),
        ("", path.into(), "", "", 4 + 20),
        ("", "<dataRate value='2' unit='GBPerSecond'/>".into(), "", "", 100 + 20),
        ("", latency("readLatency", 30), chunks, "", 10 * (30 + 20 + 7)),
        ("", latency("readLatency", 30), chunks, "--without memory", 10 * 7),
    ] {
        // The memory's 10 cycles are of a clock that is half as fast as the core's.
        let hardware = format!(
            "frequencyDomain='f'>{port}<accessElements destination='ram'>{way}</accessElements></modules>\
             <definitions xsi:type='am:MemoryDefinition' name='d'>{}</definitions><structures name='board'>\
             <modules xsi:type='am:Memory' name='ram' definition='d' frequencyDomain='g'/><connections name='wire'>{}</connections></structures>\
             <domains xsi:type='am:FrequencyDomain' name='g'><defaultValue value='500' unit='MHz'/></domains>",
            latency("accessLatency", 10),
            latency("readLatency", 4)
        );
        let [text] = with_items(&(ticks(1000) + &access("access='read'", policy)), LABEL);
        assert_eq!(
            model(&[text.replace("frequencyDomain='f'/>", &hardware)], words).tasks.raw[0].wcet,
            1000 + wcet,
            "{way}"
        );
    }
}

#[test]
fn accesses_give_the_communication_and_data_types_the_size() {
    let label = "<labels name='x'><dataType xsi:type='am:Struct'><entries><dataType xsi:type='am:Pointer'/></entries>\
                 <entries><dataType xsi:type='am:Array' numberElements='10'><dataType typeDef='b'/></dataType></entries></dataType></labels>\
                 <typeDefinitions name='b'><size value='16' unit='bit'/></typeDefinitions>";
    for (kinds, expected) in [
        (["timed", "timed"], Communication::Let),
        (["implicit", "implicit"], Communication::Implicit),
        (["implicit", "explicit"], Communication::Direct),
    ] {
        let writes =
            kinds.map(|kind| access(&format!("access='write' implementation='{kind}'"), "")).concat();
        let reader = process("r", "s", &(ticks(1) + &access("access='read'", "")));
        let model = model(&with_items(&(ticks(100) + &writes), &(reader + label)), "");
        assert_eq!((model.tasks.raw[0].communication, model.resources.raw[0].size), (expected, 28));
    }
}

#[test]
fn sections_nest_unless_they_can_deadlock() {
    let nested = |outer, inner| section(outer, &(ticks(70) + &section(inner, &ticks(30))));
    says(
        settings(&model(&with_items(&nested("m", "n"), ""), "")),
        &[r#"{ resource = "m", length = "100ns", writes = [{ resource = "n", length = "30ns" }] }"#],
    );
    refused(
        &with_items(&nested("m", "n"), &process("u", "s", &nested("n", "m"))),
        "",
        &["`n` within `m`", "deadlock"],
    );
    let group = format!("{}<items xsi:type='am:Group' interruptible='false'>{}</items>", ticks(5), ticks(40));
    let model = model(&with_items(&group, ""), "");
    assert!(model.tasks.iter().map(|task| task.accesses[0].length).eq([Some(40), Some(0)]));
}

#[test]
fn a_task_group_is_cooperative_where_a_core_has_one() {
    let with = |groups: &[u32]| {
        let task = |(nth, group)| {
            process(&format!("t{nth}"), "s", &ticks(9))
                .replace("<tasks", &format!("<tasks osekTaskGroup='{group}'"))
        };
        file(&groups.iter().enumerate().map(task).collect::<String>(), EVERY_10MS)
    };
    let grouped = Preemption::Cooperative { stretch: 9 };
    assert!(model(&with(&[1, 2, 1]), "").tasks.iter().map(|task| task.preemption()).eq([
        grouped,
        Preemption::Always,
        grouped
    ]));
    refused(&with(&[1, 2, 1, 2]), "", &["task group", "--without schedulers"]);
}

#[test]
fn a_first_wait_for_the_ends_of_others_is_a_join() {
    let event = |class, events| {
        format!("<items xsi:type='am:{class}' maskType='AND'><eventMask events='{events}'/></items>")
    };
    let with = |after_setting: &str| {
        let setter = |name| process(name, "go", &(ticks(1) + &event("SetEvent", name) + after_setting));
        let join = process("j", "s", &(event("WaitEvent", "l r") + &event("ClearEvent", "l r") + &ticks(1)));
        with_items(
            &(ticks(1) + TRIGGER),
            &(setter("l") + &setter("r") + &join + "<events name='l'/><events name='r'/>"),
        )
    };
    assert_eq!(task(&model(&with(""), ""), "j").after(), [TaskId(2), TaskId(3)]);
    refused(&with(&ticks(1)), "", &["waits for an event"]);
}

#[test]
fn each_stimulus_is_one_task_whose_arrivals_are_at_least_as_dense() {
    let ms = |tag: &str, value: i32| format!("<{tag} value='{value}' unit='ms'/>");
    let (every, burst) = (ms("recurrence", 10), |count, gap| Pattern::Burst { count, gap: gap * MS });
    let jitter =
        format!("{every}{}<jitter>{}{}</jitter>", ms("offset", 3), ms("lowerBound", -1), ms("upperBound", 2));
    let entry = |count, span| {
        format!("<entries numberOfOccurrences='{count}'>{}</entries>", ms("lowerTimeBorder", span))
    };
    let times = |times: [i32; 2]| every.clone() + &times.map(|time| ms("occurrenceTimes", time)).concat();
    let clock = "<clocks xsi:type='am:ClockSinusFunction' name='k' yOffset='1.5' amplitude='0.5'/>";
    // The period, the offset and the jitter.
    for (start, inner, expected, pattern) in [
        ("PeriodicStimulus'", jitter, [10, 2, 3], Pattern::Even),
        ("Periodic' clock='k'", every.clone(), [5, 0, 0], Pattern::Even),
        (
            "PeriodicBurstStimulus' occurrenceCount='3'",
            every.clone() + &ms("burstLength", 5) + &ms("occurrenceMinDistance", 1),
            [10, 0, 2],
            burst(3, 1),
        ),
        ("PeriodicSyntheticStimulus'", times([1, 4]), [10, 1, 0], burst(2, 3)),
        ("PeriodicSyntheticStimulus'", times([1, 6]), [5, 1, 0], Pattern::Even),
        ("ArrivalCurveStimulus'", entry(2, 1) + &entry(4, 9), [9, 0, 0], burst(3, 1)),
        (
            "VariableRateStimulus'",
            ms("step", 10) + "<occurrencesPerStep upperBound='2.5'/>",
            [4, 0, 0],
            Pattern::Even,
        ),
    ] {
        let stimulus = format!("<stimuli name='s' xsi:type='am:{start}>{inner}</stimuli>{clock}");
        let [task] = &model(&file(&process("t", "s", &ticks(1)), &stimulus), "").tasks.raw[..] else {
            panic!("{start}")
        };
        assert_eq!(
            ([task.period, task.offset, task.jitter].map(|time| time / MS), &task.pattern),
            (expected, &pattern),
            "{start}"
        );
    }
    let custom = file(&process("t", "s", &ticks(1)), "<stimuli xsi:type='am:CustomStimulus' name='s'/>");
    refused(&custom, "--without all", &["`s` has no least gap", "no task would be left"]);
}

#[test]
fn what_is_neither_read_nor_harmless_stops_the_import() {
    let property =
        |key| format!("<customProperties key='{key}'><value value='5'/></customProperties><activityGraph>");
    let mapping = |inner| {
        format!("<mappingModel><taskAllocation task='t'>{inner}</taskAllocation></mappingModel></am:")
    };
    let costs = "<osModel><operatingSystems overhead='o'/><osOverheads name='o'><apiOverhead value='9'/></osOverheads>";
    let [text] = with_items(&ticks(1), "");
    for (old, new, cause, kind) in [
        (
            "<tasks",
            "<tasks warmUp='5'".into(),
            "attribute `warmUp`, whose effect is not known (f:1): `t`",
            "unknown",
        ),
        ("<recurrence", "<burstLength/><recurrence".into(), "element `burstLength`", "unknown"),
        ("<activityGraph>", property("releaseJitter"), "custom property `releaseJitter`", "unknown"),
        (
            "</am:",
            mapping("<parameterExtensions key='threshold' value='4'/>"),
            "parameter `threshold`",
            "unknown",
        ),
        (
            "</am:",
            mapping("<schedulingParameters><maxBudget value='4' unit='ms'/></schedulingParameters>"),
            "budget",
            "schedulers",
        ),
        ("<osModel>", costs.into(), "costs of the operating system", "overheads"),
    ] {
        let (file, option) = ([text.replacen(old, &new, 1)], format!("--without {kind}"));
        refused(&file, "", &[cause, &option]);
        assert_eq!(model(&file, &option).tasks.len(), 2);
    }
    assert_eq!(model(&[text.replace("<activityGraph>", &property("stackSize"))], "").tasks.len(), 2);
}
