//! Finding bursts in the instants at which a task's jobs came.

use crate::time::Ns;

const MOST_IN_A_BURST: usize = 256;
/// So many whole bursts must have been seen.
const FEWEST_BURSTS: usize = 3;

/// No half-open `window` held more than `count` instants, and no two were closer than `gap`.
#[derive(Debug, PartialEq, Eq)]
pub struct Burst {
    pub count: u64,
    pub window: Ns,
    pub gap: Ns,
    /// Whether a good part of the instants came in bursts. After a stall, those of a periodic loop do too.
    pub is_usual: bool,
}

/// The burst that gives the least load, if that is at most half of what the least gap gives.
pub fn find(instants: &[Ns]) -> Option<Burst> {
    let spans = |jobs: usize| instants.iter().zip(&instants[jobs..]).map(|(first, last)| last - first);
    let most = (instants.len() / FEWEST_BURSTS).min(MOST_IN_A_BURST);
    let least: Vec<Ns> = (0..=most).map(|jobs| spans(jobs).min().unwrap_or(0)).collect();
    let each = |count: usize| least[count] / count as Ns;
    // One more arrival than a burst has must wait for the next burst.
    let counts = (2..=most)
        .filter(|&count| least[count] / 2 >= least[count - 1] && each(count) / 2 >= least[1].max(1));
    // Several bursts together may seem a little better than one.
    let best = counts.clone().map(each).max()?;
    let count = counts.into_iter().find(|&count| each(count) >= best - best / 10)?;
    let close = spans(1).filter(|&gap| gap < each(count) / 2).count();
    Some(Burst {
        count: count as u64,
        window: least[count],
        gap: least[1],
        is_usual: close >= instants.len() / 4,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_largest_burst_and_none_in_even_or_scattered_arrivals() {
        let mut random = fastrand::Rng::with_seed(1);
        let sizes = (0..50).map(|round| (round, if round == 7 { 4 } else { random.u64(1..=3) }));
        let bursts: Vec<_> =
            sizes.flat_map(|(round, size)| (0..size).map(move |at| round * 5000 + at * 100)).collect();
        let found = find(&bursts).unwrap();
        assert_eq!((found.count, found.gap, found.is_usual), (4, 100, true));
        assert!((4700..=5000).contains(&found.window));

        let mut now = 0;
        let scattered = (0..300).map(|_| {
            now += random.u64(1000..3000);
            now
        });
        for instants in [scattered.collect(), (0..300).map(|at| at * 1000).collect(), vec![5; 30], vec![]] {
            assert_eq!(find(&instants), None);
        }
    }
}
