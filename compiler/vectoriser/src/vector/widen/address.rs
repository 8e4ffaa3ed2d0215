//! The addresses of a row's lanes, for the accesses that take them one by one.

use ferrocl_ir::{BinaryOp, Conversion, Op, Predicate, Scalar, Value};

use super::Widener;
use crate::vector::linear::LONGEST_CHAIN;

/// An address for each lane.
#[derive(Clone, Copy)]
pub enum Addresses {
    Strided {
        first: Value,
        stride: i64,
    },
    /// `base + indices * scale` with 32-bit indices, which halves the work of a gather.
    Indexed {
        base: Value,
        indices: Value,
        scale: i64,
    },
    Pointers(Value),
}

impl Widener<'_> {
    pub(super) fn addresses(&mut self, address: Value, row: usize) -> Addresses {
        let shape = self.shape(address);
        if shape.is_exact() && shape.stride.unsigned_abs() < 1 << 24 {
            return Addresses::Strided { first: self.scalar(address, row), stride: shape.stride };
        }
        self.indexed(address, row).unwrap_or_else(|| Addresses::Pointers(self.vector(address, row)))
    }

    /// Within a small object, the distance between two valid pointers fits 32 bits.
    fn indexed(&mut self, address: Value, row: usize) -> Option<Addresses> {
        let (mut flat, mut varying) = (Vec::new(), Vec::new());
        let mut root = address;
        while !self.shape(root).is_flat() {
            let is_near = flat.len() + varying.len() < LONGEST_CHAIN;
            let inst =
                self.definitions.inst(root).filter(|_| self.config.small_objects && is_near)?;
            let Op::Offset { scale } = inst.op else { return None };
            let is_outer = varying.is_empty() && self.shape(inst.args[1]).is_flat();
            if is_outer { &mut flat } else { &mut varying }.push((inst.args[1], scale));
            root = inst.args[0];
        }
        let mut base = self.scalar(root, row);
        for (index, scale) in flat {
            let index = self.scalar(index, row);
            base = self.builder.offset(base, index, scale);
        }
        let scale = 1 << varying.iter().map(|(_, scale)| scale.trailing_zeros()).min()?.min(3);
        let mut indices = self.builder.constant(self.wide(Scalar::I32), 0);
        for (index, factor) in varying {
            let index = self.vector(index, row);
            let index = self.builder.resize(Conversion::Truncate, index, Scalar::I32);
            let term = self.builder.binary_constant(BinaryOp::Mul, index, (factor / scale) as u64);
            indices = self.builder.binary(BinaryOp::Add, indices, term);
        }
        Some(Addresses::Indexed { base, indices, scale })
    }

    /// The addresses as a vector, moved on by some bytes.
    pub(super) fn pointers(&mut self, addresses: Addresses, bytes: u32) -> Value {
        match addresses {
            Addresses::Strided { first, stride } => {
                let (base, indices) = (
                    self.builder.offset_bytes(first, bytes.into()),
                    self.steps(Scalar::I32, stride),
                );
                self.builder.offset(base, indices, 1)
            }
            Addresses::Indexed { base, indices, scale } => {
                let base = self.builder.offset_bytes(base, bytes.into());
                self.builder.offset(base, indices, scale)
            }
            Addresses::Pointers(pointers) => self.builder.offset_bytes(pointers, bytes.into()),
        }
    }

    pub(super) fn lane_address(&mut self, addresses: Addresses, lane: u16) -> Value {
        match addresses {
            Addresses::Strided { first, stride } => {
                self.builder.offset_bytes(first, stride * i64::from(lane))
            }
            Addresses::Indexed { base, indices, scale } => {
                let index = self.builder.extract(indices, lane);
                self.builder.offset(base, index, scale)
            }
            Addresses::Pointers(pointers) => self.builder.extract(pointers, lane),
        }
    }

    /// Whether every lane of the mask lies at its multiple of `stride` from lane 0.
    pub(super) fn have_stride(
        &mut self,
        addresses: Addresses,
        stride: i64,
        mask: Option<Value>,
    ) -> Value {
        let (actual, step) = match addresses {
            Addresses::Indexed { indices, scale, .. } if stride % scale == 0 => {
                (indices, stride / scale)
            }
            _ => (self.pointers(addresses, 0), stride),
        };
        let first = self.builder.extract(actual, 0);
        let expected = self.spread(first, step);
        let mut strays = self.builder.compare(Predicate::Ne, actual, expected);
        if let Some(mask) = mask {
            let never = self.builder.constant(self.wide(Scalar::Bool), 0);
            strays = self.builder.select(mask, strays, never);
        }
        let any = self.any(strays);
        self.builder.not(any)
    }
}
