//! `hemiola generate`.

use std::borrow::Cow;

use serde::Serialize;

use super::planning::{self, Policy, choose};
use super::startup::Startup;
use super::system::{Detailed, System};
use super::warnings::warnings;
use super::{Listener, Outcome, open, profile};
use crate::analysis::Bounds;
use crate::cli::generate::Arguments;
use crate::deployment::Deployment;
use crate::error::{Error, Result};
use crate::generate::{self, Design, Form, Place, Ram, Target};
use crate::input::{counted, listed};
use crate::model::Model;
use crate::platform::Platform;

#[derive(Serialize)]
pub struct Generated {
    #[serde(flatten)]
    pub rows: Detailed,
    /// The files that were added to the user's folder.
    pub created: Vec<String>,
    pub stack_bytes: u64,
    /// `static` or `general`.
    pub executive: &'static str,
    /// That of the static executive's smallest build.
    pub ram_bytes: Option<Ram>,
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
    pub form: Form,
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
    let may_suspend =
        target.has_threads && !arguments.images && arguments.executive != Some(generate::Executive::Static);
    let narrowed = if may_suspend { Cow::Borrowed(model) } else { generate::without_suspension(model) };
    let model = &*narrowed;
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
    let form = Form::choose(deployment, target, arguments.executive, arguments.images, is_library)?;
    let files = generate::files(Design { deployment, bounds, target, place: &place, form: &form })?;
    if let Some(budget) = arguments.memory_budget {
        admit_ram(files.ram, budget, &form)?;
    }
    let written = files.write(&place)?;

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
        stack_bytes: files.ram.map_or_else(|| target.stacks(model), |ram| ram.stacks),
        executive: if form.is_static { "static" } else { "general" },
        ram_bytes: files.ram,
        project: Project { place, kept: written.kept, target, form, startup },
        costs,
    })
}

fn admit_ram(ram: Option<Ram>, budget: u64, form: &Form) -> Result<()> {
    match ram {
        Some(ram) if ram.total <= budget => Ok(()),
        Some(Ram { total, data, stacks, .. }) => Err(Error::new(format!(
            "the firmware needs {} of RAM, and --memory-budget is {budget}",
            counted(total, "byte")
        ))
        .help(format!(
            "the stacks take {stacks}: give the tasks a smaller `stack`, or equal priorities. The data takes {data}: \
             see `hemiola plan --objective memory`"
        ))),
        None => {
            let cause = form.why_general.as_ref().map(|what| format!(", which cannot run {what}"));
            Err(Error::new(format!("--memory-budget needs a board's static executive{}", cause.unwrap_or_default()))
                .help("`hemiola plan --memory-budget` limits the shared data of any program"))
        }
    }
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
