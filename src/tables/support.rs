//! What a platform cannot run as the model says.

use crate::error::Result;
use crate::input::{Problems, quoted};
use crate::model::{Model, Release};
use crate::platform::Platform;
use crate::time::exact;

/// A period of this many ticks need not be whole ticks. The bounds count its wait for one.
const FEWEST_TICKS: u64 = 100;

/// A synthetic job keeps a frame on its stack for each open section.
const DEEPEST_NEST: usize = 8;

/// Refuses a period that the platform's tick cannot give, and sections that nest too deeply.
pub fn admit(model: &Model, platform: &Platform) -> Result<()> {
    let (mut problems, tick) = (Problems::default(), platform.tick);
    for task in
        model.tasks.iter().filter(|task| !task.is_handler() && matches!(task.release, Release::Clock(_)))
    {
        let modes = task.pattern.modes().iter().map(|mode| (mode.period, "in its `modes` a"));
        let mut periods = modes.chain([(task.period, "its")]);
        if let Some((period, whose)) =
            periods.find(|(period, _)| !period.is_multiple_of(tick) && period / FEWEST_TICKS < tick)
        {
            let (name, period, tick) = (quoted(&task.name), exact(period), exact(tick));
            problems
                .add(&task.span, format_args!("a tick of {tick} cannot give {name} {whose} period of {period}"))
                .note("a hardware timer releases a task that has `interrupt = true`, and with it those that come `after` that")
                .help("make it one of those, or make the period whole ticks");
        }
    }
    for task in &model.tasks {
        let depth = |at| std::iter::successors(Some(at), |&at: &usize| task.accesses[at].within).count();
        if let Some(at) = (0..task.accesses.len()).find(|&at| depth(at) > DEEPEST_NEST) {
            problems
                .add(
                    &task.accesses[at].span,
                    format_args!("`reads` and `writes` can nest {DEEPEST_NEST} deep in a run"),
                )
                .help("protect some of this data with one lock, or use `hemiola analyze`");
        }
    }
    problems.finish(&model.source)
}
