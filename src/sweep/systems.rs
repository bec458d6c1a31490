//! The random systems of section IV of the paper, as model text with the mechanisms left open.

use std::fmt::Write;
use std::ops::RangeInclusive;

use fastrand::Rng;

const PERIODS_MS: [u64; 10] = [5, 10, 20, 40, 50, 100, 200, 400, 500, 1000];
const SIZES: [u64; 7] = [1, 4, 24, 48, 128, 256, 512];
/// Table I: for each of [`SIZES`] and each core, the cycles of a read and of a write.
const CYCLES: [[[u64; 2]; 2]; 7] = [
    [[8, 9], [20, 22]],
    [[14, 16], [48, 60]],
    [[93, 102], [276, 280]],
    [[180, 200], [540, 544]],
    [[480, 522], [1318, 1322]],
    [[944, 1011], [2606, 2632]],
    [[1845, 2074], [5182, 5246]],
];
const MEGAHERTZ: u64 = 120;

/// How much the tasks communicate.
#[derive(Clone, Copy, Debug)]
pub struct Scheme {
    pub name: &'static str,
    /// The probabilities of 1 to 5 readers, in tenths.
    readers: [u8; 5],
    /// The probabilities of each of [`SIZES`], in tenths.
    sizes: [u8; 7],
}

pub const SCHEMES: [Scheme; 3] = [
    Scheme { name: "light", readers: [5, 4, 1, 0, 0], sizes: [3, 3, 2, 0, 2, 0, 0] },
    Scheme { name: "medium", readers: [2, 3, 3, 2, 0], sizes: [1, 3, 3, 0, 2, 1, 0] },
    Scheme { name: "heavy", readers: [1, 2, 3, 3, 1], sizes: [1, 2, 2, 1, 2, 1, 1] },
];

#[derive(Clone, Debug)]
pub struct Recipe {
    /// `None`: any of them.
    pub scheme: Option<Scheme>,
    /// Whether a task's sections take 1% to 10% of its wcet. Otherwise each takes its time in table I.
    pub random_lengths: bool,
    /// The load of each core is drawn from this range, in percent.
    pub load: RangeInclusive<u64>,
    /// `None`: one for each task. Otherwise this many, each shared across the cores.
    pub resources: Option<usize>,
}

struct Task {
    core: usize,
    period: u64,
    wcet: u64,
    /// A resource, whether it is written, and the length.
    accesses: Vec<(usize, bool, u64)>,
}

impl Recipe {
    /// The paper's systems for judging its heuristic: 20 global resources, and random lengths.
    pub fn for_selection() -> Self {
        Self { scheme: None, random_lengths: true, load: 45..=95, resources: Some(20) }
    }

    /// Two cores with 4 to 20 tasks each, at rate-monotonic priorities.
    pub fn system(&self, seed: u64) -> String {
        let random = &mut Rng::with_seed(seed);
        let any = SCHEMES[random.usize(..SCHEMES.len())];
        let scheme = self.scheme.unwrap_or(any);
        let load = self.load.start() + random.u64(..1000) * (self.load.end() - self.load.start() + 1) / 1000;
        let mut tasks: Vec<Task> = (0..2).flat_map(|core| tasks_of(core, load, random)).collect();
        tasks.sort_by_key(|task| task.period);

        let mut resources = String::new();
        for resource in 0..self.resources.unwrap_or(tasks.len()) {
            let writer = if self.resources.is_some() { random.usize(..tasks.len()) } else { resource };
            let (size, count) = (draw(&scheme.sizes, random), 1 + draw(&scheme.readers, random));
            let readers = loop {
                let readers = random.choose_multiple((0..tasks.len()).filter(|&task| task != writer), count);
                if self.resources.is_none()
                    || readers.iter().any(|&task| tasks[task].core != tasks[writer].core)
                {
                    break readers;
                }
            };
            for user in readers.into_iter().chain([writer]) {
                let cycles = CYCLES[size][tasks[user].core][usize::from(user == writer)];
                tasks[user].accesses.push((resource, user == writer, (cycles * 1000).div_ceil(MEGAHERTZ)));
            }
            _ = write!(resources, "\n[[resource]]\nname = \"r{resource}\"\nsize = {}\n", SIZES[size]);
        }

        let mut text = String::from("format = 1\ncores = 2\n");
        let count = tasks.len();
        for (at, task) in tasks.iter_mut().enumerate() {
            if self.random_lengths {
                let total = task.wcet * random.u64(100..=1000) / 10_000;
                let lengths = split(total, task.accesses.len(), random);
                task.accesses.iter_mut().zip(lengths).for_each(|(access, length)| access.2 = length);
            }
            let wcet = task.wcet.max(task.accesses.iter().map(|access| access.2).sum()).max(1);
            _ = write!(
                text,
                "\n[[task]]\nname = \"t{at}\"\nperiod = \"{}ns\"\nwcet = \"{wcet}ns\"\n",
                task.period
            );
            _ = writeln!(text, "core = {}\npriority = {}", task.core, count - at);
            for (key, write) in [("reads", false), ("writes", true)] {
                let accesses = task.accesses.iter().filter(|access| access.1 == write);
                let items: Vec<_> = accesses
                    .map(|(resource, _, length)| {
                        format!("{{ resource = \"r{resource}\", length = \"{length}ns\" }}")
                    })
                    .collect();
                _ = writeln!(text, "{key} = [{}]", items.join(", "));
            }
        }
        text + &resources
    }
}

fn tasks_of(core: usize, percent: u64, random: &mut Rng) -> Vec<Task> {
    let millionths = split(percent * 10_000, random.usize(4..=20), random);
    let task = |millionths| {
        let milliseconds = PERIODS_MS[random.usize(..PERIODS_MS.len())];
        Task { core, period: milliseconds * 1_000_000, wcet: milliseconds * millionths, accesses: Vec::new() }
    };
    millionths.into_iter().map(task).collect()
}

/// `total` in so many `parts`, with every such split equally likely.
fn split(total: u64, parts: usize, random: &mut Rng) -> Vec<u64> {
    let mut cuts: Vec<u64> = (1..parts).map(|_| random.u64(..=total)).chain([0, total]).collect();
    cuts.sort_unstable();
    cuts.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

/// A position, drawn with these probabilities in tenths.
fn draw(tenths: &[u8], random: &mut Rng) -> usize {
    let mut left = random.u8(..10);
    tenths.iter().take_while(|&&share| left.checked_sub(share).map(|rest| left = rest).is_some()).count()
}
