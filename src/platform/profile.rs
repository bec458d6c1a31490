//! The profiler's samples, from this machine or from a target's log, and the platform that they make.

use super::{Costs, Distribution, Measurement, Platform};
use crate::error::{Error, Result};
use crate::time::Ns;

/// The procedure whose least sample is taken off the others.
const TIMER: &str = "timer";
const CLOCK_OFFSET: &str = "clock_offset";
const CACHE_REFILL: &str = "cache_refill";
const MATRIX_PRODUCT: &str = "matrix_product";
const MATRIX_SLOWDOWN: &str = "matrix_slowdown";
/// The procedures that a platform's cache costs come from.
pub const CACHE_PROCEDURES: [&str; 3] = [CACHE_REFILL, MATRIX_PRODUCT, MATRIX_SLOWDOWN];

/// One case of one procedure, as the profiler gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Samples {
    pub name: String,
    pub case: String,
    pub cross: bool,
    pub cold: bool,
    /// A sample covers this many of the named operation, and one reading of the clock.
    pub operations: u64,
    /// Of all the samples together.
    pub cache_misses: Option<u64>,
    /// In the order taken, or why there are none.
    pub raw: std::result::Result<Vec<Ns>, String>,
    /// The places of those that a measured stall disturbed, ascending.
    pub disturbed: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// The machine's description and limits.
    pub limits: Platform,
    pub realtime: bool,
    pub emulated: bool,
    /// The delay that was added to the classic procedures.
    pub inject: Ns,
    pub cases: Vec<Samples>,
}

/// How samples become costs.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub statistic: Statistic,
    /// The data that a job uses. It chooses the cases that the cache costs come from.
    pub working_set_kib: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Statistic {
    Min,
    Median,
    P90,
    P99,
    #[value(name = "p99.9")]
    P999,
    /// The longest sample that no measured stall disturbed
    Undisturbed,
    Max,
}

impl Statistic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Min => "min",
            Self::Median => "median",
            Self::P90 => "p90",
            Self::P99 => "p99",
            Self::P999 => "p99.9",
            Self::Undisturbed => "undisturbed",
            Self::Max => "max",
        }
    }

    pub fn of(self, figures: &Distribution) -> Ns {
        match self {
            Self::Min => figures.min(),
            Self::Median => figures.median(),
            Self::P90 => figures.at(900),
            Self::P99 => figures.p99(),
            Self::P999 => figures.at(999),
            Self::Undisturbed => figures.undisturbed,
            Self::Max => figures.max(),
        }
    }

    /// As it reads after "the".
    pub fn in_words(self) -> &'static str {
        if self == Self::Undisturbed { "longest undisturbed sample" } else { self.name() }
    }
}

impl Recipe {
    pub const USUAL: Self = Self { statistic: Statistic::Undisturbed, working_set_kib: 16 };

    fn figures<'a>(self, measured: &'a [Measurement], name: &str) -> Option<&'a Distribution> {
        let case = format!("{} KiB", self.working_set_kib);
        measured.iter().find(|found| found.name == name && found.case == case)?.figures.as_ref().ok()
    }

    fn refill(self, measured: &[Measurement]) -> Option<Ns> {
        self.figures(measured, CACHE_REFILL).map(|figures| self.statistic.of(figures))
    }

    /// From the medians, since a ratio of two tails says more of chance than of the caches.
    pub fn interference_percent(self, measured: &[Measurement]) -> Option<u64> {
        let median = |name| self.figures(measured, name).map(Distribution::median);
        let (alone, added) = (median(MATRIX_PRODUCT).filter(|&time| time > 0)?, median(MATRIX_SLOWDOWN)?);
        Some(
            (added.saturating_mul(100).saturating_add(alone / 2) / alone)
                .min(super::file::MOST_INTERFERENCE as u64),
        )
    }

    /// Comments for a platform file.
    fn origins(self, measured: &[Measurement]) -> String {
        let origin = |cost: &str, found: Option<u64>, statistic: Statistic| {
            let how = found.map_or("was not measured".into(), |_| format!("is the {}", statistic.in_words()));
            format!("# {cost} {how} for a working set of {} KiB\n", self.working_set_kib)
        };
        origin(CACHE_REFILL, self.refill(measured), self.statistic)
            + &origin("interference_percent", self.interference_percent(measured), Statistic::Median)
    }
}

impl Samples {
    /// The mean for one operation.
    pub fn cache_misses_each(&self) -> Option<f64> {
        let operations = self.raw.as_ref().ok()?.len() as f64 * self.operations as f64;
        Some(self.cache_misses? as f64 / operations)
    }
}

/// The procedure that measures a cost. The classic `context_switch` is a yield, which is cheaper.
pub fn procedure_of(cost: &str) -> &str {
    if cost == "context_switch" { "wake_switch" } else { cost }
}

impl Profile {
    /// The time of one operation in each sample, without the timer's least time.
    pub fn net(&self, case: &Samples) -> Vec<Ns> {
        let timer = self.cases.iter().find(|timer| timer.name == TIMER);
        let timer = timer.filter(|_| ![TIMER, CLOCK_OFFSET].contains(&case.name.as_str()));
        let least = timer.and_then(|timer| timer.raw.iter().flatten().min()).copied().unwrap_or(0);
        case.raw.iter().flatten().map(|raw| raw.saturating_sub(least).div_ceil(case.operations)).collect()
    }

    pub fn measurements(&self) -> Vec<Measurement> {
        let measurement = |case: &Samples| Measurement {
            name: case.name.clone(),
            case: case.case.clone(),
            cross: case.cross,
            cold: case.cold,
            figures: Distribution::without(&self.net(case), &case.disturbed)
                .ok_or_else(|| case.raw.clone().err().unwrap_or("it took no sample".into())),
        };
        self.cases.iter().map(measurement).collect()
    }

    /// The limits, the distributions and the costs. A cost that a model could be charged is never
    /// left at zero for want of a measurement.
    pub fn platform(&self, recipe: Recipe) -> Result<Platform> {
        let mut platform = Platform {
            statistic: recipe.statistic.name().into(),
            measured: self.measurements(),
            ..self.limits.clone()
        };
        for (&name, cost) in Costs::NAMES.iter().zip(platform.costs.values_mut()) {
            match figures_of(&platform.measured, name) {
                Ok(figures) => *cost = recipe.statistic.of(figures),
                Err(_) if platform.cpus == Some(1) && is_between_cores(name) => {}
                Err(reason) => return Err(Error::new(format!("cannot measure `{name}`: {reason}"))),
            }
        }
        platform.costs.cache_refill = recipe.refill(&platform.measured).unwrap_or(0);
        platform.costs.interference_percent = recipe.interference_percent(&platform.measured).unwrap_or(0);
        Ok(platform)
    }

    /// The platform as a file, in which a cost that was not measured has no figure.
    pub fn platform_file(&self, recipe: Recipe) -> Result<String> {
        let platform = self.platform(recipe)?;
        let mut file = String::new();
        for line in platform.to_toml().lines() {
            let key = line.split(' ').next().unwrap_or("");
            file += &match figures_of(&platform.measured, key) {
                Err(reason) if Costs::NAMES.contains(&key) => format!("# {key} was not measured: {reason}\n"),
                _ if key == "[costs]" => format!("{line}\n{}", recipe.origins(&platform.measured)),
                _ => format!("{line}\n"),
            };
        }
        Ok(file)
    }
}

fn figures_of<'a>(measured: &'a [Measurement], cost: &str) -> std::result::Result<&'a Distribution, &'a str> {
    let found = measured.iter().find(|measurement| measurement.name == procedure_of(cost));
    found.ok_or("its procedure was not run")?.figures.as_ref().map_err(String::as_str)
}

fn is_between_cores(cost: &str) -> bool {
    cost == "wake_latency" || ["msrp_", "mpcp_", "pool_"].iter().any(|kind| cost.starts_with(kind))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(name: &str, case: &str, cross: bool, raw: &[Ns]) -> Samples {
        let (name, case) = (name.into(), case.into());
        Samples {
            name,
            case,
            cross,
            cold: false,
            operations: 1,
            cache_misses: None,
            raw: Ok(raw.to_vec()),
            disturbed: Vec::new(),
        }
    }

    fn with_all_costs() -> Profile {
        let raw: Vec<Ns> = (121..=220).collect();
        let costs = Costs::NAMES.iter().map(|name| samples(procedure_of(name), "", false, &raw));
        let cases = [samples(TIMER, "", false, &[25, 20, 900])].into_iter().chain(costs).collect();
        Profile { cases, ..Profile::default() }
    }

    #[test]
    fn the_least_time_of_the_timer_comes_off_each_sample_before_it_is_divided() {
        let profile = with_all_costs();
        let batch = Samples { operations: 16, ..samples("counter", "", false, &[181, 180, 7]) };
        assert_eq!(profile.net(&batch), [11, 10, 0]);
        assert_eq!(profile.net(&profile.cases[0]), [25, 20, 900]);
    }

    #[test]
    fn costs_are_the_chosen_statistic_and_cache_costs_follow_the_working_set() {
        let mut profile = with_all_costs();
        profile.cases.extend([
            samples("context_switch", "", false, &[30]),
            samples(CACHE_REFILL, "4 KiB", false, &[1020, 1010]),
            Samples {
                disturbed: vec![1],
                ..samples(CACHE_REFILL, "16 KiB", false, &[3020, 7_000_000, 4020])
            },
            samples(MATRIX_PRODUCT, "16 KiB", false, &[1020, 1020, 9000]),
            samples(MATRIX_SLOWDOWN, "16 KiB", true, &[266, 266, 90_000]),
        ]);
        let costs = |recipe| {
            let Costs { context_switch, cache_refill, interference_percent, .. } =
                Platform::parse("p", &profile.platform_file(recipe).unwrap()).unwrap().costs;
            (context_switch, cache_refill, interference_percent)
        };
        assert_eq!(costs(Recipe::USUAL), (200, 4000, 25));
        assert_eq!(costs(Recipe { statistic: Statistic::P99, ..Recipe::USUAL }), (199, 6_999_980, 25));
        assert_eq!(costs(Recipe { statistic: Statistic::Max, working_set_kib: 4 }), (200, 1000, 0));
        let file = profile.platform_file(Recipe { working_set_kib: 64, ..Recipe::USUAL }).unwrap();
        assert!(file.contains("# cache_refill was not measured for a working set of 64 KiB"), "{file}");
    }

    #[test]
    fn a_cost_that_was_not_measured_never_becomes_zero() {
        let mut profile = with_all_costs();
        profile.cases.iter_mut().find(|case| case.name == "msrp_lock").unwrap().raw = Err("no CPU".into());
        let error = profile.platform(Recipe::USUAL).unwrap_err();
        assert_eq!(error.to_string(), "error: cannot measure `msrp_lock`: no CPU");
    }
}
