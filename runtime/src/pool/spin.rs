//! Waiting without sleeping, for things that are about to happen.

use std::time::{Duration, Instant};

/// How long a thread spins before it sleeps: about what a sleep and a wake-up cost.
const SPIN: Duration = Duration::from_micros(40);

/// Spins for a short while, and tells whether `done` came true in that time.
pub fn spin_until(done: impl Fn() -> bool) -> bool {
    if done() {
        return true;
    }
    let start = Instant::now();
    while start.elapsed() < SPIN {
        for _ in 0..16 {
            if done() {
                return true;
            }
            std::hint::spin_loop();
        }
    }
    false
}
