//! What one item of an activity graph takes: its ticks, its needs, or its access to data.

use super::{Context, Walk, repeats};
use crate::error::Result;
use crate::formats::amalthea::path::Path;
use crate::formats::amalthea::quantity::{count, number, size, upper_bound};
use crate::formats::draft::WORD;
use crate::formats::number::{Decimal, Round};
use crate::formats::xml::Node;
use crate::input::quoted;

impl<'a> Walk<'a, '_> {
    /// The cycles of ticks or instructions: those for this type of core, or else the default.
    pub(super) fn cycles(&mut self, item: Node<'a>) -> Result<u64> {
        let is_ours = |entry: &Node<'a>| {
            self.core.definition.is_some()
                && self.index.find(*entry, "key", "core type") == self.core.definition
        };
        let value = match item.all("extended").find(is_ours) {
            Some(entry) => entry.child("value"),
            None if item.class().starts_with("Instructions") => Some(item),
            None if item.children().next().is_none() => return Ok(0),
            None => item.child("default"),
        };
        let Some(value) = value else {
            self.no_bound("has no execution time for the type of its core");
            return Ok(0);
        };
        let per_cycle = self.core.instructions.filter(|_| item.class() != "Ticks");
        self.bounded(value, per_cycle.unwrap_or(1.into()))
    }

    pub(super) fn needs(&mut self, item: Node<'a>) -> Result<u64> {
        // Schemas 0.9.0 to 0.9.2 have a default list of needs, and one for each type of core.
        let is_ours = |entry: &Node<'a>| self.index.find(*entry, "key", "core type") == self.core.definition;
        let needs: Vec<_> = match item.all("extended").find(is_ours) {
            Some(entry) => entry.all("value").collect(),
            None => item.all("needs").chain(item.all("default")).collect(),
        };
        if needs.is_empty() && item.child("extended").is_some() {
            self.no_bound("has no execution time for the type of its core");
        }
        let mut cycles = 0u64;
        for need in needs {
            let category = self.index.find(need, "key", "feature category").map(Node::name);
            let category = category.or(need.get("key")).unwrap_or("");
            match (need.child("value"), self.core.features.get(category)) {
                (Some(value), Some(&per_cycle)) => {
                    cycles = cycles.saturating_add(self.bounded(value, per_cycle)?)
                }
                (Some(_), None) => {
                    self.no_bound(format!("needs {}, which its core has no rate for", quoted(category)))
                }
                (None, _) => self.no_bound("has no upper bound on its execution time"),
            }
        }
        Ok(cycles)
    }

    fn bounded(&mut self, value: Node<'a>, per_cycle: Decimal) -> Result<u64> {
        let bound = upper_bound(value)?;
        if bound.is_none() {
            let place =
                self.calls.last().map_or(String::new(), |call| format!(" in {}", quoted(call.name())));
            self.no_bound(format!("has no upper bound on its execution time{place}"));
        }
        Ok(bound.map_or(0, |bound| bound.over(per_cycle, Round::Up)))
    }

    pub(super) fn access(
        &mut self,
        item: Node<'a>,
        feature: &str,
        family: &str,
        kind: Option<&str>,
        path: &mut Path<'a>,
    ) -> Result<()> {
        let Some(data) = self.index.one(item, feature, family)? else { return Ok(()) };
        if !matches!(kind, Some("read" | "write")) {
            self.body.assumed.insert("an access with no direction is a write");
        }
        let (write, times) = (kind != Some("read"), repeats(item)?);
        self.mark(data, write);
        let made = self.body.accesses.entry((data, write)).or_insert(0);
        *made = made.saturating_add(times);
        let implementation = item.get("implementation").unwrap_or("explicit");
        self.body.communication.insert(implementation);
        let elements = count(item, "elements")?.max(1);
        if family == "channel" {
            self.body.assumed.insert("a channel is shared data, as large as the most that one access moves");
            let most = self.body.elements.entry(data).or_insert(1);
            *most = elements.max(*most);
        }
        let (Context { data: all, memory, .. }, policy) = (self.context, item.child("transmissionPolicy"));
        let Some(&place) = all.places.get(&data).filter(|_| policy.is_some() || memory.takes_time()) else {
            return Ok(());
        };
        let (mut bytes, mut chunks, mut cycles) =
            (all.bytes[place].unwrap_or(WORD).saturating_mul(elements), None, 0);
        if let Some(policy) = policy {
            bytes = number(policy, "transmitRatio")?
                .map_or(bytes, |ratio| ratio.times(bytes.into()).whole(Round::Up));
            chunks = size(policy, "chunkSize")?.map(|chunk| bytes.div_ceil(chunk));
            let instructions = Decimal::from(count(policy, "chunkProcessingInstructions")?);
            let each = instructions.over(self.core.instructions.unwrap_or(1.into()), Round::Up);
            cycles = each.max(count(policy, "chunkProcessingTicks")?).saturating_mul(chunks.unwrap_or(1));
        }
        let moving = |at: usize| {
            if memory.takes_time() {
                memory.cycles(self.core.cores[at], place, write, (bytes, chunks))
            } else {
                0
            }
        };
        path.execute(|at| moving(at).saturating_add(cycles).saturating_mul(times));
        Ok(())
    }
}
