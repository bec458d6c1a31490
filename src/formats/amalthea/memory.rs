//! What an access to a label or a channel costs each core.
//!
//! As APP4MC's manual has it, a transfer takes the latency of the core's way to the memory plus the memory's own.

use std::collections::HashMap;

use super::Index;
use super::data::Data;
use super::hardware::{Hardware, rate_of_clock};
use super::quantity::{count, data_rate, size, upper_bound};
use crate::error::Result;
use crate::formats::account::Account;
use crate::formats::options::Obstacle;
use crate::formats::xml::Node;
use crate::model::{CoreId, PerCore};

/// Below this fraction of a cycle, a sum differs from a whole number only by rounding.
const ROUNDING: f64 = 1e-6;

/// Each pair is for a read and for a write.
#[derive(Clone, Copy, Default)]
struct Cost {
    /// Of the core's clock.
    cycles: [f64; 2],
    /// Of parts that have a clock of their own.
    seconds: [f64; 2],
    seconds_per_byte: f64,
    /// The bytes of one transfer.
    width: Option<u64>,
}

#[derive(Default)]
struct Ways {
    /// To each memory that it names, by the memory's place.
    named: Vec<(usize, Cost)>,
    slowest: Cost,
    hertz: f64,
}

/// With no cores where accesses take no time.
#[derive(Default)]
pub struct Memory {
    cores: PerCore<Ways>,
    /// The memories' own costs. The last is the slowest of all, for data that is mapped to none.
    own: Vec<Cost>,
    /// The place of the memory of each label and channel.
    homes: Vec<usize>,
}

struct Reader<'a, 'b> {
    index: &'b Index<'a>,
    account: &'b mut Account,
}

impl Cost {
    fn is_free(&self) -> bool {
        self.cycles.iter().chain(&self.seconds).chain([&self.seconds_per_byte]).all(|&part| part == 0.0)
    }

    fn with(self, other: Self, both: fn(f64, f64) -> f64) -> Self {
        Self {
            cycles: [0, 1].map(|side| both(self.cycles[side], other.cycles[side])),
            seconds: [0, 1].map(|side| both(self.seconds[side], other.seconds[side])),
            seconds_per_byte: self.seconds_per_byte.max(other.seconds_per_byte),
            width: self.width.into_iter().chain(other.width).min(),
        }
    }

    fn then(self, next: Self) -> Self {
        self.with(next, std::ops::Add::add)
    }

    fn or(self, other: Self) -> Self {
        self.with(other, f64::max)
    }
}

impl Memory {
    pub fn read<'a>(
        index: &Index<'a>,
        hardware: &Hardware<'a>,
        data: &Data<'a>,
        account: &mut Account,
    ) -> Result<Self> {
        let mut reader = Reader { index, account };
        let is_memory = |part: &Node<'a>| part.tag() == "memories" || part.class() == "Memory";
        let memories: Vec<_> = index.all("part").iter().copied().filter(is_memory).collect();
        let places: HashMap<_, _> = memories.iter().copied().zip(0..).collect();
        let mut own: Vec<_> = memories.iter().map(|&memory| reader.part(memory)).collect::<Result<_>>()?;
        own.push(own.iter().fold(Cost::default(), |slowest, &one| slowest.or(one)));
        let (mut paths, line) = (reader.old_paths()?, reader.cache_line()?);
        let mut cores = PerCore::new();
        for core in &hardware.cores {
            let mut found = core.node.and_then(|node| paths.remove(&node)).unwrap_or_default();
            for element in core.node.iter().flat_map(|node| node.all("accessElements")) {
                found.extend(index.one(element, "destination", "part")?.zip(Some(reader.way(element)?)));
            }
            let ports =
                core.node.iter().flat_map(|node| node.all("ports")).map(|port| count(port, "bitWidth"));
            let port = ports.collect::<Result<Vec<_>>>()?.into_iter().filter(|&bits| bits > 0).min();
            let width = line.or(port.map(|bits| bits.div_ceil(8)));
            let mut ways = Ways {
                hertz: core.own_hertz as f64,
                slowest: Cost { width, ..Cost::default() },
                named: Vec::new(),
            };
            for (memory, cost) in
                found.into_iter().filter_map(|(memory, cost)| Some((*places.get(&memory)?, cost)))
            {
                let cost = Cost { width: cost.width.or(width), ..cost };
                ways.named.push((memory, cost));
                ways.slowest = ways.slowest.or(cost);
            }
            ways.named.sort_by_key(|way| way.0);
            ways.named.dedup_by(|later, earlier| {
                if later.0 == earlier.0 {
                    earlier.1 = earlier.1.or(later.1);
                }
                later.0 == earlier.0
            });
            cores.push(ways);
        }
        if own.iter().chain(cores.iter().map(|ways| &ways.slowest)).all(Cost::is_free)
            || data.nodes.is_empty()
        {
            return Ok(Self::default());
        }
        let homes = reader.homes(data, &places)?;
        account.assumed.add("a wcet includes each memory access, with no cache hit and no wait for another core: --without memory leaves them out");
        if homes.contains(&memories.len()) && memories.len() > 1 {
            account.assumed.add("data that is mapped to no memory is in the slowest");
        }
        Ok(Self { cores, own, homes })
    }

    pub fn takes_time(&self) -> bool {
        !self.cores.is_empty()
    }

    /// The cycles of one access to `bytes` of the label or the channel at the place `data`, in `chunks` if it says.
    pub fn cycles(&self, core: CoreId, data: usize, write: bool, (bytes, chunks): (u64, Option<u64>)) -> u64 {
        let (ways, home, side) = (&self.cores[core], self.homes[data], usize::from(write));
        let way =
            ways.named.binary_search_by_key(&home, |way| way.0).map_or(&ways.slowest, |at| &ways.named[at].1);
        let own = &self.own[home];
        let transfers = chunks.unwrap_or_else(|| way.width.map_or(1, |width| bytes.div_ceil(width))) as f64;
        let each = way.cycles[side] + own.cycles[side] + (way.seconds[side] + own.seconds[side]) * ways.hertz;
        let moving = bytes as f64 * way.seconds_per_byte.max(own.seconds_per_byte) * ways.hertz;
        (transfers * each + moving - ROUNDING).ceil() as u64
    }
}

impl<'a> Reader<'a, '_> {
    fn latency(&mut self, holder: Node<'a>, value: Option<Node<'a>>) -> Result<f64> {
        let Some(value) = value else { return Ok(0.0) };
        let bound = upper_bound(value)?;
        if bound.is_none() {
            self.account.refuse(Obstacle::Memory, "has a latency with no upper bound", holder.name());
        }
        Ok(bound.map_or(0.0, |bound| bound.roughly()))
    }

    /// The latencies that `holder` gives, in cycles of `clock` or else of the core.
    fn cost(&mut self, holder: Node<'a>, clock: Option<Node<'a>>) -> Result<Cost> {
        let mut latency = |tag| self.latency(holder, holder.child(tag).or(holder.child("accessLatency")));
        let cycles = [latency("readLatency")?, latency("writeLatency")?];
        let seconds_per_byte = data_rate(holder)?.map_or(0.0, f64::recip);
        Ok(Cost { seconds_per_byte, ..on_clock(cycles, clock)? })
    }

    /// A memory, a cache, a connection or a connection handler.
    fn part(&mut self, part: Node<'a>) -> Result<Cost> {
        let definition = self.index.one(part, "definition", "part type")?;
        self.cost(definition.unwrap_or(part), self.index.find(part, "frequencyDomain", "clock"))
    }

    fn way(&mut self, element: Node<'a>) -> Result<Cost> {
        let (own, mut along) = (self.cost(element, None)?, Cost::default());
        for path in element.all("accessPath") {
            for part in self.index.each(path, "pathElements", "part")? {
                along = along.then(self.part(part)?);
            }
        }
        // A path says in detail what the element's own latency sums up.
        Ok(if along.is_free() {
            own
        } else if own.is_free() {
            along
        } else {
            own.or(along)
        })
    }

    /// For each core, its ways to the memories, in schemas up to 0.8.
    fn old_paths(&mut self) -> Result<HashMap<Node<'a>, Vec<(Node<'a>, Cost)>>> {
        let mut ways = HashMap::<_, Vec<_>>::new();
        for path in self.index.within("hwModel", "accessPaths") {
            let ends = self.index.find(path, "source", "core").zip(self.index.find(path, "target", "part"));
            let Some((core, memory)) = ends else { continue };
            for latency in path.all("latencies") {
                let (kind, cycles) = (
                    latency.get("accessType").filter(|&kind| kind != "_undefined_"),
                    self.latency(path, Some(latency))?,
                );
                let cycles = ['R', 'W']
                    .map(|side| if kind.is_none_or(|kind| kind.contains(side)) { cycles } else { 0.0 });
                let width = Some(count(latency, "transferSize")?.div_ceil(8)).filter(|&bytes| bytes > 0);
                let cost = Cost { width, ..on_clock(cycles, self.index.find(latency, "quartz", "clock"))? };
                ways.entry(core).or_default().push((memory, cost));
            }
        }
        Ok(ways)
    }

    /// The shortest line of any data cache.
    fn cache_line(&self) -> Result<Option<u64>> {
        let caches =
            self.index.all("part type").iter().filter(|kind| kind.get("cacheType") != Some("instruction"));
        Ok(caches
            .map(|&cache| size(cache, "lineSize"))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .min())
    }

    fn homes(&self, data: &Data<'a>, memories: &HashMap<Node<'a>, usize>) -> Result<Vec<usize>> {
        let mut homes = vec![memories.len(); data.nodes.len()];
        for tag in ["physicalSectionMapping", "mapping", "memoryMapping"] {
            for entry in self.index.within("mappingModel", tag) {
                let Some(&memory) =
                    self.index.one(entry, "memory", "part")?.and_then(|memory| memories.get(&memory))
                else {
                    continue;
                };
                let find = |family| self.index.find(entry, "abstractElement", family);
                let mapped = self
                    .index
                    .each(entry, "labels", "label")?
                    .into_iter()
                    .chain(find("label").or_else(|| find("channel")));
                mapped.filter_map(|node| data.places.get(&node)).for_each(|&place| homes[place] = memory);
            }
        }
        Ok(homes)
    }
}

fn on_clock(cycles: [f64; 2], clock: Option<Node<'_>>) -> Result<Cost> {
    Ok(
        match clock.map(rate_of_clock).transpose()?.map(|(rate, _)| rate.roughly()).filter(|&rate| rate > 0.0)
        {
            Some(rate) => Cost { seconds: cycles.map(|cycles| cycles / rate), ..Cost::default() },
            None => Cost { cycles, ..Cost::default() },
        },
    )
}
