//! What a platform cannot run as the model says.

use crate::error::Result;
use crate::input::{Problems, quoted};
use crate::model::{Model, Release};
use crate::platform::Platform;
use crate::time::exact;

/// A period of this many ticks need not be whole ticks. The bounds count its wait for one.
const FEWEST_TICKS: u64 = 100;

/// Refuses a period that the platform's tick cannot give.
pub fn admit(model: &Model, platform: &Platform) -> Result<()> {
    let (mut problems, tick) = (Problems::default(), platform.tick);
    for task in
        model.tasks.iter().filter(|task| !task.is_handler() && matches!(task.release, Release::Clock(_)))
    {
        if !task.period.is_multiple_of(tick) && task.period / FEWEST_TICKS < tick {
            let (name, period, tick) = (quoted(&task.name), exact(task.period), exact(tick));
            problems
                .add(&task.span, format_args!("a tick of {tick} cannot give {name} its period of {period}"))
                .note("a hardware timer releases a task that has `interrupt = true`, and with it those that come `after` that")
                .help("make it one of those, or make the period whole ticks");
        }
    }
    problems.finish(&model.source)
}
