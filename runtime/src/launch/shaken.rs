//! The order of the tiles and work-items of a shaken launch.
//!
//! One thread runs all tiles, so that a seed gives the same order every time. A kernel that may wait
//! keeps the device's promises of forward progress: its tiles start in their usual order, and each
//! gets a thread if the device has enough.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use ferrocl_system::shaking::{Shuffle, mix};

use crate::pool::Tiles;

/// Counts a kernel's shaken launches, each of which gets another order.
#[derive(Default)]
pub struct Shaker(AtomicU64);

impl Shaker {
    pub fn next_launch(&self, seed: u64, tiles: u64, may_wait: bool) -> Shaken {
        let key = mix(seed, self.0.fetch_add(1, Relaxed));
        Shaken { key, tiles: (!may_wait).then(|| Shuffle::new(tiles, key)) }
    }
}

#[derive(Clone, Copy)]
pub struct Shaken {
    key: u64,
    tiles: Option<Shuffle>,
}

impl Shaken {
    /// How the tiles are shared among the device's threads.
    pub fn share(tiles: Tiles, threads: usize) -> Tiles {
        let may_wait = tiles.may_wait && tiles.count <= threads as u64;
        Tiles { may_wait, spared_threads: threads - 1, ..tiles }
    }

    /// Gives the tile that runs at a position, and chooses the order of its work-items.
    pub fn enter(&self, position: u64) -> u64 {
        let tile = self.tiles.map_or(position, |tiles| tiles.at(position));
        ferrocl_support::choose_turns(mix(!self.key, tile));
        tile
    }
}
