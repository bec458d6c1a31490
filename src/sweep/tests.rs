use super::systems::{Recipe, SCHEMES};
use super::*;

fn sweep(seed: u64, systems: usize) -> Sweep<'static> {
    Sweep { seed, systems, platform: None, model: None, on_progress: &|_, _| () }
}

fn curve(chart: &Chart, name: &str) -> Vec<f64> {
    chart.curves.iter().find(|curve| curve.0 == name).unwrap().1.iter().flatten().copied().collect()
}

fn never_above(chart: &Chart, lower: &str, upper: &str) -> bool {
    curve(chart, lower).iter().zip(curve(chart, upper)).all(|(&lower, upper)| lower <= upper)
}

#[test]
fn systems_follow_the_papers_distributions() {
    // The means of the paper's probabilities of readers and of sizes.
    for (scheme, (readers, size)) in SCHEMES.into_iter().zip([(1.6, 31.9), (2.5, 59.7), (3.1, 112.9)]) {
        let recipe = Recipe { scheme: Some(scheme), random_lengths: true, load: 70..=70, resources: None };
        let models: Vec<_> =
            (0..200).map(|seed| Model::parse("system", &recipe.system(seed)).unwrap()).collect();
        let resources = || models.iter().flat_map(|model| &model.resources);
        assert!(
            (mean(resources().map(|one| one.readers.len() as f64)).unwrap() / readers - 1.0).abs() < 0.03
        );
        assert!((mean(resources().map(|one| one.size as f64)).unwrap() / size - 1.0).abs() < 0.08);
        for (model, core) in models.iter().zip([0, 1].repeat(100)) {
            let tasks: Vec<_> =
                model.tasks.iter().filter(|task| task.cores == [crate::model::CoreId(core)]).collect();
            assert!((4..=20).contains(&tasks.len()));
            assert!(
                (tasks.iter().map(|task| task.wcet as f64 / task.period as f64).sum::<f64>() - 0.7).abs()
                    < 1e-4
            );
            assert!(
                tasks.iter().all(
                    |task| task.accesses.iter().flat_map(|one| one.length).sum::<u64>() <= task.wcet / 10
                )
            );
        }
    }
}

#[test]
fn the_seed_alone_decides_the_figures() {
    let [first, again, other] = [1, 1, 2].map(|seed| sweep(seed, 3).run(Experiment::Memory).unwrap());
    assert_eq!(first, again);
    assert_ne!(first, other);
    assert!(
        first
            .iter()
            .all(|chart| never_above(chart, "hybrid", "dbp") && never_above(chart, "locks", "hybrid"))
    );
}

#[test]
fn the_tight_analysis_accepts_all_that_the_classic_one_does() {
    let charts = sweep(1, 2).run(Experiment::Schedulability).unwrap();
    for chart in &charts[..6] {
        assert!(never_above(chart, "msrp, classic", "msrp") && never_above(chart, "mpcp, classic", "mpcp"));
    }
    assert!(never_above(&charts[6], "msrp", "best mix of locks"));
}

#[test]
fn the_papers_platform_copies_no_faster_than_its_table() {
    let platform = Platform::parse("board", include_str!("../../examples/mpc5668g.toml")).unwrap();
    let recipe = Recipe { random_lengths: false, ..Recipe::for_selection() };
    for model in (0..20).map(|seed| Model::parse("system", &recipe.system(seed)).unwrap()) {
        for access in model.tasks.iter().flat_map(|task| &task.accesses) {
            assert!(access.length.unwrap() <= platform.costs.copying(model.resources[access.resource].size));
        }
    }
}

#[test]
fn a_title_stays_text_and_a_missing_figure_stays_empty() {
    let chart = Chart::new("name".into(), "<b> & co".into(), ["x", "y"], &[1.0, 2.0]);
    let chart = chart.with(&["a, b"], |_, point| [Some(0.5), None][point]);
    assert!(chart.svg().unwrap().contains("&lt;b&gt; &amp; co"));
    let mut csv = Vec::new();
    chart.write_csv(&mut csv).unwrap();
    assert_eq!(csv, b"x,\"a, b\"\n1,0.50\n2,\n");
}
