//! Amalthea's numbers, times, rates and sizes. A value that is left out is zero.

use crate::error::Result;
use crate::formats::number::{Decimal, Round, rate_unit, time_unit};
use crate::formats::xml::Node;
use crate::time::Ns;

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

/// The bits of one `unit`, such as `kB` or `Mibit`.
fn bits_of(unit: &str) -> Option<u64> {
    let (prefix, bits) =
        unit.strip_suffix("bit").map_or((unit.strip_suffix('B'), 8), |prefix| (Some(prefix), 1));
    [(["", "k", "M", "G", "T"], 1000u64), (["", "Ki", "Mi", "Gi", "Ti"], 1024)].into_iter().find_map(
        |(known, base)| Some(bits * base.pow(known.iter().position(|&one| Some(one) == prefix)? as u32)),
    )
}

/// The whole bytes of the size in the child `tag`. With no unit it counts bits, as the oldest schemas do.
pub fn size(node: Node<'_>, tag: &str) -> Result<Option<u64>> {
    let Some(size) = node.child(tag) else { return Ok(None) };
    let unit = size.get("unit").filter(|&unit| unit != "_undefined_").unwrap_or("bit");
    let bits = bits_of(unit).ok_or_else(|| size.bad("unit", "a unit of size"))?;
    let value = number(size, if size.get("numberBits").is_some() { "numberBits" } else { "value" })?;
    Ok(value.map(|value| value.times(bits.into()).over(8.into(), Round::Up)).filter(|&bytes| bytes > 0))
}

/// The `dataRate` of `node` in bytes a second, unless it is zero.
pub fn data_rate(node: Node<'_>) -> Result<Option<f64>> {
    let Some(rate) = node.child("dataRate") else { return Ok(None) };
    let Some(value) = number(rate, "value")?.filter(|value| !value.is_zero()) else { return Ok(None) };
    let bits = rate.get("unit").and_then(|unit| bits_of(unit.strip_suffix("PerSecond")?));
    Ok(Some(value.roughly() * bits.ok_or_else(|| rate.bad("unit", "a unit of a data rate"))? as f64 / 8.0))
}
