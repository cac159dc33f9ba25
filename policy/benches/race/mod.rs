//! Timing several contenders so that they can be compared on a shared machine, whose speed drifts
//! over seconds.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

/// A contender's name, and one pass of it over the input.
pub type Pass<'a> = (&'static str, Box<dyn Fn() + 'a>);

/// Few samples are enough, since the turns follow.
pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args()
}

/// The seconds of the fastest run of each pass, or NaN if the command line leaves it out.
pub fn race(criterion: &mut Criterion, group: &str, passes: &[Pass<'_>]) -> Vec<f64> {
    let mut fastest = vec![f64::NAN; passes.len()];
    let run = |pass: &dyn Fn(), fastest: &mut f64| {
        let seconds = once(pass);
        *fastest = fastest.min(seconds);
        Duration::from_secs_f64(seconds)
    };
    for ((name, pass), fastest) in passes.iter().zip(&mut fastest) {
        criterion.benchmark_group(group).sampling_mode(SamplingMode::Flat).bench_function(
            *name,
            |bencher| {
                bencher.iter_custom(|count| (0..count).map(|_| run(pass, fastest)).sum());
            },
        );
    }
    // Then they take short turns. A quick pass repeats, since its first run finds the caches cold.
    for _ in 0..20 {
        for ((_, pass), fastest) in
            passes.iter().zip(&mut fastest).filter(|(_, fastest)| !fastest.is_nan())
        {
            for _ in 0..if *fastest < 0.1 { 4 } else { 1 } {
                run(pass, fastest);
            }
        }
    }
    fastest
}

pub fn once(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}
