//! Ranges of many groups that are columns or have few work-items, which a device may run side by side.

use fastrand::Rng;

use crate::syntax::Range;

pub fn range(rng: &mut Rng) -> Range {
    let shapes =
        [[1, 1, 1], [2, 1, 1], [5, 1, 1], [8, 1, 1], [1, 4, 1], [1, 7, 1], [2, 2, 1], [1, 2, 3]];
    let local = shapes[rng.usize(..shapes.len())];
    let rows = rng.usize(1..3);
    let groups = [rng.usize(64..90) / rows, rows, 1];
    let global = [0, 1, 2].map(|axis| groups[axis] * local[axis]);
    let dimensions = global.iter().rposition(|&size| size > 1).map_or(1, |axis| axis + 1);
    let offset = [[0, 0, 0, 3, (1 << 32) - 9][rng.usize(..5)], 0, 0];
    Range { dimensions, offset, global, local: Some(local) }
}
