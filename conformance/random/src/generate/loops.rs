//! Long loops in one work-item, whose passes a compiler may run side by side, and tests of the local
//! id that leave the end of a group idle.

use super::{Generator, Role, Scope};
use crate::syntax::{Expr, Home, Kind, Stmt, Style};
use crate::types::Type;

/// The most passes of a long loop, and the most elements between those that two passes start at.
const PASSES: i64 = 21;
const PITCH: i64 = 5;

/// What each work-item owns of an array that its loop walks along.
pub(super) const ROW: i64 = (PASSES + 4) * PITCH;

impl Generator {
    /// Sums over a row, and updates of it that may or may not depend on an earlier pass.
    pub(super) fn long_loop(&mut self) -> Vec<Stmt> {
        let ty = self.pick(&[Type::INT, Type::UINT, self.index_type]);
        let (counter, usual) = (self.variable(Role::Index, ty, None), self.usual_type());
        let element = self.pick(&[Type::FLOAT, Type::FLOAT, Type::UINT, usual.with_lanes(1)]);
        let pitch = self.pick(&[1, 1, 2, 3, PITCH]);
        let reach = if self.one_in(5) { pitch + 2 } else { pitch };
        let array = self.array(Home::Output, element, (self.items() + 9) * ROW as usize);
        let row = self.id.clone().to(ty).by("*", ROW);
        let at = |this: &mut Self| {
            let index = counter.clone().by("*", pitch).by("+", this.rng.i64(0..reach));
            this.element(array, Style::Index, 1, row.clone().infix("+", index))
        };
        let sums = [(); 2].map(|()| self.variable(Role::Reserved, element, None));
        let mut start = Vec::from_iter(sums.iter().map(|it| Stmt::assign(it.clone(), at(self))));
        start.insert(0, Stmt::assign(counter.clone(), Expr::number(ty, 0)));
        let mut body = Vec::new();
        for _ in 0..self.rng.u8(1..5) {
            let term = if self.one_in(3) { self.expr(element, 0, false) } else { at(self) };
            let (sum, operator) = (self.pick(&sums), self.pick(&["+", "+", "-"]));
            let step = match self.rng.u8(..12) {
                0..4 => Stmt::assign(at(self), at(self).infix(operator, term)),
                4 if self.one_in(3) => {
                    Stmt::assign(sum.clone(), sum.infix(operator, self.pick(&sums)))
                }
                5 | 6 if element.is_float() => {
                    Stmt::assign(sum.clone(), Expr::builtin("fma", [term, at(self), sum]))
                }
                _ => Stmt::assign(sum.clone(), sum.infix(operator, term)),
            };
            let test = at(self).by(self.pick(&["<", ">"]), self.rng.i64(-3..9));
            body.push(if self.rng.bool() { Stmt::when(test, vec![step]) } else { step });
        }
        let limit = match self.rng.bool() {
            true => Expr::number(ty, self.pick(&[8, 16, 17, PASSES])),
            false => self.below(PASSES as usize - 2, false).to(ty).by("+", 2),
        };
        let condition = counter.clone().infix(self.pick(&["<", "<", "<=", "!="]), limit);
        let first = Expr::number(ty, self.pick(&[0, 0, 1, 2]));
        start.extend(Stmt::repeat(&counter, first, condition, counter.clone().by("+", 1), body));
        start.extend(sums.map(|sum| self.keep(sum)));
        // A kernel that asks for no local id would have its groups put side by side.
        start.extend(
            self.kernel.range.local.map(|_| self.keep(Expr::query("local_id", 0).to(Type::UINT))),
        );
        start
    }

    /// Passes between barriers, in each of which a test of the local id picks who has work.
    pub(super) fn wavefront(&mut self, array: usize, scope: Scope) -> Vec<Stmt> {
        let (id, size) = self.group.clone().expect("a kernel with barriers has groups");
        let front = self.variable(Role::UniformIndex, Type::INT, None);
        let mut test = self.test_of_front(&id, &front);
        if self.one_in(3) {
            test = test.infix(self.pick(&["&&", "||"]), self.test_of_front(&id, &front));
        }
        let own = self.element(array, Style::Index, 1, id);
        let mut work = vec![self.update(own)];
        if self.one_in(3) {
            work.push(self.simple(self.enter(scope, false)));
        }
        let turn = vec![Stmt::when(test, work), Stmt::new(Kind::Barrier, [])];
        let (first, step) = (self.rng.i64(-3..3), 1 + self.group_size() as i64 / 3);
        let condition = front.clone().infix("<", size.to(Type::INT).by("+", 3));
        let next = front.clone().by("+", step);
        Stmt::repeat(&front, Expr::number(Type::INT, first), condition, next, turn)
    }

    fn test_of_front(&mut self, id: &Expr, front: &Expr) -> Expr {
        let ty = self.pick(&[Type::INT, Type::UINT, self.index_type]);
        let (id, front) = (id.clone().to(ty), front.clone().to(ty));
        let line = match self.rng.u8(..8) {
            0 => id.by("*", self.rng.i64(-2..4)).by("+", self.rng.i64(-2..3)),
            1 => id.infix("*", front.clone().by("&", 3)),
            2 => id.by("+", i64::from(i32::MAX) - 5),
            _ => id,
        };
        line.infix(self.pick(&["<", "<", "<", "<=", "<=", "==", ">", ">="]), front)
    }
}
