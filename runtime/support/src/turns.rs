//! The order in which the work-items of a shaken tile take their turns.

use std::cell::RefCell;

use ferrocl_system::shaking::Shuffle;

thread_local! {
    /// The key of the tile that this thread runs, and its order once the kernel has asked for that.
    static TILE: RefCell<(u64, Vec<u32>)> = const { RefCell::new((0, Vec::new())) };
}

/// Chooses the order for the next tile that this thread runs.
pub fn choose_turns(key: u64) {
    TILE.with_borrow_mut(|(known, order)| {
        *known = key;
        order.clear();
    });
}

/// The numbers below `count` in the tile's order. They are valid until the next call.
pub(crate) extern "C" fn turns(count: u64) -> *const u32 {
    TILE.with_borrow_mut(|(key, order)| {
        if order.len() as u64 != count {
            let shuffle = Shuffle::new(count, *key);
            order.clear();
            order.extend((0..count).map(|position| shuffle.at(position) as u32));
        }
        order.as_ptr()
    })
}
