//! Imports with functions, and a split plan on its way back.

use super::testing::{exported, import, model, refused, says};
use crate::model::Model;
use crate::plan::{self, Control, Options};
use crate::platform::Platform;

/// Each function's name and wcet, and those that it follows.
fn functions(model: &Model) -> Vec<(&str, u64, Vec<usize>)> {
    model.bodies[0].functions.iter().map(|one| (one.name.as_str(), one.wcet, one.after.clone())).collect()
}

/// Four runnables of 3 ms in a task of 10 ms, on two cores. `c` reads what `a` writes, and `d` must follow `b`.
fn amalthea() -> [String; 1] {
    let runnable = |(name, access): (&str, &str)| {
        let label = format!("<items xsi:type='am:LabelAccess' data='x?type=Label' access='{access}'/>");
        format!(
            "<runnables name='{name}'><activityGraph>{}<items xsi:type='am:Ticks'>\
             <default xsi:type='am:DiscreteValueConstant' value='3000000'/></items></activityGraph></runnables>",
            if access.is_empty() { "" } else { &label }
        )
    };
    let runnables = [("a", "write"), ("b", ""), ("c", "read"), ("d", "")].map(runnable).concat();
    let calls = ["a", "b", "c", "d"]
        .map(|name| format!("<items xsi:type='am:RunnableCall' runnable='{name}?type=Runnable'/>"));
    let cores = ["c0", "c1"]
        .map(|name| format!("<modules xsi:type='am:ProcessingUnit' name='{name}' frequencyDomain='f'/>"));
    [format!(
        "<am:Amalthea xmlns:am='http://app4mc.eclipse.org/amalthea/1.0.0' xmlns:xsi='xsi'><swModel>\
         <tasks name='loop' stimuli='s'><activityGraph><items xsi:type='am:Group'>{}</items></activityGraph></tasks>\
         {runnables}<labels name='x'><size value='16' unit='B'/></labels></swModel>\
         <hwModel>{}<domains xsi:type='am:FrequencyDomain' name='f'><defaultValue value='1' unit='GHz'/></domains></hwModel>\
         <stimuliModel><stimuli xsi:type='am:PeriodicStimulus' name='s'><recurrence value='10' unit='ms'/></stimuli></stimuliModel>\
         <constraintsModel><runnableSequencingConstraints name='b-d' orderType='successor'>\
         <runnableGroups runnables='b?type=Runnable'/><runnableGroups runnables='d?type=Runnable'/>\
         </runnableSequencingConstraints></constraintsModel></am:Amalthea>",
        calls.concat(),
        cores.concat()
    )]
}

#[test]
fn runnables_keep_their_labels_and_their_sequencing_constraints() {
    let split = model(&amalthea(), "--split loop");
    let time = 3_000_000;
    assert_eq!(
        functions(&split),
        [("a", time, vec![]), ("b", time, vec![]), ("c", time, vec![0]), ("d", time, vec![1])]
    );
    assert!(split.bodies[0].may_split && split.resources.raw[0].private && split.resources.raw[0].size == 16);
    assert!(model(&amalthea(), "").bodies.is_empty());
    refused(&amalthea(), "--split lop", &["no task `lop`", "did you mean `loop`"]);
    refused(&amalthea(), "--split loop --communication let", &["cannot be split", "not direct"]);
}

#[test]
fn a_split_plan_goes_back_as_tasks_and_events_with_the_same_bound() {
    let (whole, platform, control) =
        (model(&amalthea(), "--split loop"), &Platform::default(), &Control::unlimited());
    let split = &*plan::split::settle(&whole, platform, &Options::default(), None, control).unwrap();
    let plan = plan::plan(split, platform, &Options::default(), control).unwrap();
    let again = model(&exported(&amalthea(), split, plan.choices).unwrap(), "");
    let names: Vec<_> = again.tasks.iter().map(|task| task.name.as_str()).collect();
    assert_eq!(names, ["loop_part1", "loop_part2", "loop_part3", "loop"]);
    assert_eq!(plan.bounds.responses_ns()[0], Some(6_000_002));
    assert_eq!(crate::analyze(&again, platform).unwrap().responses_ns()[3], Some(6_000_002));
}

#[test]
fn a_table_may_have_a_row_for_each_function() {
    let table = |period: &str| {
        [format!(
            "Runnable,Task,Period (ms),WCET (us),Reads,Writes,After\n\
             sample,control,10,100,,raw,\nlog,slow,100,500,raw,,\nleft,control,{period},4000,raw,l,\n\
             right,,,4000,raw,r,\nact,control,10,200,l,,right\n"
        )]
    };
    let expected = [
        ("sample", 100_000, vec![]),
        ("left", 4_000_000, vec![0]),
        ("right", 4_000_000, vec![0]),
        ("act", 200_000, vec![1, 2]),
    ];
    for (words, may_split) in [("--cores 2", false), ("--cores 2 --split control", true)] {
        let imported = import(&table("10"), words).unwrap();
        assert_eq!(
            (functions(&imported.model), imported.model.bodies[0].may_split),
            (expected.to_vec(), may_split)
        );
        assert_eq!((imported.model.tasks.len(), imported.model.tasks.raw[0].wcet), (2, 8_300_000));
        says(imported.account.text(), &["functions from `Runnable`"]);
    }
    refused(&table("20"), "--split control", &[":4:", "is not what the first row of this task has"]);
    refused(&["name,period_ms,wcet_ms\na,10,1\n"], "--split a", &["does not give its functions"]);
}
