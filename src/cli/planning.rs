//! Running a search with a progress line that Ctrl-C can end.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

pub use crate::commands::planning::interrupted;
use crate::plan::{Control, Progress, WHOLE_SLACK};

/// Runs `search` for at most `limit`, and shows on a terminal how it is doing.
pub fn with_progress<T>(what: &str, limit: Duration, search: impl FnOnce(&Control<'_>) -> T) -> T {
    let line = spinner(what);
    let show = |Progress { best, lower_bound }| {
        let found = best.map_or("no plan yet".into(), |best| {
            format!("{} bytes with {} slack", best.memory, percent(best.slack))
        });
        line.set_message(format!("{found}, at least {lower_bound} bytes. Ctrl-C takes the best so far"));
    };
    let result = search(&Control::new(limit, interrupted(), &show));
    line.finish_and_clear();
    result
}

/// The same for a search that asks whether to stop, and gives its own words.
pub fn with_line<T>(
    what: &str,
    limit: Duration,
    search: impl FnOnce(&(dyn Fn() -> bool + Sync), &dyn Fn(String)) -> T,
) -> T {
    let (line, control) = (spinner(what), Control::new(limit, interrupted(), &|_| ()));
    let show = |words| line.set_message(format!("{words}. Ctrl-C takes the best so far"));
    let result = search(&|| control.must_stop(), &show);
    line.finish_and_clear();
    result
}

fn spinner(what: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
    let line = ProgressBar::new_spinner().with_prefix(what.to_owned());
    line.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
    if !line.is_hidden() {
        line.enable_steady_tick(Duration::from_millis(100));
    }
    line
}

/// A plan's slack, rounded down.
pub fn percent(slack: u64) -> String {
    let tenths = slack * 1000 / WHOLE_SLACK;
    format!("{}.{}%", tenths / 10, tenths % 10)
}
