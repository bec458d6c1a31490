//! The bounds against samples that are passed down schedules, and against worked examples.

use std::collections::VecDeque;

use fastrand::Rng;

use crate::analysis::offsets::tests::{Job, analyzed, play, task};
use crate::model::{ChainId, Communication, Model, PerTask, ResourceId};
use crate::time::Ns;

const MS: Ns = 1_000_000;

/// The longest reaction time and data age that the first chain shows in a schedule.
fn observed(model: &Model, jobs: &PerTask<Vec<Job>>) -> [Option<Ns>; 2] {
    // For each job of a stage: when it ends, when its result shows, and its newest and its oldest sample.
    type Result = (Ns, Ns, Option<(Ns, Ns)>);
    let (tasks, mut before) = (&model.chains[ChainId(0)].tasks, Vec::<Result>::new());
    for (at, &id) in tasks.iter().enumerate() {
        let (task, mut results) = (&model.tasks[id], Vec::new());
        let is_let = task.communication == Communication::Let;
        let receives = task.transfers.iter().find(|one| !one.send).filter(|_| at > 0 && tasks[at - 1] != id);
        let mut messages = VecDeque::new();
        for party in receives.iter().flat_map(|one| &model.queues[one.queue].senders) {
            for (nth, job) in jobs[party.task].iter().enumerate() {
                let sample = (party.task == tasks[at - 1]).then(|| before[nth].2).flatten();
                messages.extend(std::iter::repeat_n((job.finish, sample), party.count as usize));
            }
        }
        messages.make_contiguous().sort_by_key(|&(sent, _)| sent);
        let mut sample = None;
        for (nth, job) in jobs[id].iter().enumerate() {
            let read = if is_let { job.arrival } else { job.start };
            sample = if at == 0 {
                Some((read, read))
            } else if tasks[at - 1] == id {
                nth.checked_sub(1).and_then(|earlier| before[earlier].2)
            } else if let Some(receives) = receives {
                let waiting =
                    messages.iter().take(receives.count as usize).filter(|one| one.0 <= job.start).count();
                let taken: Vec<(Ns, Ns)> = messages.drain(..waiting).filter_map(|one| one.1).collect();
                let kept = sample.map(|(newest, _)| (newest, newest));
                taken.last().map_or(kept, |last| Some((last.0, taken[0].1)))
            } else {
                before[..before.partition_point(|result| result.1 <= read)].last().and_then(|result| result.2)
            };
            let shows = job.finish.max(if is_let { job.arrival + task.deadline } else { 0 });
            results.push((job.finish, shows, sample));
        }
        before = results;
    }
    // The writers' last jobs are cut off.
    let end = tasks.iter().map(|&task| jobs[task].last().map_or(0, |job| job.arrival)).min().unwrap();
    before.retain(|result| result.0 <= end);
    let reaction = before.windows(2).filter_map(|pair| Some(pair[1].1 - pair[0].2?.0)).max();
    [reaction, before.iter().filter_map(|result| Some(result.1 - result.2?.1)).max()]
}

/// A chain through all but the last of its tasks. If it is `odd`, they are of all kinds, with queues between some.
fn chain(random: &mut Rng, odd: bool) -> String {
    let (count, mut text) = (random.usize(3..6), String::new());
    let by_queue: Vec<_> = (0..count).map(|at| odd && at + 2 < count && random.u8(..4) == 0).collect();
    let mut members = Vec::new();
    for at in 0..count {
        text += &task(random, at, 2, count as u64, odd);
        let kind = if odd { ["direct", "implicit", "let"][random.usize(..3)] } else { "let" };
        text += &format!("communication = '{kind}'\ndeadline = '{}ns'\n", random.u64(4..50));
        if at + 1 == count {
            let rival = by_queue.iter().position(|&is_queue| is_queue).filter(|_| random.bool());
            text.extend(rival.map(|queue| format!("sends = 'q{queue}'\n")));
            break;
        }
        members.extend(vec![format!("t{at}"); 1 + usize::from(random.u8(..8) == 0)]);
        text += &if by_queue[at] { format!("sends = 'q{at}'\n") } else { format!("writes = 'r{at}'\n") };
        text += &match at.checked_sub(1) {
            Some(at) if by_queue[at] => {
                format!("receives = {{ queue = 'q{at}', count = {} }}\n", random.u8(1..4))
            }
            Some(at) => format!("reads = 'r{at}'\n"),
            None => String::new(),
        };
    }
    for (at, &is_queue) in by_queue.iter().enumerate() {
        let table =
            if is_queue { "[[queue]]\nname = 'q" } else { "[[resource]]\nmechanism = 'dbp'\nname = 'r" };
        text += &format!("{table}{at}'\nsize = 1\n");
    }
    format!("{text}[[chain]]\nname = 'c'\ntasks = {members:?}\n")
}

fn latencies(text: &str) -> [Option<Ns>; 2] {
    let bound = &analyzed(text).1.chains[ChainId(0)];
    [bound.reaction, bound.age]
}

#[test]
fn chains_of_logical_execution_times_are_exact() {
    let mut compared = 0;
    for seed in 0..300 {
        let text = format!("cores = 2\nsynchronized = true\n{}", chain(&mut Rng::with_seed(seed), false));
        let (model, bounds) = analyzed(&text);
        if bounds.schedulable {
            assert_eq!(latencies(&text), observed(&model, &play(&model, 1200, None)), "{text}");
            compared += 1;
        }
    }
    assert!(compared > 150, "{compared}");
}

#[test]
fn no_schedule_with_early_ends_exceeds_a_bound() {
    let (mut compared, mut close, mut with_queues) = (0, 0, 0);
    for seed in 0..900 {
        let random = &mut Rng::with_seed(seed);
        let text = format!("cores = 2\nsynchronized = {}\n{}", seed % 3 > 0, chain(random, true));
        // Some receivers cannot keep up.
        let Ok(model) = Model::parse("test", &format!("format = 1\n{text}")) else { continue };
        for (seen, bound) in
            observed(&model, &play(&model, 2000, Some(random))).into_iter().zip(latencies(&text))
        {
            let Some((seen, bound)) = seen.zip(bound) else { continue };
            assert!(seen <= bound, "{seen} is above {bound} in\n{text}");
            compared += 1;
            close += u32::from(10 * seen >= 9 * bound);
            with_queues += u32::from(!model.queues.is_empty());
        }
    }
    assert!(close > compared / 2 && with_queues > 150, "{close} and {with_queues} of {compared}");
}

/// `a` and `b` with these further keys, and a chain from the one to the other.
fn pair(a: &str, b: &str, more: &str) -> String {
    let task = |name, priority, keys| {
        format!("[[task]]\nname = '{name}'\npriority = {priority}\nperiod = '10ms'\nwcet = '1ms'\n{keys}\n")
    };
    format!(
        "cores = 1\n{}{}{more}\n[[chain]]\nname = 'c'\ntasks = ['a', 'b']\n",
        task("a", 2, a),
        task("b", 1, b)
    )
}

const QUEUE: &str = "[[queue]]\nname = 'q'\nsize = 4\n";
const RESOURCE: &str = "[[resource]]\nname = 'r'\nsize = 4\nmechanism = 'msrp'\n";
const THIRD: &str = "[[task]]\nname = 'third'\npriority = 0\nperiod = '10ms'\nwcet = '1ms'\n";

#[test]
fn a_chain_through_a_queue_counts_the_backlog() {
    let late = pair("sends = 'q'", "receives = 'q'\noffset = '50ms'", QUEUE);
    for model in [late.clone(), format!("synchronized = true\n{late}")] {
        assert_eq!(latencies(&model), [Some(62 * MS), Some(52 * MS)]);
    }
    let prompt = pair("sends = 'q'", "receives = 'q'", QUEUE);
    assert_eq!(latencies(&format!("synchronized = true\n{prompt}")), [Some(12 * MS), Some(2 * MS)]);
    // The fourth of a burst is taken three visits after the first.
    let burst = pair("sends = 'q'\nburst = { count = 4 }\nmax_gap = '10ms'", "receives = 'q'", QUEUE);
    let (_, bounds) = analyzed(&burst.replacen("period = '10ms'", "period = '40ms'", 1));
    assert_eq!(
        bounds.chains[ChainId(0)].reaction,
        bounds.responses.raw[1].map(|response| 50 * MS + response)
    );
}

#[test]
fn a_value_that_may_never_arrive_has_no_bound() {
    let dropping = format!("{QUEUE}capacity = 1\nwhen_full = 'drop_newest'");
    for (text, reason) in [
        (pair("", "", ""), "`b` reads nothing that `a` writes"),
        (
            pair("writes = 'r'", "reads = 'r'", &format!("{THIRD}writes = 'r'\n{RESOURCE}")),
            "`third` also writes `r`",
        ),
        (pair("writes = 'r'", "reads = 'r'\nwrites = 'r'", RESOURCE), "`b` also writes `r`"),
        (
            pair("sends = 'q'", "receives = 'q'", &format!("{THIRD}receives = 'q'\n{QUEUE}")),
            "`third` also receives",
        ),
        (pair("sends = { queue = 'q', count = 2 }", "receives = 'q'", &dropping), "`q` may overflow"),
    ] {
        let (model, bounds) = analyzed(&text);
        let bound = &bounds.chains[ChainId(0)];
        assert_eq!((bound.reaction, bound.age, bounds.schedulable), (None, None, true));
        assert!(bound.unbounded.unwrap().text(&model).starts_with(reason), "{reason}");
        assert!(!analyzed(&format!("{text}age = '1s'")).1.schedulable);
    }
}

#[test]
fn a_sure_link_beside_a_lossy_one_is_used_and_named() {
    let more = format!("{THIRD}writes = 'r'\n{RESOURCE}{QUEUE}");
    let (_, bounds) = analyzed(&pair("writes = 'r'\nsends = 'q'", "reads = 'r'\nreceives = 'q'", &more));
    assert_eq!(bounds.chains[ChainId(0)].reaction, Some(22 * MS));
    assert_eq!(bounds.assumptions[0].kind, "chain_links");
}

#[test]
fn an_age_limit_decides_the_verdict() {
    let text = pair("writes = 'r'", "reads = 'r'", RESOURCE);
    let verdicts =
        ["12ms", "11999999ns"].map(|limit| analyzed(&format!("{text}age = '{limit}'")).1.schedulable);
    assert_eq!(verdicts, [true, false]);
}

#[test]
fn flows_without_delay_add_no_period() {
    let line = |delay: u64| {
        let mut text = String::from("cores = 1\nsynchronized = true\n");
        for at in 0..5 {
            text += &format!(
                "[[task]]\nname = 't{at}'\npriority = -{at}\nperiod = '10ms'\nwcet = '1ms'\nwrites = 'r{at}'\n"
            );
            text.extend(
                (at > 0).then(|| format!("reads = {{ resource = 'r{}', delay = {delay} }}\n", at - 1)),
            );
            text += &format!("[[resource]]\nname = 'r{at}'\nsize = 4\nflow = true\nmechanism = 'dbp'\n");
        }
        latencies(&format!("{text}[[chain]]\nname = 'c'\ntasks = ['t0', 't1', 't2', 't3', 't4']"))
    };
    assert_eq!([line(0), line(1)], [[15, 5], [55, 45]].map(|times| times.map(|time| Some(time * MS))));
}

#[test]
fn a_follower_reads_its_own_job_unless_the_value_shows_later() {
    let line = |first: &str| {
        latencies(&format!(
            "cores = 3
            resource = [{{ name = 'r', size = 4, mechanism = 'dbp' }}]
            chain = [{{ name = 'c', tasks = ['a', 'join'] }}]
            task = [
                {{ name = 'a', core = 0, priority = 1, writes = 'r', {first} }},
                {{ name = 'b', core = 1, priority = 1, after = 'a', wcet = '2ms' }},
                {{ name = 'join', core = 2, priority = 1, after = ['a', 'b'], wcet = '1ms', reads = 'r' }},
            ]"
        ))
        .map(|time| time.unwrap() / MS)
    };
    assert_eq!(line("period = '10ms', wcet = '1ms'"), [14, 4]);
    assert_eq!(line("period = '10ms', wcet = '1ms', communication = 'let'"), [24, 14]);
    let modes =
        "max_gap = '30ms', modes = [{ period = '10ms', wcet = '1ms' }, { period = '20ms', wcet = '1ms' }]";
    assert_eq!(line(modes), [34, 4]);
    assert_eq!(line(&format!("{modes}, communication = 'let'")), [84, 54]);
}

#[test]
fn a_chain_with_a_huge_hyperperiod_is_still_bounded_and_says_so() {
    let (_, bounds) = analyzed(
        "cores = 2
        synchronized = true
        resource = [{ name = 'r', size = 4 }]
        chain = [{ name = 'c', tasks = ['a', 'b'] }]
        task = [
            { name = 'a', core = 0, priority = 1, period = '10000019ns', wcet = '1ms', communication = 'let', writes = 'r' },
            { name = 'b', core = 1, priority = 1, period = '10ms', wcet = '1ms', communication = 'let', reads = 'r' },
        ]",
    );
    assert_eq!(bounds.chains[ChainId(0)].age, Some(2 * 10_000_019 - 1 + 10 * MS));
    assert_eq!(bounds.assumptions[0].kind, "long_hyperperiod");
}

#[test]
fn copies_and_stamped_buffers_are_counted() {
    let buffers = |a: &str, b: &str, more: &str| {
        let text = pair(
            &format!("writes = {{ resource = 'r', count = 2 }}\n{a}"),
            &format!("reads = 'r'\n{b}"),
            &format!("{more}\n{RESOURCE}"),
        );
        let buffers = &analyzed(&text).1.buffers[ResourceId(0)];
        (buffers.count.unwrap(), buffers.bytes.unwrap(), buffers.per_writer.clone())
    };
    let (implicit, logical) = ("communication = 'implicit'", "communication = 'let'");
    assert_eq!(buffers(implicit, implicit, ""), (1, 12, vec![]));
    assert_eq!(buffers(logical, implicit, ""), (3, 16, vec![3]));
    assert_eq!(buffers(&format!("{logical}\ndeadline = '25ms'"), logical, ""), (5, 20, vec![5]));
    assert_eq!(buffers(logical, logical, &format!("{THIRD}writes = 'r'")), (6, 24, vec![3, 3]));
    // A sporadic reader may ask for any value of its last 2 ms.
    assert_eq!(
        buffers("", &format!("{logical}\narrival = 'sporadic'\nmax_gap = '20ms'"), ""),
        (4, 16, vec![4])
    );
}
