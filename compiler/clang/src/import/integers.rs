//! Integers of any width, in the types that our IR has. `types` gives their representation.

use ferrocl_ir::BinaryOp::{self, *};
use ferrocl_ir::Conversion::{SignExtend, ZeroExtend};
use ferrocl_ir::{Predicate, Scalar, Type, Value};
use smallvec::smallvec;

use super::Result;
use super::body::Body;
use super::types::{Parts, container, low_bits};

impl Body<'_> {
    /// An integer in a type that has arithmetic, which `Bool` has not.
    pub fn as_number(&mut self, value: Value) -> Value {
        match self.builder.ty(value).scalar {
            Scalar::Bool => self.builder.resize(ZeroExtend, value, Scalar::I8),
            _ => value,
        }
    }

    /// Like `as_number`, with the sign of an integer of `bits` in the spare bits.
    pub fn as_signed(&mut self, value: Value, bits: u32) -> Value {
        if self.builder.ty(value).scalar == Scalar::Bool {
            return self.builder.resize(SignExtend, value, Scalar::I8);
        }
        let spare = self.builder.ty(value).scalar.bits() - bits;
        let top = self.shift(Shl, value, spare);
        self.shift(AShr, top, spare)
    }

    pub fn as_extended(&mut self, value: Value, bits: u32, signed: bool) -> Value {
        if signed { self.as_signed(value, bits) } else { self.as_number(value) }
    }

    /// The low `bits` of a number of any type, as an integer of that width.
    pub fn wrap(&mut self, value: Value, bits: u32) -> Value {
        if bits == 1 {
            let low = self.builder.binary_constant(And, value, 1);
            return self.builder.compare_constant(Predicate::Ne, low, 0);
        }
        let value = self.builder.resize(ZeroExtend, value, container(bits));
        if bits == container(bits).bits() {
            return value;
        }
        self.builder.binary_constant(And, value, low_bits(bits))
    }

    pub fn shift(&mut self, op: BinaryOp, value: Value, amount: u32) -> Value {
        if amount == 0 { value } else { self.builder.binary_constant(op, value, amount.into()) }
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, parts: &[Value], from: u32, to: u32, signed: bool) -> Parts {
        let extension = if signed { SignExtend } else { ZeroExtend };
        if from == to {
            return parts.into();
        }
        if to < from {
            return self.wrap_words(parts, to);
        }
        let (&top, rest) = parts.split_last().expect("an integer has a part");
        let top = if signed && from > 1 { self.as_signed(top, (from - 1) % 64 + 1) } else { top };
        let top = self.builder.resize(extension, top, container(to));
        let mut words: Parts = rest.iter().copied().chain([top]).collect();
        if words.len() < to.div_ceil(64) as usize {
            let fill = self.sign_fill(top, signed);
            words.resize(to.div_ceil(64) as usize, fill);
        }
        if signed { self.wrap_words(&words, to) } else { words }
    }

    fn sign_fill(&mut self, top: Value, signed: bool) -> Value {
        if signed { self.shift(AShr, top, 63) } else { self.builder.constant(Type::I64, 0) }
    }

    /// The low `bits` of enough words, as an integer of that width.
    pub fn wrap_words(&mut self, words: &[Value], bits: u32) -> Parts {
        if bits <= 64 {
            return smallvec![self.wrap(words[0], bits)];
        }
        let mut words: Parts = words[..bits.div_ceil(64) as usize].into();
        if let Some(top) = words.last_mut().filter(|_| !bits.is_multiple_of(64)) {
            *top = self.builder.binary_constant(And, *top, low_bits(bits % 64));
        }
        words
    }

    /// A binary operation on integers of `bits`.
    pub fn integer_binary(
        &mut self,
        op: BinaryOp,
        a: &[Value],
        b: &[Value],
        bits: u32,
    ) -> Result<Parts> {
        if matches!(op, And | Or | Xor) {
            return Ok(a.iter().zip(b).map(|(&a, &b)| self.builder.binary(op, a, b)).collect());
        }
        if let (&[a], &[b]) = (a, b) {
            let signed = matches!(op, SDiv | SRem | SMin | SMax);
            let a = self.as_extended(a, bits, signed || op == AShr);
            let b = self.as_extended(b, bits, signed);
            let result = self.builder.binary(op, a, b);
            return Ok(smallvec![self.wrap(result, bits)]);
        }
        let words = match op {
            Add | Sub => self.add_words(op, a, b),
            Mul => self.multiply_words(a, b),
            Shl | LShr | AShr => {
                let words = self.resize(a, bits, 64 * a.len() as u32, op == AShr);
                self.shift_words(op, words, b[0])
            }
            SMin | SMax | UMin | UMax => {
                let less = if matches!(op, SMin | SMax) { Predicate::SLt } else { Predicate::ULt };
                let less = self.integer_compare(less, a, b, bits);
                let (if_less, otherwise) = if matches!(op, SMin | UMin) { (a, b) } else { (b, a) };
                self.select_parts(less, if_less, otherwise)
            }
            _ => self.wide_division(op, a, b, bits)?,
        };
        Ok(self.wrap_words(&words, bits))
    }

    fn add_words(&mut self, op: BinaryOp, a: &[Value], b: &[Value]) -> Parts {
        let builder = &mut self.builder;
        let mut carry = builder.constant(Type::I64, 0);
        let mut words = Parts::new();
        for (&a, &b) in a.iter().zip(b) {
            let partial = builder.binary(op, a, b);
            let word = builder.binary(op, partial, carry);
            let wraps = [(partial, a), (word, partial)].map(|(after, before)| match op {
                Add => builder.compare(Predicate::ULt, after, before),
                _ => builder.compare(Predicate::ULt, before, after),
            });
            let wrapped = builder.binary(Or, wraps[0], wraps[1]);
            carry = builder.resize(ZeroExtend, wrapped, Scalar::I64);
            words.push(word);
        }
        words
    }

    fn multiply_words(&mut self, a: &[Value], b: &[Value]) -> Parts {
        let zeros: Parts = smallvec![self.builder.constant(Type::I64, 0); a.len()];
        let mut sum = zeros.clone();
        for (position, &factor) in b.iter().enumerate() {
            for (op, start) in [(Mul, position), (UMulHigh, position + 1)] {
                let mut row = zeros.clone();
                for (word, &a) in row.iter_mut().skip(start).zip(a) {
                    *word = self.builder.binary(op, a, factor);
                }
                sum = self.add_words(Add, &sum, &row);
            }
        }
        sum
    }

    fn shift_words(&mut self, op: BinaryOp, mut words: Parts, amount: Value) -> Parts {
        let width = 64 * words.len() as u64;
        if let Some(amount) = self.builder.function.bits(amount) {
            return self.shift_words_by(op, &words, (amount % width) as u32);
        }
        for step in (0..).map(|bit| 1 << bit).take_while(|&step| step < width) {
            let bit = self.builder.binary_constant(And, amount, step);
            let set = self.builder.compare_constant(Predicate::Ne, bit, 0);
            let shifted = self.shift_words_by(op, &words, step as u32);
            words = self.select_parts(set, &shifted, &words);
        }
        words
    }

    fn shift_words_by(&mut self, op: BinaryOp, words: &[Value], amount: u32) -> Parts {
        let fill = self.sign_fill(words[words.len() - 1], op == AShr);
        let word = |index: i64| *words.get(index as usize).unwrap_or(&fill);
        let distance = if op == Shl { -i64::from(amount) } else { amount.into() };
        let (skip, bits) = (distance.div_euclid(64), distance.rem_euclid(64) as u32);
        let shifted = (skip..skip + words.len() as i64).map(|index| {
            if bits == 0 {
                return word(index);
            }
            let low = self.shift(LShr, word(index), bits);
            let high = self.shift(Shl, word(index + 1), 64 - bits);
            self.builder.binary(Or, low, high)
        });
        shifted.collect()
    }

    /// A comparison of pointers, or of integers of `bits`.
    pub fn integer_compare(
        &mut self,
        predicate: Predicate,
        a: &[Value],
        b: &[Value],
        bits: u32,
    ) -> Value {
        use Predicate::*;
        let signed = matches!(predicate, SLt | SLe);
        let mut result = None;
        for (index, (&left, &right)) in a.iter().zip(b).enumerate() {
            let is_top = index + 1 == a.len();
            let [left, right] = [left, right]
                .map(|word| self.as_extended(word, (bits - 1) % 64 + 1, signed && is_top));
            let by_word = match predicate {
                SLt if !is_top => ULt,
                SLe if !is_top => ULe,
                _ => predicate,
            };
            let here = self.builder.compare(by_word, left, right);
            result = Some(result.map_or(here, |below| {
                let tie = self.builder.compare(Eq, left, right);
                self.builder.select(tie, below, here)
            }));
        }
        result.expect("an integer has a part")
    }
}
