use super::*;
use crate::plan::plan;

/// A source, `width` functions of 1 ms side by side, and a sink, with `more` tasks.
fn fan(cores: usize, width: usize, period: &str, more: &str) -> Model {
    let mut functions =
        vec![r#"{ name = "source", task = "loop", wcet = "10us", writes = "in" }"#.to_owned()];
    let mut resources = vec![r#"{ name = "in", size = 8 }"#.to_owned()];
    for at in 0..width {
        functions.push(format!(
            r#"{{ name = "f{at}", task = "loop", wcet = "1ms", reads = "in", writes = "r{at}" }}"#
        ));
        resources.push(format!(r#"{{ name = "r{at}", size = 8 }}"#));
    }
    let all: Vec<_> = (0..width).map(|at| format!("r{at}")).collect();
    functions.push(format!(r#"{{ name = "sink", task = "loop", wcet = "10us", reads = {all:?} }}"#));
    let (functions, resources) = (functions.join(",\n"), resources.join(",\n"));
    let tasks = format!(r#"{{ name = "loop", period = "{period}", split = true }}, {more}"#);
    let text = format!(
        "format = 1\ncores = {cores}\ntask = [{tasks}]\nfunction = [{functions}]\nresource = [{resources}]"
    );
    Model::parse("fan", &text).unwrap()
}

/// The planned file, read again.
fn planned(model: &Model, options: &Options, earlier: Option<&Model>) -> Model {
    let (platform, control) = (&Platform::default(), &Control::unlimited());
    let split = &*settle(model, platform, options, earlier, control).unwrap();
    let plan = plan(split, platform, options, control).unwrap();
    let again =
        Model::parse("planned", std::str::from_utf8(&split.text_with(&plan.choices).unwrap()).unwrap())
            .unwrap();
    assert!(plan.bounds.schedulable);
    assert_eq!(crate::analyze(&again, platform).unwrap(), plan.bounds);
    again
}

fn cores(model: &Model) -> usize {
    model.parts_of(TaskId(0)).map(|part| model.tasks[part].cores[0]).collect::<BTreeSet<_>>().len()
}

#[test]
fn a_task_gets_no_more_cores_than_it_needs_and_few_parts() {
    for (period, needed) in [("13ms", 1), ("7ms", 2), ("5ms", 3), ("3.1ms", 4)] {
        let model = planned(&fan(6, 12, period, ""), &Options::default(), None);
        assert_eq!(
            (cores(&model), model.tasks.len()),
            (needed, if needed == 1 { 1 } else { needed + 2 }),
            "{period}"
        );
    }
}

#[test]
fn a_margin_or_the_aim_of_slack_splits_further() {
    let model = &fan(4, 12, "7ms", "");
    assert_eq!(cores(&planned(model, &Options { margin: 30, ..Options::default() }, None)), 3);
    assert_eq!(
        cores(&planned(model, &Options { objective: Objective::Slack, ..Options::default() }, None)),
        4
    );
}

#[test]
fn a_split_takes_what_other_tasks_leave() {
    // Even halves would overload the core that the other task gets.
    let other = r#"{ name = "other", period = "1ms", wcet = "600us" }"#;
    assert_eq!(cores(&planned(&fan(2, 12, "10ms", other), &Options::default(), None)), 2);
    // It fits on no core by itself, though it is shorter than its period.
    let others = [0, 1]
        .map(|core| format!(r#"{{ name = "o{core}", period = "1ms", wcet = "400us", core = {core} }}"#));
    assert_eq!(cores(&planned(&fan(2, 12, "13ms", &others.join(", ")), &Options::default(), None)), 2);
}

#[test]
fn given_cores_and_an_earlier_split_are_kept() {
    let text = fan(4, 6, "4ms", "").source.text.replace(r#""f2","#, r#""f2", core = 3,"#);
    let first = planned(&Model::parse("pinned", &text).unwrap(), &Options::default(), None);
    let places =
        |model: &Model| Vec::from_iter(model.bodies[0].functions.iter().map(|one| (one.core, one.phase)));
    assert_eq!((places(&first)[3].0, cores(&first)), (Some(CoreId(3)), 2));
    assert_eq!(places(&planned(&fan(4, 6, "9ms", ""), &Options::default(), Some(&first))), places(&first));
}

#[test]
fn the_limit_names_the_critical_path_and_the_best_signal_to_delay() {
    let text = |flow: &str, read: &str| {
        format!(
            r#"format = 1
            cores = 2
            task = [{{ name = "loop", period = "6ms", split = true }}]
            function = [
                {{ name = "a", task = "loop", wcet = "1ms", writes = "x" }},
                {{ name = "b", task = "loop", wcet = "4ms", reads = "x", writes = "y" }},
                {{ name = "aside", task = "loop", wcet = "100us" }},
                {{ name = "c", task = "loop", wcet = "3ms", reads = [{read}], writes = "z" }},
                {{ name = "d", task = "loop", wcet = "1ms", reads = "z" }},
            ]
            resource = [{{ name = "x", size = 8 }}, {{ name = "y", size = 8{flow} }}, {{ name = "z", size = 8 }}]"#
        )
    };
    let model = &Model::parse("line", &text("", r#""y""#)).unwrap();
    let Limit { path, length, delay } = limit(model, &model.bodies[0]);
    assert_eq!((path, length, delay), (vec![0, 1, 3, 4], 9_000_000, Some((1.into(), 5_000_000))));
    // The advice works.
    let model = &Model::parse("delayed", &text(", flow = true", r#"{ resource = "y", delay = 1 }"#)).unwrap();
    assert_eq!(limit(model, &model.bodies[0]).length, 5_000_000);
    assert_eq!(cores(&planned(model, &Options::default(), None)), 2);
}
