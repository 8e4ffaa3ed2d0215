//! What all parts of shaking share: the seed, and the choices that follow from it.

use std::hash::{BuildHasher, RandomState};

/// Seeds that Ferrocl picks are short enough to type.
const LARGEST_PICKED_SEED: u64 = 999_999_999;

/// A seed that differs from run to run. It is never 0, which turns shaking off.
pub fn pick_seed() -> u64 {
    1 + RandomState::new().hash_one(()) % LARGEST_PICKED_SEED
}

/// A number that looks random, and is the same for the same key and salt.
pub fn mix(key: u64, salt: u64) -> u64 {
    let round = |word: u64, factor: u64| (word ^ word >> 30).wrapping_mul(factor);
    let word = round(key, 0x9E37_79B9_7F4A_7C15).wrapping_add(salt).wrapping_add(1);
    let word = round(round(word, 0xBF58_476D_1CE4_E5B9), 0x94D0_49BB_1331_11EB);
    word ^ word >> 31
}

/// Another order of the numbers below a count, which needs no table.
///
/// Programs most often rely on the lowest or the highest number to come first or last. So neither
/// does, as far as the count allows.
#[derive(Clone, Copy)]
pub struct Shuffle {
    count: u64,
    keys: [u64; 3],
}

impl Shuffle {
    /// The count is not 0.
    pub fn new(count: u64, key: u64) -> Self {
        let last = count - 1;
        let with =
            |attempt: u64| Self { count, keys: [0, 1, 2].map(|it| mix(key, 3 * attempt + it)) };
        let suits = |order: &Self| match [0, last].map(|position| order.at(position)) {
            _ if count == 1 => true,
            ends if count < 4 => ends[0] != 0 && ends[1] != last,
            ends => !ends.contains(&0) && !ends.contains(&last),
        };
        (0..256).map(with).find(suits).unwrap_or_else(|| with(0))
    }

    /// The number at a position below the count.
    pub fn at(&self, position: u64) -> u64 {
        // Each round permutes the numbers of this many bits, so repeating leads back below the count.
        let bits = (u64::BITS - (self.count - 1).leading_zeros()).max(4);
        let round = |number: u64, key: u64| {
            let number =
                number.wrapping_mul(key >> 16 | 1).wrapping_add(key) & u64::MAX >> (64 - bits);
            number ^ number >> (bits / 2)
        };
        let mut number = position;
        loop {
            number = self.keys.into_iter().fold(number, round);
            if number < self.count {
                return number;
            }
        }
    }
}

/// What tells people how to repeat a run, given the flag or the setting that takes its seed.
pub fn advice(seed: u64, option: &str) -> String {
    format!("the run was shaken with seed {seed}; {option}={seed} repeats it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shuffle_has_each_number_once_and_the_extremes_at_neither_end() {
        for (count, key) in
            (1..70).chain([255, 1000]).flat_map(|it| (0..20).map(move |key| (it, key)))
        {
            let shuffle = Shuffle::new(count, key);
            let mut order = Vec::from_iter((0..count).map(|position| shuffle.at(position)));
            let ends = [order[0], order[order.len() - 1]];
            assert!(count < 2 || (ends[0] != 0 && ends[1] != count - 1), "{order:?}");
            assert!(count < 4 || (ends[1] != 0 && ends[0] != count - 1), "{order:?}");
            order.sort_unstable();
            assert!(order.into_iter().eq(0..count));
        }
        assert!(Shuffle::new(u64::MAX, 1).at(7) != Shuffle::new(u64::MAX, 2).at(7));
    }
}
