//! Amalthea's numbers, times, rates and sizes. A value that is left out is zero.

use super::Index;
use crate::error::Result;
use crate::formats::number::{Decimal, Round, rate_unit, time_unit};
use crate::formats::xml::Node;
use crate::time::Ns;

/// How deeply data types may refer to each other.
const DEEPEST_TYPE: usize = 16;

pub fn number(node: Node<'_>, attribute: &str) -> Result<Option<Decimal>> {
    let parse = |text| Decimal::parse(text).ok_or_else(|| node.bad(attribute, "a number of zero or more"));
    node.get(attribute).map(parse).transpose()
}

pub fn count(node: Node<'_>, attribute: &str) -> Result<u64> {
    Ok(number(node, attribute)?.map_or(0, |count| count.whole(Round::Up)))
}

pub fn priority(node: Node<'_>, attribute: &str) -> Result<i64> {
    let text = node.get(attribute).unwrap_or("0").trim();
    text.parse::<i32>().map(i64::from).map_err(|_| node.bad(attribute, "a priority"))
}

fn signed_time(node: Node<'_>, round: Round) -> Result<i128> {
    let text = node.get("value").unwrap_or("0").trim();
    let size = Decimal::parse(text.trim_start_matches('-')).ok_or_else(|| node.bad("value", "a number"))?;
    if size.is_zero() {
        return Ok(0);
    }
    let unit = node.get("unit").and_then(time_unit).ok_or_else(|| node.bad("unit", "a unit of time"))?;
    Ok(i128::from(size.shifted(unit).whole(round)) * if text.starts_with('-') { -1 } else { 1 })
}

pub fn time_of(node: Node<'_>, round: Round) -> Result<Ns> {
    Ns::try_from(signed_time(node, round)?).map_err(|_| node.fault("this time is negative"))
}

/// The time in the child `tag`.
pub fn time(node: Node<'_>, tag: &str, round: Round) -> Result<Option<Ns>> {
    node.child(tag).map(|child| time_of(child, round)).transpose()
}

/// The least and the greatest of a distribution of times. Each may be missing, or negative.
pub fn time_bounds(node: Node<'_>) -> Result<[Option<i128>; 2]> {
    if node.class() == "TimeConstant" {
        let value = |round| node.child("value").map_or(Ok(0), |value| signed_time(value, round)).map(Some);
        return Ok([value(Round::Down)?, value(Round::Up)?]);
    }
    let bounds = |tag, round| -> Result<Vec<i128>> {
        let holders = node.all("entries").chain([node]);
        holders.filter_map(|holder| holder.child(tag)).map(|bound| signed_time(bound, round)).collect()
    };
    Ok([
        bounds("lowerBound", Round::Down)?.into_iter().min(),
        bounds("upperBound", Round::Up)?.into_iter().max(),
    ])
}

/// The greatest value of a constant or a distribution of any schema, if it has one.
pub fn upper_bound(node: Node<'_>) -> Result<Option<Decimal>> {
    let value = |node| Ok(Some(number(node, "value")?.unwrap_or(0.into())));
    if node.class().ends_with("Constant") || node.class() == "SingleValueStatistic" {
        value(node)
    } else if node.class() == "MinAvgMaxStatistic" {
        number(node, "max")
    } else if let Some(deviation) = node.child("deviation") {
        upper_bound(deviation)
    } else if let Some(bound) = node.child("upperBound") {
        value(bound)
    } else if node.class().ends_with("Histogram") {
        let bounds: Option<Vec<_>> = node.all("entries").map(upper_bound).collect::<Result<_>>()?;
        Ok(bounds.and_then(|bounds| bounds.into_iter().max_by_key(|bound| bound.shifted(3).whole(Round::Up))))
    } else {
        number(node, "upperBound")
    }
}

/// A frequency in hertz, and whether it gave a unit.
pub fn frequency(node: Node<'_>) -> Result<(Decimal, bool)> {
    let unit = node.get("unit").filter(|&unit| unit != "_undefined_");
    let shift =
        unit.map_or(Ok(0), |unit| rate_unit(unit).ok_or_else(|| node.bad("unit", "a unit of frequency")))?;
    Ok((number(node, "value")?.unwrap_or(0.into()).shifted(shift), unit.is_some()))
}

/// The whole bytes that the `size` of `node` takes. With no unit it counts bits, as the oldest schemas do.
pub fn size(node: Node<'_>) -> Result<Option<u64>> {
    let Some(size) = node.child("size") else { return Ok(None) };
    let unit = size.get("unit").filter(|&unit| unit != "_undefined_").unwrap_or("bit");
    let (prefix, bits) =
        unit.strip_suffix("bit").map_or((unit.strip_suffix('B'), 8), |prefix| (Some(prefix), 1));
    let scale = [(["", "k", "M", "G", "T"], 1000u64), (["", "Ki", "Mi", "Gi", "Ti"], 1024)]
        .into_iter()
        .find_map(|(known, base)| Some(base.pow(known.iter().position(|&one| Some(one) == prefix)? as u32)))
        .ok_or_else(|| size.bad("unit", "a unit of size"))?;
    let value = number(size, if size.get("numberBits").is_some() { "numberBits" } else { "value" })?;
    Ok(value
        .map(|value| value.times((scale * bits).into()).over(8.into(), Round::Up))
        .filter(|&bytes| bytes > 0))
}

/// The bytes of the data type in the child `tag`, without padding.
pub fn size_of_type<'a>(index: &Index<'a>, node: Node<'a>, tag: &str) -> Result<Option<u64>> {
    fn of<'a>(
        index: &Index<'a>,
        kind: Option<Node<'a>>,
        depth: usize,
        steps: &mut u32,
    ) -> Result<Option<u64>> {
        *steps = steps.saturating_sub(1);
        let Some(kind) = kind.filter(|_| depth < DEEPEST_TYPE && *steps > 0) else { return Ok(None) };
        let mut inner = |holder: Node<'a>| of(index, holder.child("dataType"), depth + 1, steps);
        Ok(match (kind.class(), index.find(kind, "typeDef", "data type")) {
            ("TypeRef", Some(definition)) => {
                size(definition)?.map_or_else(|| inner(definition), |bytes| Ok(Some(bytes)))?
            }
            ("Array", _) => {
                inner(kind)?.zip(Some(count(kind, "numberElements")?)).map(|(one, n)| one.saturating_mul(n))
            }
            ("Struct", _) => {
                let sizes: Option<Vec<_>> = kind.all("entries").map(inner).collect::<Result<_>>()?;
                sizes.map(|sizes| sizes.into_iter().fold(0, u64::saturating_add))
            }
            _ => None,
        })
    }
    Ok(of(index, node.child(tag), 0, &mut 2000)?.filter(|&bytes| bytes > 0))
}
