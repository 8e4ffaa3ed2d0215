//! Whether a rival is faster than the leader, from noisy timings of both.

use std::time::Duration;

/// The timings of each side before a verdict may fall, and at which it must.
const FEWEST_TIMINGS: usize = 10;
const MOST_TIMINGS: usize = 400;

/// The share of the time that a rival must save.
const LEAST_GAIN: f32 = 0.05;

/// How many standard errors apart two means must lie.
const CERTAINTY: f32 = 3.0;

/// A rival whose best timing is this many times the leader's worst needs no further ones.
const HOPELESS: f32 = 2.5;

/// Longer than the system keeps a thread off its core.
const LONGEST_INTERRUPTION: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Verdict {
    pub has_won: bool,
    /// The rival's time as a share of the leader's.
    pub share: f32,
}

/// The verdict, once it is clear, on timings of the leader and of a rival that has `lost` this much.
pub fn verdict(timings: &mut [Vec<f32>; 2], lost: Duration) -> Option<Verdict> {
    let worst = timings[0].iter().copied().reduce(f32::max)?;
    let best = timings[1].iter().copied().reduce(f32::min)?;
    if best > HOPELESS * worst && (timings[1].len() > 1 || lost > LONGEST_INTERRUPTION) {
        return Some(Verdict { has_won: false, share: best / worst });
    }
    let count = timings[0].len().min(timings[1].len());
    if count < FEWEST_TIMINGS {
        return None;
    }
    let [(leader, leader_variance), (rival, rival_variance)] =
        timings.each_mut().map(|side| mean_and_its_variance(side));
    let gain = leader * (1.0 - LEAST_GAIN) - rival;
    let is_clear = gain.abs() > CERTAINTY * (leader_variance + rival_variance).sqrt();
    (is_clear || count >= MOST_TIMINGS)
        .then_some(Verdict { has_won: gain > 0.0, share: rival / leader })
}

/// The longest tenth is left out, as it holds the turns in which the thread was interrupted.
fn mean_and_its_variance(timings: &mut [f32]) -> (f32, f32) {
    timings.sort_by(f32::total_cmp);
    let kept = &timings[..timings.len() - timings.len().div_ceil(10)];
    let count = kept.len() as f32;
    let mean = kept.iter().sum::<f32>() / count;
    (mean, kept.iter().map(|time| (time - mean).powi(2)).sum::<f32>() / (count * (count - 1.0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on a rival that takes this share of the time, and the timings that it needed.
    fn race(share: f32, spread: f32) -> (bool, usize) {
        let (mut random, mut timings) = (fastrand::Rng::with_seed(1), [Vec::new(), Vec::new()]);
        loop {
            for (side, mean) in timings.iter_mut().zip([1.0, share]) {
                let interruption = if random.u8(..40) == 0 { 1000.0 } else { 0.0 };
                side.push(mean * (1.0 + spread * random.f32()) + interruption);
            }
            if let Some(Verdict { has_won, .. }) = verdict(&mut timings, Duration::ZERO) {
                return (has_won, timings[0].len());
            }
        }
    }

    #[test]
    fn a_clear_difference_is_settled_quickly_in_spite_of_interruptions() {
        assert!(matches!(race(0.5, 0.1), (true, ..30)));
        assert!(matches!(race(3.0, 0.1), (false, ..30)));
    }

    #[test]
    fn a_rival_that_is_far_behind_loses_at_once_unless_an_interruption_could_explain_it() {
        let loses = |rival: &[f32], milliseconds| {
            let mut timings = [vec![1.0, 1.2], rival.to_vec()];
            verdict(&mut timings, Duration::from_millis(milliseconds)).is_some_and(|it| !it.has_won)
        };
        assert!(loses(&[10.0, 9.0], 1) && loses(&[10.0], 200));
        assert!(!loses(&[10.0], 4) && !loses(&[10.0, 1.5], 200));
    }

    #[test]
    fn uneven_tiles_take_more_timings_and_an_equal_rival_loses() {
        assert!(matches!(race(0.7, 20.0), (true, 30..)));
        assert!(matches!(race(1.0, 0.5), (false, _)));
    }
}
