//! The issue cost and the latency of each instruction.

use ferrocl_ir::{BinaryOp, Block, Conversion, Inst, Op, Scalar, UnaryOp};

use super::Model;

impl Model<'_> {
    /// The cycles that an instruction takes to issue, in all rows.
    pub(super) fn issue(&self, inst: &Inst, block: Block) -> f64 {
        let costs = self.costs;
        let values = || inst.args.iter().chain(&inst.results).copied();
        let rows = values().map(|value| self.rows(value)).fold(1.0, f64::max);
        let lanes = self.packet.map_or(1.0, |packet| f64::from(packet.lanes));
        let all_rows = self.packet.map_or(1.0, |packet| f64::from(packet.rows));
        let one_row = match inst.op {
            Op::Load(_) | Op::Store(_) => self.access(inst, block),
            Op::Extract(_)
            | Op::Build
            | Op::Splat
            | Op::Insert(_)
            | Op::Shuffle(_)
            | Op::Reduce(_)
                if self.packet.is_some() =>
            {
                costs.shuffle * self.shuffles(inst)
            }
            Op::Build => inst.args.len() as f64 * costs.shuffle,
            Op::Extract(_) | Op::Insert(_) | Op::Shuffle(_) => costs.shuffle,
            // These become part of an access.
            Op::Offset { .. } | Op::Convert(Conversion::SignExtend | Conversion::ZeroExtend, _)
                if !self.is_vector(inst.result()) =>
            {
                costs.address_op
            }
            Op::Atomic(..) if self.analysis.shape(inst.args[0]).is_flat() => {
                return costs.merged_atomic * all_rows;
            }
            Op::Atomic(..) => {
                return (if self.packet.is_some() { costs.atomic_in_lane } else { costs.atomic })
                    * lanes
                    * all_rows;
            }
            Op::Prefetch => costs.load,
            Op::Call(_) if crate::traits::tells_of_access(inst) => {
                return (costs.access_report + costs.access_report_lane * lanes) * all_rows;
            }
            Op::Call(ref name) if self.item.callees.contains_key(name) => return costs.kept_call,
            Op::Call(_) => return costs.call * lanes * all_rows,
            _ if inst.results.iter().any(|&result| self.is_vector(result)) => {
                let registers = values().map(|value| self.registers(value)).fold(1.0, f64::max);
                registers * self.vector_op(inst)
            }
            Op::Binary(BinaryOp::FDiv, _) | Op::Unary(UnaryOp::Sqrt) => costs.scalar_float_divide,
            _ if self.divides(inst) => costs.scalar_integer_divide,
            _ if values().any(|value| self.function.ty(value).scalar.is_float()) => costs.vector_op,
            _ => costs.scalar_op,
        };
        rows * one_row
    }

    /// The cycles that a kept function takes, if the instruction calls one.
    pub(super) fn in_callee(&self, inst: &Inst) -> f64 {
        let Op::Call(name) = &inst.op else { return 0.0 };
        self.item.callees.get(name).map_or(0.0, |callee| match self.packet {
            None => callee.scalar_cycles,
            Some(packet) => callee.packet_cycles.unwrap_or_else(|| {
                f64::from(packet.items()) * (callee.scalar_cycles + self.costs.call_in_lane)
            }),
        })
    }

    /// How many shuffles a packet takes to move components about.
    fn shuffles(&self, inst: &Inst) -> f64 {
        let (from, to) = (inst.args[0], inst.result());
        let halvings = |vector| f64::from(self.function.ty(vector).lanes).log2();
        match inst.op {
            Op::Extract(_) if !self.analysis.is_whole(from) => 0.0,
            Op::Build | Op::Splat if !self.analysis.is_whole(to) => 0.0,
            _ if !self.is_vector(to) => 1.0,
            Op::Extract(_) => {
                self.registers(to) * halvings(from) * self.costs.shuffles_to_deinterleave
            }
            Op::Build => self.registers(to) * halvings(to),
            Op::Reduce(_) => self.registers(from) * halvings(from),
            Op::Insert(_) => self.registers(to) * self.costs.shuffles_to_insert,
            _ => self.registers(to).max(self.registers(from)),
        }
    }

    fn divides(&self, inst: &Inst) -> bool {
        use BinaryOp::*;
        matches!(inst.op, Op::Binary(SDiv | UDiv | SRem | URem, _))
            && !self.function.is_constant(inst.args[1])
    }

    /// How many shifts and additions a product or quotient comes to, if its constant allows that.
    fn reduced_steps(&self, inst: &Inst) -> Option<f64> {
        use BinaryOp::*;
        let Op::Binary(op @ (Mul | UDiv | URem | SDiv | SRem), _) = inst.op else { return None };
        let constant = self.function.bits(inst.args[1])?;
        let is_near = || [constant.wrapping_sub(1), constant.wrapping_add(1)].map(u64::count_ones);
        match (op, constant.is_power_of_two()) {
            (Mul | UDiv | URem, true) => Some(1.0),
            (_, true) => Some(self.costs.steps_to_halve_signed),
            (Mul, false) if is_near().contains(&1) => Some(self.costs.steps_to_multiply),
            _ => None,
        }
    }

    /// The cycles for one register.
    fn vector_op(&self, inst: &Inst) -> f64 {
        use BinaryOp::*;
        let costs = self.costs;
        let is_long = self.function.ty(inst.result()).scalar == Scalar::I64;
        match inst.op {
            _ if let Some(steps) = self.reduced_steps(inst) => steps * costs.integer_vector_op,
            Op::Binary(FDiv, _) | Op::Unary(UnaryOp::Sqrt) => costs.float_divide,
            _ if self.divides(inst) => costs.integer_divide,
            Op::Binary(SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh, _) if is_long => {
                costs.long_high_multiply
            }
            Op::Binary(SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh, _) => costs.high_multiply,
            Op::Binary(op, _) if op.dot_signs().is_some() => costs.dot_product,
            Op::Binary(Mul, _) if is_long => costs.long_multiply,
            Op::Binary(Mul, _) => costs.integer_multiply,
            Op::Unary(UnaryOp::Clz | UnaryOp::Ctz | UnaryOp::Popcount) => costs.bit_count,
            _ if self.function.ty(inst.result()).scalar.is_integer() => costs.integer_vector_op,
            _ => costs.vector_op,
        }
    }

    /// The cycles from an instruction's operands to its result.
    pub(super) fn latency(&self, inst: &Inst) -> f64 {
        let costs = self.costs;
        let Some(&result) = inst.results.first() else { return 0.0 };
        let is_float = self.function.ty(result).scalar.is_float();
        let simple =
            if self.is_vector(result) { costs.vector_latency } else { costs.scalar_latency };
        match inst.op {
            _ if self.is_gather(inst) => costs.gather_latency,
            Op::Load(_) => costs.load_latency,
            Op::Binary(BinaryOp::FDiv, _) | Op::Unary(UnaryOp::Sqrt) => costs.float_divide_latency,
            _ if self.divides(inst) => costs.integer_divide_latency,
            _ if let Some(steps) = self.reduced_steps(inst) => steps * simple,
            Op::Binary(BinaryOp::Mul, _) if self.is_vector(result) => costs.vector_multiply_latency,
            Op::Binary(BinaryOp::Mul, _) | Op::Compare(_) => costs.multiply_latency,
            Op::Extract(_) | Op::Build | Op::Offset { .. } => 0.0,
            Op::Select | Op::Unary(UnaryOp::FAbs | UnaryOp::FNeg) => simple,
            _ if is_float => costs.float_latency,
            _ => simple,
        }
    }
}
