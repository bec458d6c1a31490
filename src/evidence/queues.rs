//! No schedule fills a queue beyond its stated capacity, or repeats more steps than are bounded.

use std::fmt::Write;

use fastrand::Rng;

use typed_index_collections::ti_vec;

use super::case::Case;
use super::draw::{self, Draw};
use super::generate::{self, Options};
use crate::analysis::Method;
use crate::model::{Model, TaskId};
use crate::plan;
use crate::platform::Platform;

/// Adds up to two queues to a model's text. They may be ones that the reader refuses.
pub fn with_queues(rng: &mut impl Draw, text: &str, unit: u64) -> String {
    let mut tables = String::new();
    let mut outside = Vec::new();
    for queue in 0..1 + rng.below(2) {
        _ = writeln!(tables, "\n[[queue]]\nname = \"q{queue}\"\nsize = {}", rng.u64(1..=unit.div_ceil(8)));
        outside.push(rng.u64(..4) == 0);
        if outside[queue] {
            _ = writeln!(tables, "stall = \"{}ns\"", rng.u64(1..=100 * unit));
        }
        if let Some(policy) = ["drop_newest", "drop_oldest"].get(rng.below(5)) {
            _ = writeln!(tables, "capacity = {}\nwhen_full = \"{policy}\"", rng.u64(1..5));
        }
    }
    let mut parts = text.split("[[task]]\n");
    let mut model = parts.next().unwrap().to_owned();
    for task in parts {
        model += "[[task]]\n";
        for (key, most) in [("sends", 2), ("receives", 5)] {
            let item = |queue: usize| {
                let joins = rng.u64(..5) < 2 && !(outside[queue] && key == "receives");
                joins.then(|| format!("{{ queue = \"q{queue}\", count = {} }}", rng.u64(1..=most)))
            };
            _ = writeln!(
                model,
                "{key} = [{}]",
                (0..outside.len()).filter_map(item).collect::<Vec<_>>().join(", ")
            );
        }
        model += task;
    }
    model + &tables
}

fn random_case(rng: &mut impl Draw) -> Option<Case> {
    let unit = rng.pick(&[1, 100, 100]);
    let options = Options { unit, tasks: 2..=5, load: 5..=50, most_chains: 0, ..Options::default() };
    let mut platform = Platform::default();
    if rng.u64(..3) > 0 {
        platform = generate::platform(rng, unit / 8);
        platform.costs.queue_retry = rng.u64(1..=unit.div_ceil(4));
    }
    let plain = generate::model(rng, &options);
    let text = with_queues(rng, &plain, unit);
    Model::parse("case.toml", &text).is_ok().then(|| Case::new(&text, platform))
}

#[test]
fn no_schedule_exceeds_a_capacity_or_a_count_of_retries() {
    let (mut bounded, mut reached, mut retried) = (0, 0, 0);
    draw::check(0, 400, random_case, |case| {
        let (report, bounds) = case.attack(0, 6_000, false)?;
        for (seen, bound) in report.queues.iter().zip(bounds.queues) {
            bounded += u32::from(bound.needed.is_some());
            reached += u32::from(bound.needed == Some(seen.peak));
            retried += u32::from(seen.retries > 0 && bound.retries.is_some());
        }
        Ok(())
    });
    // Bounds that no schedule came near would prove nothing.
    assert!(bounded > 300 && reached > bounded / 10 && retried > 30, "{bounded} {reached} {retried}");
}

#[test]
fn a_longer_response_never_needs_less_memory() {
    let mut rng = Rng::with_seed(0);
    draw::check(1, 400, random_case, |case| {
        let analyzer = crate::analysis::Analyzer::new(&case.model, &case.platform, Method::Tight);
        let mut responses = ti_vec![1; case.model.tasks.len()];
        for _ in 0..30 {
            let (before, task) = (analyzer.queue_bytes(&responses), TaskId(rng.usize(..responses.len())));
            responses[task] += rng.u64(..=case.model.tasks[task].period << rng.clone().u8(..10));
            assert!(analyzer.queue_bytes(&responses) >= before);
        }
        Ok(())
    });
}

fn pair(sender: &str, receiver: &str, queue: &str) -> String {
    let text = format!(
        "format = 1\ncores = 2\n\
         task = [{{ name = \"a\", {sender} }}, {{ name = \"b\", {receiver} }}]\n\
         queue = [{{ name = \"q\", size = 1, {queue} }}]\n"
    );
    text.replace(",  }", " }")
}

fn needed(sender: &str, receiver: &str, queue: &str) -> Option<u64> {
    let sender = format!("core = 0, priority = 1, period = \"10us\", wcet = \"1us\", {sender}");
    let receiver = format!("core = 1, priority = 1, wcet = \"2us\", {receiver}");
    Case::new(&pair(&sender, &receiver, queue), Platform::default()).analysis(Method::Tight).queues.raw[0]
        .needed
}

#[test]
fn capacities_are_those_worked_out_by_hand() {
    let (sends, three) = ("sends = [\"q\"]", "sends = [{ queue = \"q\", count = 3 }]");
    let each_job = "period = \"10us\", receives = [\"q\"]";
    // A message may wait for 10 + 2 µs, and that window meets two jobs of the sender.
    assert_eq!(needed(sends, each_job, ""), Some(2));
    assert_eq!(needed(three, "period = \"50us\", receives = [{ queue = \"q\", count = 99 }]", ""), Some(18));
    // A receiver that starts late, and never catches up.
    assert_eq!(needed(sends, &format!("{each_job}, offset = \"1ms\""), ""), Some(101));
    assert_eq!(needed(three, "period = \"1ms\"", "stall = \"95us\""), Some(30));
    assert_eq!(needed(three, each_job, "capacity = 4, when_full = \"drop_oldest\""), None);
}

/// In most random models the slack of one term hides the lack of another.
#[test]
fn a_late_receiver_fills_a_queue_almost_to_its_capacity() {
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let (period, jitter) = (rng.u64(10..40), rng.u64(5..30));
        let sender = "core = 0, priority = 1, period = '1us', wcet = '10ns', sends = 'q'";
        let receiver = format!(
            "core = 1, priority = 1, period = '{period}us', jitter = '{jitter}us', deadline = '1ms', \
             wcet = '200ns', receives = [{{ queue = 'q', count = 99 }}]"
        );
        let case = Case::new(&pair(sender, &receiver, ""), Platform::default());
        let report = case.simulator().by_chance(seed, 4_000_000, u64::MAX, |_, _, _| ());
        assert_eq!(case.judge(&report), Ok(()));
        let needed = case.analysis(Method::Tight).queues.raw[0].needed.unwrap();
        assert!(
            report.queues.raw[0].peak + 2 >= needed,
            "seed {seed}: {:?} of {needed}",
            report.queues.raw[0]
        );
    }
}

#[test]
fn a_plan_keeps_a_queue_within_its_declared_capacity() {
    // The receiver meets its deadline at any priority, but empties the queue in time only as the most urgent.
    let text = |capacity: u64| {
        pair(
            "core = 0, period = \"100us\", wcet = \"80us\", deadline = \"81us\", sends = [\"q\"]",
            "core = 0, period = \"100us\", wcet = \"1us\", receives = [{ queue = \"q\", count = 9 }]",
            &format!("capacity = {capacity}"),
        )
    };
    let planned = |capacity| {
        let model = Model::parse("case.toml", &text(capacity)).unwrap();
        let control = plan::Control::within(std::time::Duration::from_secs(60));
        plan::plan(&model, &Platform::default(), &plan::Options::default(), &control).unwrap()
    };
    let (loose, tight, hopeless) = (planned(3), planned(2), planned(1));
    assert!(loose.choices.priority.raw[0] > loose.choices.priority.raw[1]);
    assert!(tight.bounds.schedulable && tight.choices.priority.raw[0] < tight.choices.priority.raw[1]);
    assert_eq!((tight.bounds.memory, tight.score.map(|score| score.memory)), (Some(4), Some(4)));
    assert!(hopeless.score.is_none() && !hopeless.bounds.schedulable);
}

#[test]
fn a_faulty_queue_is_refused_with_its_cause() {
    let (sends, receives) = ("sends = [\"q\"]", "receives = [\"q\"]");
    for (sender, receiver, queue, cause) in [
        ("", receives, "", "no task sends to `q`"),
        (sends, "", "", "nothing receives from `q`"),
        ("sends = [\"p\"]", receives, "", "no queue is named `p`"),
        ("sends = [\"q\", \"q\"]", receives, "", "in this list twice"),
        ("sends = [{ queue = \"q\", count = 2 }]", receives, "", "fills faster than it is emptied"),
        (sends, receives, "stall = \"1ms\"", "its consumer is outside the model"),
        (sends, receives, "when_full = \"drop_oldest\"", "needs a `capacity`"),
        (sends, "arrival = \"sporadic\", receives = [\"q\"]", "", "no largest gap"),
    ] {
        let [sender, receiver] =
            [sender, receiver].map(|keys| format!("period = \"3ms\", wcet = \"1ms\", {keys}"));
        let error = Model::parse("case.toml", &pair(&sender, &receiver, queue)).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("case.toml:"), "{error}");
    }
}
