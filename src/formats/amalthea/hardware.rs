//! The cores, their types and their clocks.

use std::collections::{HashMap, HashSet};

use super::Index;
use super::quantity::{frequency, number};
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::draft::natural;
use crate::formats::number::{Decimal, Round, hertz};
use crate::formats::xml::Node;
use crate::input::quoted;
use crate::model::{CoreId, PerCore};

/// What decides how many cycles a piece of code takes.
#[derive(Default)]
pub struct CoreType<'a> {
    pub definition: Option<Node<'a>>,
    /// How much of each category of need one cycle serves.
    pub features: HashMap<&'a str, Decimal>,
    /// Instructions a cycle, in schemas up to 0.8.
    pub instructions: Option<Decimal>,
    pub cores: Vec<CoreId>,
}

pub struct Core<'a> {
    /// None for the core that stands in where a model has no hardware.
    pub node: Option<Node<'a>>,
    /// Its place in [`Hardware::types`].
    pub kind: usize,
    pub hertz: u64,
    /// Its rate in the file. `--clock` changes the speed of the memories with that of the core.
    pub own_hertz: u64,
}

pub struct Hardware<'a> {
    pub cores: PerCore<Core<'a>>,
    pub types: Vec<CoreType<'a>>,
}

/// The units that are neither GPUs nor accelerators. If they differ only in a number, in its order.
pub fn processors<'a>(index: &Index<'a>) -> Vec<Node<'a>> {
    let is_processor = |&core: &Node<'a>| {
        let kind =
            index.find(core, "definition", "core type").and_then(|definition| definition.get("puType"));
        !matches!(kind, Some("GPU" | "Accelerator"))
    };
    let mut cores: Vec<_> = index.all("core").iter().copied().filter(is_processor).collect();
    if cores.windows(2).all(|pair| natural(pair[0].name()).0 == natural(pair[1].name()).0) {
        cores.sort_by_key(|core| natural(core.name()));
    }
    cores
}

impl<'a> Hardware<'a> {
    /// `clock` replaces each core's own rate.
    pub fn read(index: &Index<'a>, clock: Option<u64>, account: &mut Account) -> Result<Self> {
        let mut hardware = Self { cores: PerCore::new(), types: Vec::new() };
        let categories = index.all("feature category").iter();
        let categories: HashMap<_, _> = categories
            .flat_map(|&category| category.all("features").map(move |one| (one, category.name())))
            .collect();
        let (mut kinds, named) = (HashMap::new(), with_times_of_their_own(index));
        for node in processors(index) {
            let definition =
                index.one(node, "definition", "core type")?.or(index.one(node, "coreType", "core type")?);
            let kind = match kinds.get(&definition) {
                Some(&kind) => kind,
                None => {
                    let read = |definition| core_type(index, definition, &categories);
                    hardware.kind_of(definition.map(read).transpose()?.unwrap_or_default(), &named)
                }
            };
            kinds.insert(definition, kind);
            let own = rate_of(index, node, account)?;
            let rate = match (own, clock) {
                (_, Some(rate)) | (Some(rate), None) => rate,
                (None, None) => {
                    return Err(node
                        .fault(format_args!("the core {} has no clock", quoted(node.name())))
                        .help("give one, as in --clock 200MHz"));
                }
            };
            if clock.is_none() {
                account.read.about(format!("cores at {}", hertz(rate)), node.name());
            }
            let core = Core { node: Some(node), kind, hertz: rate, own_hertz: own.unwrap_or(rate) };
            hardware.types[kind].cores.push(hardware.cores.push_and_get_key(core));
        }
        if hardware.cores.is_empty() {
            let Some(hertz) = clock else {
                let fault = index.documents[0]
                    .root()
                    .fault("this model has no processor, so its cycles have no length");
                return Err(
                    fault.help("give the file with the hardware too, or a clock, as in --clock 200MHz")
                );
            };
            hardware.types.push(CoreType { cores: vec![CoreId(0)], ..CoreType::default() });
            hardware.cores.push(Core { node: None, kind: 0, hertz, own_hertz: hertz });
        }
        Ok(hardware)
    }

    /// Every process is walked once for each kind, so types that give the same times share one.
    fn kind_of(&mut self, new: CoreType<'a>, named: &HashSet<Node<'a>>) -> usize {
        let is_plain = |one: &CoreType<'a>| one.definition.is_some_and(|node| !named.contains(&node));
        let is_alike = |old: &CoreType<'a>| {
            is_plain(old)
                && is_plain(&new)
                && (old.instructions, &old.features) == (new.instructions, &new.features)
        };
        self.types.iter().position(is_alike).unwrap_or_else(|| {
            self.types.push(new);
            self.types.len() - 1
        })
    }
}

/// The core types that some piece of code gives a time for, if there are several to tell apart.
fn with_times_of_their_own<'a>(index: &Index<'a>) -> HashSet<Node<'a>> {
    if index.all("core type").len() < 2 {
        return HashSet::new();
    }
    let code = ["task", "interrupt", "runnable"].into_iter().flat_map(|family| index.all(family));
    let entries = code.flat_map(|node| node.descendants()).filter(|node| node.tag() == "extended");
    entries.filter_map(|entry| index.find(entry, "key", "core type")).collect()
}

fn core_type<'a>(
    index: &Index<'a>,
    definition: Node<'a>,
    categories: &HashMap<Node<'a>, &'a str>,
) -> Result<CoreType<'a>> {
    let mut features = HashMap::new();
    for feature in index.each(definition, "features", "feature")? {
        let value = number(feature, "value")?.filter(|value| !value.is_zero());
        let (Some(value), Some(&category)) = (value, categories.get(&feature)) else { continue };
        // Of several values, the least gives the longest time.
        let least: &mut Decimal = features.entry(category).or_insert(value);
        if value.over(*least, Round::Down) == 0 {
            *least = value;
        }
    }
    let instructions = number(definition, "instructionsPerCycle")?.filter(|value| !value.is_zero());
    Ok(CoreType { definition: Some(definition), features, instructions, cores: Vec::new() })
}

/// The hertz of a quartz or a frequency domain, and whether it gave a unit.
pub fn rate_of_clock(clock: Node<'_>) -> Result<(Decimal, bool)> {
    match clock.child("defaultValue").or(clock.child("frequency")) {
        Some(value) => frequency(value),
        None => Ok((number(clock, "frequency")?.unwrap_or(0.into()), false)),
    }
}

fn rate_of<'a>(index: &Index<'a>, core: Node<'a>, account: &mut Account) -> Result<Option<u64>> {
    let (clock, ratio) = match core.child("prescaler") {
        Some(prescaler) => (index.one(prescaler, "quartz", "clock")?, number(prescaler, "clockRatio")?),
        None => (index.one(core, "frequencyDomain", "clock")?, None),
    };
    let Some(clock) = clock else { return Ok(None) };
    let (rate, has_unit) = rate_of_clock(clock)?;
    if !has_unit && !rate.is_zero() {
        account.assumed.about("a clock with no unit is in Hz", clock.name());
    }
    Ok(Some(rate.times(ratio.unwrap_or(1.into())).whole(Round::Down)).filter(|&rate| rate > 0))
}
