//! Addresses as sums, to tell when two of them lie a constant distance apart.
//!
//! The sums are modulo 2^32, which looks through every `int`, `uint` and `size_t` conversion. Two
//! valid pointers into one small object are as far apart as their low 32 bits say.

use std::collections::BTreeMap;

use ferrocl_ir::{BinaryOp, Conversion, Function, Op, Scalar, Value};

use crate::definitions::Definitions;

/// The most values that are looked at for one address.
const BUDGET: usize = 96;

/// The most offsets that are followed back from an address, which keeps the time linear.
pub const LONGEST_CHAIN: usize = 256;

/// `root + constant + the sum of factor * value`, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linear {
    pub root: Value,
    pub terms: BTreeMap<Value, i32>,
    pub constant: i32,
}

impl Linear {
    /// Whether the two differ by a constant.
    pub fn is_relative(&self, other: &Self) -> bool {
        self.root == other.root && self.terms == other.terms
    }

    pub fn of(function: &Function, definitions: &Definitions, address: Value) -> Self {
        let mut sum = Self { root: address, terms: BTreeMap::new(), constant: 0 };
        let mut work = Vec::new();
        while let Some(inst) = definitions.inst(sum.root).filter(|_| work.len() < LONGEST_CHAIN) {
            let Op::Offset { scale } = inst.op else { break };
            work.push((inst.args[1], scale as i32));
            sum.root = inst.args[0];
        }
        let mut budget = BUDGET;
        while let Some((value, factor)) = work.pop() {
            let times = |by: u64| factor.wrapping_mul(by as i32);
            if let Some(bits) = function.bits(value) {
                sum.constant = sum.constant.wrapping_add(times(bits));
                continue;
            }
            budget = budget.saturating_sub(1);
            let is_long = |value| matches!(function.ty(value).scalar, Scalar::I32 | Scalar::I64);
            let inst = definitions.inst(value).filter(|_| budget > 0);
            let constant = |at: usize| function.bits(*inst?.args.get(at)?);
            match (inst.map(|inst| (&inst.op, &inst.args[..])), constant(0), constant(1)) {
                (Some((Op::Binary(BinaryOp::Add, _), &[a, b])), ..) => {
                    work.extend([(a, factor), (b, factor)])
                }
                (Some((Op::Binary(BinaryOp::Sub, _), &[a, b])), ..) => {
                    work.extend([(a, factor), (b, factor.wrapping_neg())]);
                }
                (Some((Op::Binary(BinaryOp::Mul, _), &[a, _])), _, Some(by))
                | (Some((Op::Binary(BinaryOp::Mul, _), &[_, a])), Some(by), _) => {
                    work.push((a, times(by)))
                }
                (Some((Op::Binary(BinaryOp::Shl, _), &[a, _])), _, Some(by @ 0..32)) => {
                    work.push((a, times(1 << by)));
                }
                (
                    Some((
                        Op::Convert(
                            Conversion::Truncate | Conversion::ZeroExtend | Conversion::SignExtend,
                            _,
                        ),
                        &[a],
                    )),
                    ..,
                ) if is_long(a) => work.push((a, factor)),
                _ => {
                    let term = sum.terms.entry(value).or_default();
                    *term = term.wrapping_add(factor);
                }
            }
        }
        sum.terms.retain(|_, factor| *factor != 0);
        sum
    }
}
