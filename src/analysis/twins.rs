//! The formulas for bursts, modes, suspensions, lines, mutexes and nested sections, against brute force
//! and worked examples.

use std::collections::{HashSet, VecDeque};
use std::fmt::Write;

use fastrand::Rng;

use super::*;

/// A model from the inline tables of its tasks and resources. Bare numbers after a time's key are nanoseconds.
fn model(cores: usize, tasks: &[impl AsRef<str>], resources: &[&str]) -> Model {
    let mut text = format!("format = 1\ncores = {cores}\ntask = [\n");
    tasks.iter().for_each(|task| _ = writeln!(text, "{{ {} }},", task.as_ref()));
    text += "]\nresource = [\n";
    resources.iter().for_each(|resource| _ = writeln!(text, "{{ size = 1, {resource} }},"));
    Model::parse("twin", &(text + "]")).unwrap_or_else(|error| panic!("{error}"))
}

/// The bounds, whose parts must add up, and which a search must also get.
fn bounds(model: &Model) -> Bounds {
    let platform = Platform::default();
    let deployment = &Deployment::of(model, &platform).unwrap();
    let analyzer = Analyzer::of(deployment);
    let (bounds, parts) = analyzer.explain(deployment, usize::MAX);
    for (response, parts) in bounds.responses.iter().zip(parts) {
        assert!(
            response.is_none_or(|time| time == sum(parts.totals) - parts.head_start),
            "{}",
            model.source.text
        );
    }
    let quick = analyzer.feasible(deployment).map(|one| one.responses.into_iter().map(Some).collect());
    assert_eq!(quick, bounds.schedulable.then(|| bounds.responses.clone()), "{}", model.source.text);
    bounds
}

fn responses(model: &Model) -> Vec<Ns> {
    bounds(model).responses.into_iter().map(|time| time.unwrap_or(UNBOUNDED)).collect()
}

/// A task whose arrivals come as early as they can.
struct Dense {
    /// The period and the wcet of each.
    modes: Vec<(Ns, Ns)>,
    /// Its count and its gap.
    burst: (u64, Ns),
}

/// The time to the next arrival, the place in the burst, and each pending job's work left, age and mode.
type Pending = (Ns, u64, VecDeque<(Ns, Ns, usize)>);

/// The longest response of each mode of each task, the most urgent first, over all sequences of modes.
fn play_all_sequences(tasks: &[Dense]) -> Vec<Vec<Option<Ns>>> {
    let mut longest: Vec<_> = tasks.iter().map(|task| vec![None; task.modes.len()]).collect();
    let (mut open, mut seen) = (vec![vec![Pending::default(); tasks.len()]], HashSet::new());
    while let Some(mut state) = open.pop() {
        if let Some(at) = state.iter().position(|task| task.0 == 0) {
            for (mode, &(period, wcet)) in tasks[at].modes.iter().enumerate() {
                let (mut next, (count, gap)) = (state.clone(), tasks[at].burst);
                next[at].1 = (next[at].1 + 1) % count;
                next[at].0 = if next[at].1 == 0 { period - (count - 1) * gap } else { gap };
                next[at].2.push_back((wcet, 0, mode));
                open.extend(seen.insert(next.clone()).then_some(next));
            }
            continue;
        }
        let Some(at) = state.iter().position(|task| !task.2.is_empty()) else { continue };
        for task in &mut state {
            task.0 -= 1;
            task.2.iter_mut().for_each(|job| job.1 += 1);
        }
        state[at].2[0].0 -= 1;
        if let (0, age, mode) = state[at].2[0] {
            longest[at][mode] = longest[at][mode].max(Some(age));
            state[at].2.pop_front();
        }
        open.push(state);
    }
    longest
}

#[test]
fn bursts_and_modes_have_the_bounds_that_their_worst_sequences_reach() {
    let (random, mut checked) = (&mut Rng::with_seed(1), 0);
    while checked < 300 {
        let draw = |_| {
            let kind = random.usize(..3);
            let modes = (0..if kind == 0 { random.usize(2..4) } else { 1 }).map(|_| {
                let period = random.u64(5..24);
                (period, random.u64(1..=period / 3))
            });
            let modes: Vec<_> = modes.collect();
            let count = if kind == 1 { random.u64(2..4) } else { 1 };
            Dense { burst: (count, random.u64(..modes[0].0 / count)), modes }
        };
        let tasks: Vec<_> = (0..3).map(draw).collect();
        let load =
            |task: &Dense| task.modes.iter().map(|mode| 100 * task.burst.0 * mode.1 / mode.0).max().unwrap();
        if sum(tasks.iter().map(load)) > 88 {
            continue;
        }
        let text = |(at, task): (usize, &Dense)| {
            let mode = |(period, wcet): &(Ns, Ns)| format!("period = '{period}ns', wcet = '{wcet}ns'");
            let arrivals = match (&task.modes[..], task.burst) {
                ([one], (count, gap)) => {
                    format!("{}, burst = {{ count = {count}, gap = '{gap}ns' }}", mode(one))
                }
                (all, _) => {
                    format!("modes = [{{ {} }}]", Vec::from_iter(all.iter().map(mode)).join(" }, { "))
                }
            };
            format!("name = 't{at}', priority = -{at}, {arrivals}")
        };
        let model = model(1, &Vec::from_iter(tasks.iter().enumerate().map(text)), &[]);
        let found = bounds(&model);
        for (at, reached) in play_all_sequences(&tasks).into_iter().enumerate() {
            let (at, text) = (TaskId(at), &model.source.text);
            assert_eq!(found.responses[at], reached.iter().copied().max().unwrap(), "{text}");
            assert!(reached.len() == 1 || found.modes[at] == reached, "{text}");
        }
        checked += 1;
    }
}

#[test]
fn each_mode_is_held_against_its_own_deadline() {
    let with = |wcet: u64| {
        let modes = "modes = [{ period = '20ns', wcet = '3ns' }, { period = '80ns', wcet = '30ns' }]";
        let high = format!("name = 'h', priority = 2, period = '100ns', wcet = '{wcet}ns'");
        bounds(&model(1, &[high, format!("name = 'm', priority = 1, {modes}")], &[]))
    };
    assert_eq!((with(17).schedulable, &with(17).modes[TaskId(1)][..]), (true, &[Some(20), Some(47)][..]));
    assert!(!with(18).schedulable);
}

#[test]
fn modes_beyond_the_search_get_the_knapsack() {
    let modal = |at: u64| {
        let mode = |step: u64| {
            format!("{{ period = '{}ns', wcet = '{}ns' }}", 1009 * step + 7 * at, 100 * step + at)
        };
        format!("name = 'm{at}', priority = 2, modes = [{}]", [1, 2, 3, 5].map(mode).join(", "))
    };
    let mut tasks: Vec<_> = (0..6).map(modal).collect();
    tasks.push("name = 'low', priority = 1, period = '1s', wcet = '1ms'".into());
    // They take about 60% of the core.
    assert!((2_440_000..2_520_000).contains(&responses(&model(1, &tasks, &[]))[6]));
}

#[test]
fn suspensions_have_the_best_bound_of_all_vectors() {
    let (random, mut gained) = (&mut Rng::with_seed(2), 0);
    for _ in 0..300 {
        let mut tasks: Vec<[Ns; 3]> = (0..random.usize(3..7))
            .map(|_| {
                let period = random.u64(20..400);
                [period, random.u64(1..period / 6), random.u64(1..period / 5)]
            })
            .collect();
        tasks.sort_unstable();
        let text = |(at, [period, wcet, waits]): (usize, &[Ns; 3])| {
            format!(
                "name = 't{at}', priority = -{at}, period = '{period}ns', wcet = '{wcet}ns', suspends = '{waits}ns'"
            )
        };
        let found = responses(&model(1, &Vec::from_iter(tasks.iter().enumerate().map(text)), &[]));
        for (at, &[period, wcet, waits]) in tasks.iter().enumerate() {
            let with = |vector: usize| {
                let demand = |time: Ns| {
                    let each = (0..at).map(|other| {
                        let stalls =
                            sum((other..at).filter(|one| vector >> one & 1 == 1).map(|one| tasks[one][2]));
                        let jitter =
                            if vector >> other & 1 == 1 { 0 } else { found[other] - tasks[other][1] };
                        (time + 1 + stalls + jitter).div_ceil(tasks[other][0]) * tasks[other][1]
                    });
                    wcet + waits + sum(each)
                };
                (1..=period).find(|&time| demand(time) <= time)
            };
            let Some(best) = (0..1 << at).filter_map(with).min() else { break };
            assert_eq!(found[at], best, "{tasks:?}");
            gained += usize::from(with(0) != Some(best));
        }
    }
    assert!(gained > 50, "{gained}");
}

#[test]
fn a_line_with_rising_priorities_ends_when_its_work_is_done() {
    let line = [
        "name = 'a', priority = 1, wcet = '2ns', period = '10ns'",
        "name = 'b', priority = 2, wcet = '3ns', after = 'a'",
        "name = 'c', priority = 3, wcet = '3ns', after = 'b'",
    ];
    assert_eq!(responses(&model(1, &line, &[])), [2, 5, 8]);
}

/// With no other task and no jitter, the one schedule of the wcets is the worst for the last task.
#[test]
fn a_graph_on_one_core_ends_with_the_sum_of_its_work() {
    let random = &mut Rng::with_seed(3);
    for _ in 0..300 {
        let wcets: Vec<_> = (0..random.usize(3..9)).map(|_| random.u64(1..10)).collect();
        let text = |(at, wcet): (usize, &Ns)| {
            let earlier = (0..at).filter(|&one| one == 0 || at + 1 == wcets.len() || random.bool());
            let earlier: Vec<_> = earlier.map(|one| format!("t{one}")).collect();
            let release = if at == 0 { "period = '100ns'".into() } else { format!("after = {earlier:?}") };
            format!("name = 't{at}', priority = {}, wcet = '{wcet}ns', {release}", random.u64(..9))
        };
        let model = model(1, &Vec::from_iter(wcets.iter().enumerate().map(text)), &[]);
        assert_eq!(responses(&model).pop(), Some(sum(wcets)), "{}", model.source.text);
    }
}

#[test]
fn a_join_across_cores_waits_for_its_later_branch() {
    let tasks = [
        "name = 'a', core = 0, priority = 1, wcet = '2ns', period = '20ns'",
        "name = 'b', core = 0, priority = 2, wcet = '3ns', after = 'a'",
        "name = 'c', core = 1, priority = 3, wcet = '7ns', after = 'a'",
        "name = 'd', core = 0, priority = 1, wcet = '1ns', after = ['b', 'c']",
    ];
    assert_eq!(responses(&model(2, &tasks, &[])), [2, 5, 9, 10]);
}

/// `high` and `low` share a mutex, and `middle` computes on the core of `low`.
fn inverted(mechanism: &str, core: usize, middle: u64) -> Model {
    let tasks = [
        "name = 'high', core = 0, priority = 5, period = '100ns', wcet = '5ns', reads = { resource = 'm', length = '1ns' }".into(),
        format!("name = 'middle', core = {core}, priority = {middle}, period = '500ns', wcet = '200ns'"),
        format!("name = 'low', core = {core}, priority = 1, period = '2us', wcet = '30ns', writes = {{ resource = 'm', length = '10ns' }}"),
    ];
    model(2, &tasks, &[&format!("name = 'm', mechanism = '{mechanism}'")])
}

fn inversions(model: &Model) -> Vec<[usize; 3]> {
    let platform = Platform::default();
    let all = Deployment::of(model, &platform).unwrap().inversions();
    all.iter().map(|one| [one.waiter.0, one.holder.0, one.between[0].0]).collect()
}

#[test]
fn inheritance_on_one_core_blocks_for_one_section() {
    assert_eq!(responses(&inverted("inherit", 0, 3))[..2], [15, 225]);
    assert!(inversions(&inverted("inherit", 0, 3)).is_empty());
}

#[test]
fn a_plain_mutex_waits_for_the_tasks_between() {
    for core in [0, 1] {
        let model = inverted("plain", core, 3);
        assert!((215..400).contains(&responses(&model)[0]), "{:?}", responses(&model));
        assert_eq!(inversions(&model), [[0, 2, 1]]);
    }
}

#[test]
fn inheritance_across_cores_stops_only_less_urgent_tasks() {
    assert_eq!(responses(&inverted("inherit", 1, 3))[0], 15);
    let model = inverted("inherit", 1, 7);
    assert_eq!((responses(&model)[0], inversions(&model)), (215, vec![[0, 2, 1]]));
}

#[test]
fn inheritance_passes_through_nested_mutexes_and_raises_the_ceilings_within() {
    let with = |inner: &str| {
        let tasks = [
            "name = 'high', priority = 4, period = '1us', wcet = '5ns', reads = { resource = 'a', length = '1ns' }",
            "name = 'other', priority = 3, period = '1us', wcet = '100ns'",
            "name = 'nests', priority = 2, period = '1us', wcet = '50ns', reads = { resource = 'a', length = '20ns', reads = { resource = 'b', length = '5ns' } }",
            "name = 'low', priority = 1, period = '1us', wcet = '50ns', reads = { resource = 'b', length = '30ns' }",
        ];
        let inner = format!("name = 'b', mechanism = '{inner}'");
        responses(&model(1, &tasks, &["name = 'a', mechanism = 'inherit'", &inner]))[0]
    };
    assert_eq!([with("inherit"), with("msrp")], [55, 55]);
    assert!(with("plain") >= 155);
}

#[test]
fn a_section_that_both_blocks_and_holds_up_a_holder_counts_once() {
    let tasks = [
        "name = 'i', core = 0, priority = 4, period = '1us', wcet = '10ns', reads = { resource = 'm', length = '1ns' }",
        "name = 'low', core = 0, priority = 1, period = '1us', wcet = '50ns', reads = { resource = 's', length = '50ns' }",
        "name = 'holder', core = 1, priority = 3, period = '1us', wcet = '3ns', reads = { resource = 'm', length = '3ns' }",
        "name = 'spinner', core = 1, priority = 2, period = '1us', wcet = '2ns', reads = { resource = 's', length = '2ns' }",
    ];
    let model = model(2, &tasks, &["name = 'm', mechanism = 'mpcp'", "name = 's', mechanism = 'msrp'"]);
    assert_eq!(responses(&model)[0], 10 + 50 + 3 + 2);
}

#[test]
fn a_spinner_waits_for_the_spinning_within_a_section() {
    let with = |core: usize| {
        let tasks = [
            "name = 'x', core = 0, priority = 1, period = '1us', wcet = '100ns', reads = { resource = 'a', length = '10ns' }".into(),
            "name = 'y', core = 1, priority = 1, period = '1us', wcet = '100ns', reads = { resource = 'a', length = '100ns', reads = { resource = 'b', length = '30ns' } }".into(),
            format!("name = 'z', core = {core}, priority = 2, period = '1us', wcet = '90ns', reads = {{ resource = 'b', length = '90ns' }}"),
        ];
        responses(&model(3, &tasks, &["name = 'a', mechanism = 'msrp'", "name = 'b', mechanism = 'msrp'"]))
    };
    assert_eq!(with(2), [290, 200, 120]);
    // While `x` spins, `z` cannot run on its core and hold `b`: 100 + 100, and 90 + 30 for `z`.
    assert_eq!(with(0)[0], 320);
}
