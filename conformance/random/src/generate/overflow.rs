//! Signed arithmetic that overflows, where a compiler gains most by assuming that it does not.

use super::{Generator, Role, Scope};
use crate::arithmetic::{from_integer, limits};
use crate::syntax::{Expr, Stmt, Style};
use crate::types::Type;

impl Generator {
    /// A number a little below the type's largest, as a constant or as an argument.
    fn near_limit(&mut self, ty: Type) -> Expr {
        let number = limits(ty).1 - self.rng.i128(0..self.items().min(40) as i128);
        match self.rng.bool() {
            true => Expr::number(ty, number as i64),
            false => self.variable(Role::Reserved, ty, Some(from_integer(ty, number))),
        }
    }

    /// A comparison whose result would be plain if nothing overflowed.
    fn overflowing_test(&mut self, x: Expr) -> Expr {
        let (step, same) = (self.rng.i64(1..9), x.clone());
        match self.rng.u8(..7) {
            0 => x.by("+", step).infix(">", same),
            1 => x.by("*", step + 1).by("/", step + 1).infix("==", same),
            2 => x.by("+", step).infix("<", same.by("+", 2 * step)),
            3 => x.by("*", step + 1).by(">", 0).infix("==", same.by(">", 0)),
            4 => x.by("-", -step).by("<", 0),
            5 => x.by("*", 2).by("%", 3).by("<", 0),
            _ => x.by("+", step).to(Type::LONG).infix("==", same.to(Type::LONG).by("+", step)),
        }
    }

    pub(super) fn overflow(&mut self, scope: Scope) -> Vec<Stmt> {
        let (ty, is_uniform) = (self.pick(&[Type::INT, Type::INT, Type::LONG]), self.one_in(4));
        let (small, limit) = (self.plain_index(ty, is_uniform), self.near_limit(ty));
        let x = self.variable(Role::Reserved, ty, None);
        let (own, step) = (|| x.clone(), self.rng.i64(1..4));
        let (first, condition, next) = match self.rng.u8(..10) {
            0 => (small.by("&", 1023).by("+", 1), own().by(">", 0), own().by("*", 2)),
            1 => (limit.infix("-", small.by("&", 7)), own().by(">", 0), own().by("+", step)),
            2 => {
                let first = small.by("&", 7).infix("-", limit);
                (first, own().by("<", 0), own().by("-", step))
            }
            3 => {
                let first = limit.infix("+", small);
                (first.clone(), own().infix("<", first.by("+", 5)), own().by("+", 1))
            }
            4 | 5 => {
                let (start, test) = (limit.infix("+", small), self.overflowing_test(own()));
                return vec![Stmt::assign(own(), start), self.keep(test)];
            }
            6 | 7 => {
                // The second overflow undoes the first, so the index is small.
                let index = own().infix("+", self.near_limit(ty)).by("+", 100);
                let start = Stmt::assign(own(), limit.infix("+", small.by("&", 1023)));
                return vec![start, self.keep(self.element(0, Style::Index, 1, index))];
            }
            _ => {
                let factor = self.pick(&[31, 16_777_619, 1_103_515_245, -1_640_531_535]);
                let hash =
                    small.infix("+", limit).by("*", factor).infix("+", self.expr(ty, 0, false));
                let value = match self.rng.u8(..4) {
                    0 => own().by("%", 1009),
                    1 => Expr::builtin("max", [own().by("*", factor), own()]),
                    2 => own().by("*", 8).by(">>", 3),
                    _ => own().by("*", factor).to(Type::LONG).by("/", factor),
                };
                return vec![Stmt::assign(own(), hash), self.keep(value)];
            }
        };
        let turns = self.variable(Role::Reserved, Type::UINT, None);
        let mut body = vec![Stmt::assign(turns.clone(), turns.clone().by("+", 1))];
        if self.rng.bool() {
            body.push(self.simple(self.enter(scope, false)));
        }
        let result = if self.rng.bool() { turns } else { own() };
        [Stmt::repeat(&x, first, condition, next, body), vec![self.keep(result)]].concat()
    }
}
