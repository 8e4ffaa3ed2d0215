//! Finds out what a kernel's launches have in common that a better variant could assume.

use std::time::Duration;

use crate::launch::facts::{Assumptions, Constant, Observed};

/// How long launches on LLVM's code have run with things that a variant could assume.
#[derive(Default)]
pub struct Stability {
    /// Time on variants that assume less than their launches showed.
    loose: Duration,
    /// Each integer argument's last value, and the time and launches since it changed.
    steady: Vec<(Constant, Duration, u32)>,
}

impl Stability {
    /// Counts time that a launch spent on a variant that assumes `used`.
    pub fn record(&mut self, launch: Observed, used: &Assumptions, spent: Duration) {
        if used.facts != launch.facts {
            self.loose += spent;
        }
        for (index, &integer) in launch.layout.integers.iter().enumerate() {
            let now = launch.constant(integer);
            match self.steady.get_mut(index) {
                Some((last, time, launches)) if *last == now => {
                    (*time, *launches) = (*time + spent, launches.saturating_add(1));
                }
                Some(entry) => *entry = (now, spent, 1),
                None => self.steady.push((now, spent, 1)),
            }
        }
    }

    /// What a better variant than `used` may assume, once that has held for the time that is `due`.
    pub fn propose(
        &mut self,
        launch: Observed,
        used: &Assumptions,
        due: Duration,
    ) -> Option<Assumptions> {
        let steady = self.steady.iter().filter(|it| it.1 >= due && it.2 > 2).map(|it| it.0);
        let gains_constants = steady.clone().any(|it| !used.constants.contains(&it));
        if !gains_constants && self.loose < due / 8 {
            return None;
        }
        let mut assumed = launch.assumptions();
        assumed.constants.extend(steady);
        self.loose = Duration::ZERO;
        Some(assumed)
    }
}
