//! `hemiola profile`.

#[cfg(target_os = "linux")]
mod here;

use std::path::PathBuf;

use serde::Serialize;

use super::page::Content;
use super::{Listener, Outcome};
use crate::cli::profile::Arguments;
use crate::error::Result;
use crate::output;
use crate::platform::{Log, Platform, Profile, Recipe, Stalls, Statistic};
use crate::time::Ns;
#[cfg(target_os = "linux")]
pub use here::{for_program, quick};

#[derive(Serialize)]
#[serde(untagged)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub enum Profiled {
    Procedures(Vec<&'static str>),
    Advice { settings: Vec<Setting> },
    Measured(Box<Measured>),
}

#[derive(Serialize)]
pub struct Setting {
    pub name: &'static str,
    pub state: &'static str,
    pub found: String,
    pub advice: Option<String>,
}

#[derive(Serialize)]
pub struct Measured {
    pub description: String,
    pub realtime: bool,
    pub emulated: bool,
    pub injected_ns: Ns,
    /// Those seen while the costs were measured.
    pub stalls: Option<Stalls>,
    pub results: Vec<Case>,
    /// The platform file that was written, and what became each of its costs.
    #[serde(skip)]
    pub written: Option<(PathBuf, Statistic)>,
    #[serde(skip)]
    pub page: Option<Content>,
}

#[derive(Serialize)]
pub struct Case {
    pub name: String,
    pub case: String,
    pub placement: &'static str,
    pub cache: &'static str,
    #[serde(flatten)]
    pub figures: Figures,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_misses: Option<f64>,
    #[serde(skip)]
    pub title: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Figures {
    Taken {
        samples: usize,
        min_ns: Ns,
        median_ns: Ns,
        p99_ns: Ns,
        max_ns: Ns,
        mean_ns: Ns,
        stddev_ns: Ns,
        disturbed: usize,
        undisturbed_ns: Ns,
    },
    Skipped {
        skipped: String,
    },
}

impl Outcome for Profiled {}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Profiled> {
    if let Some(path) = &arguments.from {
        let log = Log::read(path)?;
        log.warnings.iter().take(20).for_each(|warning| listener.warn(warning));
        return finish(arguments, &log.profile);
    }
    #[cfg(target_os = "linux")]
    return here::run(arguments, listener);
    #[cfg(not(target_os = "linux"))]
    Err(crate::Error::new("only Linux can be measured from here")
        .help("give a target's output with --from LOG"))
}

/// Nothing can be measured from here.
#[cfg(not(target_os = "linux"))]
pub fn for_program(_: usize, _: &dyn Listener) -> Result<Option<Platform>> {
    Ok(None)
}

/// Writes the files.
fn finish(arguments: &Arguments, profile: &Profile) -> Result<Profiled> {
    let recipe = Recipe { statistic: arguments.statistic, working_set_kib: arguments.working_set };
    if let Some(path) = &arguments.csv {
        output::write_with(path, output::Kind::Samples, |file| profile.write_csv(file))?;
    }
    if let Some(path) = &arguments.mat {
        output::write_with(path, output::Kind::Samples, |file| profile.write_mat(file))?;
    }
    if let Some(path) = &arguments.output {
        let advice = "without -o, the table shows what was measured and why the rest was skipped";
        output::write(
            path,
            output::Kind::Platform,
            profile.platform_file(recipe).map_err(|error| error.help(advice))?,
        )?;
    }
    let results = profile.measurements().into_iter().zip(&profile.cases).map(|(one, samples)| Case {
        title: one.title(),
        placement: one.placement(),
        cache: one.cache(),
        name: one.name,
        case: one.case,
        figures: match one.figures {
            Ok(all) => {
                let [min_ns, median_ns, p99_ns, max_ns] = [all.min(), all.median(), all.p99(), all.max()];
                let (mean_ns, stddev_ns) = all.moments.unwrap_or_default();
                let (samples, disturbed, undisturbed_ns) = (all.samples, all.disturbed, all.undisturbed);
                Figures::Taken {
                    samples,
                    min_ns,
                    median_ns,
                    p99_ns,
                    max_ns,
                    mean_ns,
                    stddev_ns,
                    disturbed,
                    undisturbed_ns,
                }
            }
            Err(skipped) => Figures::Skipped { skipped },
        },
        cache_misses: samples.cache_misses_each(),
    });
    // A profile of only some procedures has no costs.
    let bare = |_| Platform {
        measured: profile.measurements(),
        costs: Default::default(),
        ..profile.limits.clone()
    };
    let page = |path| Content::of_platform(path, &profile.platform(recipe).unwrap_or_else(bare));
    Ok(Profiled::Measured(Box::new(Measured {
        description: profile.limits.description.clone(),
        realtime: profile.realtime,
        emulated: profile.emulated,
        injected_ns: profile.inject,
        stalls: profile.limits.stalls,
        results: results.collect(),
        written: arguments.output.clone().map(|path| (path, recipe.statistic)),
        page: arguments.report.path().map(page),
    })))
}
