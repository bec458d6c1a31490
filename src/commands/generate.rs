//! `hemiola generate`.

use serde::Serialize;

use super::planning::{self, Policy, choose};
use super::startup::Startup;
use super::system::{Detailed, System};
use super::warnings::warnings;
use super::{Listener, Outcome, open, profile};
use crate::analysis::Bounds;
use crate::cli::generate::Arguments;
use crate::deployment::Deployment;
use crate::error::Result;
use crate::generate::{self, Design, Place, Target};
use crate::input::listed;
use crate::model::Model;
use crate::platform::Platform;

#[derive(Serialize)]
pub struct Generated {
    #[serde(flatten)]
    pub rows: Detailed,
    /// The files that were added to the user's folder.
    pub created: Vec<String>,
    pub stack_bytes: u64,
    #[serde(skip)]
    pub project: Project,
    /// Which costs the bounds include.
    #[serde(skip)]
    pub costs: String,
}

pub struct Project {
    pub place: Place,
    /// How many of the user's files were there already.
    pub kept: usize,
    pub target: &'static Target,
    pub is_library: bool,
    pub startup: Option<Startup>,
}

impl Outcome for Generated {
    fn passes(&self) -> bool {
        self.rows.system.schedulable
    }
}

pub fn run(arguments: &Arguments, listener: &dyn Listener) -> Result<Generated> {
    let Arguments { target, library: is_library, .. } = *arguments;
    let model = &open::model(&arguments.model, &arguments.import, listener)?;
    let given = open::platform(arguments.platform.as_deref(), listener)?;
    let place = Place::new(&arguments.output, arguments.user.as_deref(), &arguments.model, arguments.force)?;
    let (platform, costs) = match given {
        Some(platform) => (platform, super::platform_line(arguments.platform.as_deref())),
        None => costs_for(model, target, listener)?,
    };
    let platform = &target.narrow(platform);
    let is_open = model.choices().is_err();
    let model = &*planning::split(model, platform, listener)?;
    let choices = choose(model, platform, Policy::QUICK, listener)?.deployment.choices().clone();
    if is_open {
        listener.tell("note: the open choices were planned just now; `hemiola plan -o` searches for longer, and keeps its plan");
    }
    // Only the text has its lower bound, which takes a search even if the model has a plan.
    let startup = if arguments.json { None } else { Startup::in_force(model) };
    let with_steps = startup.as_ref().map(|startup| startup.written_into(model));
    let deployment = &Deployment::new(with_steps.as_ref().unwrap_or(model), platform, choices);
    let bounds = &Bounds::of(deployment);
    let design = Design { deployment, bounds, target, place: &place, is_library };
    let written = generate::files(design)?.write(&place)?;

    warnings(model, platform).iter().for_each(|warning| listener.warn(warning));
    if !written.unused.is_empty() {
        let (unused, user) = (listed(written.unused.iter().map(String::as_str)), place.user.display());
        listener.tell(&format!(
            "note: the model has no task or step for {unused} in {user}, which the project leaves out"
        ));
    }
    Ok(Generated {
        rows: System::new(deployment, bounds).into(),
        created: written.created,
        stack_bytes: target.stacks(model),
        project: Project { place, kept: written.kept, target, is_library, startup },
        costs,
    })
}

/// What stands in for a platform file, and a line that says so. Buffers that were sized for no overheads
/// would be overwritten while they are read.
fn costs_for(model: &Model, target: &Target, listener: &dyn Listener) -> Result<(Platform, String)> {
    if target.unmeasured_tick.is_none()
        && let Some(measured) = profile::for_program(model.cores, listener)?
    {
        return Ok((measured, "No --platform: overheads are this machine's, measured just now.".into()));
    }
    let stated = Platform { tick: target.unmeasured_tick.unwrap_or(1), ..Platform::stated() };
    Ok((
        stated,
        "No --platform: overheads are cautious stated costs. `hemiola profile` finds the target's own."
            .into(),
    ))
}
