//! Writes prefetches for the cache lines of a packet.

use ferrocl_ir::{Op, Value};

use super::Widener;
use crate::vector::prefetch::LINE_BYTES;
use crate::vector::sweeps;

impl Widener<'_> {
    /// Prefetches the cache lines of each row, if its lanes lie close together.
    pub(super) fn prefetch(&mut self, address: Value) {
        let shape = self.shape(address);
        if !shape.is_exact() || shape.stride.unsigned_abs() > 16 {
            return;
        }
        let span = shape.stride.abs() * i64::from(self.lanes);
        for row in 0..self.rows_of(shape) {
            let first = self.scalar(address, row);
            // A row seldom starts where a line does.
            let last = (span > 16).then_some(span - shape.stride.abs());
            let lines = (0..span.max(1)).step_by(LINE_BYTES as usize).chain(last);
            self.prefetch_lines(first, shape.stride, lines);
        }
    }

    /// Prefetches what a later packet will load in a [sweep](sweeps).
    pub(super) fn prefetch_sweep(&mut self, address: Value) {
        let shape = self.shape(address);
        let span = shape.stride.abs() * i64::from(self.lanes);
        for row in 0..self.rows_of(shape) {
            let first = if shape.has_scalar() {
                self.scalar(address, row)
            } else {
                let addresses = self.addresses(address, row);
                self.lane_address(addresses, 0)
            };
            let ahead = sweeps::distance(shape.stride);
            let lines = (ahead..ahead + span).step_by(LINE_BYTES as usize);
            self.prefetch_lines(first, shape.stride, lines);
        }
    }

    /// Prefetches at these distances from `first`, in the direction of the stride.
    fn prefetch_lines(&mut self, first: Value, stride: i64, distances: impl Iterator<Item = i64>) {
        for distance in distances {
            let line = self.builder.offset_bytes(first, distance * stride.signum());
            self.builder.effect(Op::Prefetch, &[line]);
        }
    }
}
