//! Vectors that work-items share, each storing its own components.

use super::{Generator, Role};
use crate::syntax::{Expr, Home, Kind, Op, Spelling, Stmt, Style};
use crate::types::{Space, Type};

impl Generator {
    pub(super) fn swizzle(&mut self, vector: Expr, lanes: Vec<u8>) -> Expr {
        use Spelling::{Arrow, Colours, Halves, Letters, Numbers};
        let ty = vector.ty.with_lanes(lanes.len() as u8);
        let spelling = self.pick(&[Numbers, Letters, Colours, Halves, Halves, Arrow]);
        Expr::new(Op::Swizzle(lanes, spelling), ty, [vector])
    }

    pub(super) fn subscript(&mut self, vector: Expr, index: Expr) -> Expr {
        Expr::new(Op::Lane, vector.ty.with_lanes(1), [vector, index])
    }

    /// A new array with a vector for each work-item of the range, or of the group if it is local.
    fn vectors(&mut self, ty: Type, is_local: bool) -> (usize, Expr, usize) {
        let whole = ty.lanes.next_power_of_two();
        let Some((id, _)) = self.group.clone().filter(|_| is_local) else {
            let array = self.array(Home::Output, ty, self.items() * usize::from(whole));
            return (array, self.id.clone(), self.items());
        };
        let array = self.local_array(ty, self.group_size() * usize::from(whole));
        let own = self.element(array, Style::Index, whole, id.clone());
        let start = self.constant(own.ty);
        self.kernel.body.extend([Stmt::assign(own.clone(), start), Stmt::new(Kind::Barrier, [])]);
        self.late_values.push(own);
        (array, id, self.group_size())
    }

    /// Splits some of a vector's lanes into at least two parts of one size.
    fn parts(&mut self, lanes: u8) -> Vec<Vec<u8>> {
        let mut order: Vec<_> = (0..lanes).collect();
        match self.rng.u8(..4) {
            0 => order.sort_by_key(|lane| lane % 2),
            1 => self.rng.shuffle(&mut order),
            _ => {}
        }
        let size = self.pick(&[1, 1, 2, 3, lanes / 2]);
        let size = if size * 2 <= lanes { size } else { 1 };
        let count = self.rng.u8(2..=(lanes / size).min(4));
        order.chunks_exact(size.into()).take(count.into()).map(<[u8]>::to_vec).collect()
    }

    pub(super) fn share_vectors(&mut self) -> Vec<Stmt> {
        let lanes = self.pick(&[2, 3, 4, 4, 4, 8, 16]);
        let ty = self.usual_type().with_lanes(lanes);
        let is_local = self.has_barriers && lanes <= 8 && self.rng.bool();
        let (array, id, items) = self.vectors(ty, is_local);
        let by_subscript = self.one_in(3);
        let parts = match by_subscript {
            true => (0..self.rng.u8(2..=lanes)).map(|lane| vec![lane]).collect(),
            false => self.parts(lanes),
        };
        // Those who share a vector are neighbours, or lie apart, perhaps in different groups.
        let (count, distance) = (parts.len() as i64, items.div_ceil(parts.len()) as i64);
        let (index, part) = match self.one_in(3) {
            true => (id.clone().by("%", distance), id.by("/", distance)),
            false => (id.clone().by("/", count), id.by("%", count)),
        };
        let space = self.pick(&[self.kernel.arrays[array].home.space(), Space::Generic]);
        let vector = self.element(array, Style::Components(space), lanes, index);

        // A load of a component that nobody stores invites the compiler to keep the whole vector.
        let mut body = Vec::new();
        let spare = (0..lanes).find(|lane| !parts.concat().contains(lane)).map(|lane| {
            let value = self.swizzle(vector.clone(), vec![lane]);
            let variable = self.variable(Role::Reserved, value.ty, None);
            body.push(Stmt::assign(variable.clone(), value));
            variable
        });
        let store = |this: &mut Self, target: Expr| {
            let stmt = match spare.clone().filter(|_| !this.one_in(4)) {
                Some(spare) => {
                    let operand = this.adapt(spare, target.ty);
                    Stmt::assign(target.clone(), target.infix(this.pick(&["+", "*"]), operand))
                }
                None => this.update(target),
            };
            this.perhaps_in_macro(vec![stmt])
        };
        if by_subscript {
            let target = self.subscript(vector, part);
            return [body, store(self, target)].concat();
        }
        let is_chain = self.rng.bool();
        let mut rest = Vec::new();
        for (number, lanes) in (0..).zip(parts) {
            let target = self.swizzle(vector.clone(), lanes);
            let (test, yes) = (part.clone().by("==", number), store(self, target));
            match is_chain {
                true => rest = vec![Stmt::new(Kind::If, [test]).with([yes, rest])],
                false => rest.push(Stmt::when(test, yes)),
            }
        }
        [body, rest].concat()
    }
}
