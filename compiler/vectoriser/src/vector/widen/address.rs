//! The addresses of a row's lanes, for the accesses that take them one by one.

use ferrocl_ir::{BinaryOp, Builder, Conversion, Op, Predicate, Scalar, Type, Value};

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
        /// The first index and the step to the next, if the lanes share one.
        progression: Option<[Value; 2]>,
    },
    Pointers(Value),
}

/// How far back the instructions behind an index are followed.
const DEEPEST_INDEX: u32 = 8;

impl Addresses {
    /// Whether the lanes are evenly spaced, so that scalar arithmetic gives each one's address.
    pub fn is_even(self) -> bool {
        matches!(self, Self::Strided { .. } | Self::Indexed { progression: Some(_), .. })
    }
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
            let is_small = self.analysis.is_in_small_object(root);
            let inst = self.definitions.inst(root).filter(|_| is_small && is_near)?;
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
        let mut progression = Some([self.builder.constant(Type::I32, 0); 2]);
        for (index, factor) in varying {
            let add = |builder: &mut Builder, sum, index| {
                let index = builder.resize(Conversion::Truncate, index, Scalar::I32);
                let term = builder.binary_constant(BinaryOp::Mul, index, (factor / scale) as u64);
                builder.binary(BinaryOp::Add, sum, term)
            };
            let lanes = self.vector(index, row);
            indices = add(&mut self.builder, indices, lanes);
            progression = progression.and_then(|sums| {
                let terms = self.progression(index, row, DEEPEST_INDEX)?;
                Some([0, 1].map(|at| add(&mut self.builder, sums[at], terms[at])))
            });
        }
        Some(Addresses::Indexed { base, indices, scale, progression })
    }

    /// The low 32 bits of an integer's lane 0 and of its step, as for `id * pitch`.
    fn progression(&mut self, value: Value, row: usize, depth: u32) -> Option<[Value; 2]> {
        let shape = self.shape(value);
        if !matches!(self.source.ty(value), Type::I32 | Type::I64) {
            return None;
        }
        if shape.has_scalar() {
            let first = self.scalar(value, row);
            let first = self.builder.resize(Conversion::Truncate, first, Scalar::I32);
            return Some([first, self.builder.constant(Type::I32, shape.stride as u32 as u64)]);
        }
        let (inst, depth) = (self.definitions.inst(value)?, depth.checked_sub(1)?);
        match (&inst.op, &inst.args[..]) {
            (
                Op::Convert(
                    Conversion::Truncate | Conversion::SignExtend | Conversion::ZeroExtend,
                    _,
                ),
                &[from],
            ) => self.progression(from, row, depth),
            (&Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), _), &[a, b]) => {
                let (a, b) = (self.progression(a, row, depth)?, self.progression(b, row, depth)?);
                Some([0, 1].map(|at| self.builder.binary(op, a[at], b[at])))
            }
            (Op::Binary(BinaryOp::Mul, _), &[a, b]) => {
                let (a, factor) = if self.shape(a).is_flat() { (b, a) } else { (a, b) };
                let factor = Some(factor).filter(|&it| self.shape(it).is_flat())?;
                let [factor, _] = self.progression(factor, row, depth)?;
                let a = self.progression(a, row, depth)?;
                Some(a.map(|part| self.builder.binary(BinaryOp::Mul, part, factor)))
            }
            (Op::Binary(BinaryOp::Shl, _), &[a, by]) => {
                let by = self.source.bits(by).filter(|&by| by < 32)?;
                let a = self.progression(a, row, depth)?;
                Some(a.map(|part| self.builder.binary_constant(BinaryOp::Shl, part, by)))
            }
            _ => None,
        }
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
            Addresses::Indexed { base, indices, scale, .. } => {
                let base = self.builder.offset_bytes(base, bytes.into());
                self.builder.offset(base, indices, scale)
            }
            Addresses::Pointers(pointers) => self.builder.offset_bytes(pointers, bytes.into()),
        }
    }

    /// The address of each lane. They must all be valid.
    pub(super) fn lane_addresses(&mut self, addresses: Addresses) -> Vec<Value> {
        let Addresses::Indexed { base, scale, progression: Some([first, step]), .. } = addresses
        else {
            return (0..self.lanes).map(|lane| self.lane_address(addresses, lane)).collect();
        };
        let step = self.builder.resize(Conversion::SignExtend, step, Scalar::I64);
        let step = self.builder.binary_constant(BinaryOp::Mul, step, scale as u64);
        let mut all = vec![self.builder.offset(base, first, scale)];
        // Steps from a near lane need a few registers, where steps from the first need one each.
        for lane in 1..usize::from(self.lanes) {
            let from = (lane - 1) / 4 * 4;
            all.push(self.builder.offset(all[from], step, (lane - from) as i64));
        }
        all
    }

    pub(super) fn lane_address(&mut self, addresses: Addresses, lane: u16) -> Value {
        match addresses {
            Addresses::Strided { first, stride } => {
                self.builder.offset_bytes(first, stride * i64::from(lane))
            }
            Addresses::Indexed { base, indices, scale, .. } => {
                let index = self.builder.extract(indices, lane);
                self.builder.offset(base, index, scale)
            }
            Addresses::Pointers(pointers) => self.builder.extract(pointers, lane),
        }
    }

    /// Gives the lanes outside the mask the address of one inside, so that all may be loaded from.
    /// That takes a row that has such a lane, and addresses that are in a vector anyway.
    pub(super) fn all_valid(&mut self, addresses: Addresses, mask: Value) -> Option<Addresses> {
        let mut fill = |lanes| {
            (!self.may_have_empty_rows()).then(|| {
                let valid = self.last_active(lanes, Some(mask));
                let valid = self.builder.splat(valid, self.lanes);
                self.builder.select(mask, lanes, valid)
            })
        };
        match addresses {
            Addresses::Indexed { base, indices, scale, progression: None } => {
                Some(Addresses::Indexed { base, indices: fill(indices)?, scale, progression: None })
            }
            Addresses::Pointers(pointers) => fill(pointers).map(Addresses::Pointers),
            _ => None,
        }
    }

    /// Whether indices that may be anything are evenly spaced, and the addresses if they are.
    pub(super) fn as_progression(&mut self, addresses: Addresses) -> Option<(Value, Addresses)> {
        let Addresses::Indexed { base, indices, scale, progression: None } = addresses else {
            return None;
        };
        let last = self.lanes - 1;
        let following = self.permute(indices, (1..=last).chain([last]));
        let own = self.permute(indices, (0..last).chain([last - 1]));
        let steps = self.builder.binary(BinaryOp::Sub, following, own);
        let [first, step] = [indices, steps].map(|vector| self.builder.extract(vector, 0));
        let expected = self.builder.splat(step, self.lanes);
        let are_equal = self.builder.compare(Predicate::Eq, steps, expected);
        let progression = Some([first, step]);
        Some((self.all(are_equal), Addresses::Indexed { base, indices, scale, progression }))
    }

    /// Whether every lane of the mask lies at its multiple of `stride` from one address, and that
    /// address.
    pub(super) fn have_stride(
        &mut self,
        addresses: Addresses,
        stride: i64,
        mask: Option<Value>,
    ) -> (Value, Value) {
        let (actual, step, array) = match addresses {
            Addresses::Indexed { base, indices, scale, .. } if stride % scale == 0 => {
                (indices, stride / scale, Some((base, scale)))
            }
            _ => (self.pointers(addresses, 0), stride, None),
        };
        // The lanes at the ends of a row are those that a clamp moves and a mask leaves out.
        let lane = if mask.is_some() { self.lanes / 2 } else { 0 };
        let (sample, back) = (self.builder.extract(actual, lane), -step * i64::from(lane));
        let start = match array {
            Some(_) => self.builder.binary_constant(BinaryOp::Add, sample, back as u64),
            None => self.builder.offset_bytes(sample, back),
        };
        let first = array.map_or(start, |(base, scale)| self.builder.offset(base, start, scale));
        let expected = self.spread(start, step);
        let mut strays = self.builder.compare(Predicate::Ne, actual, expected);
        if let Some(mask) = mask {
            let never = self.builder.constant(self.wide(Scalar::Bool), 0);
            strays = self.builder.select(mask, strays, never);
        }
        let any = self.any(strays);
        (self.builder.not(any), first)
    }
}
