//! Grids with long rows and no groups, in which tests of the coordinates pick out a part or a border.

use fastrand::Rng;

use super::{Generator, Role, Scope};
use crate::syntax::{Expr, Range, Stmt};

pub fn range(rng: &mut Rng) -> Range {
    let mut global = [rng.usize(30..130), rng.usize(2..6), 1];
    global.swap(0, usize::from(rng.u8(..4) == 0));
    let mut offset = || [0, 0, 0, 0, 3, 17, (1 << 30) - 200, (1 << 31) - 5][rng.usize(..8)];
    Range { dimensions: 2, offset: [offset(), offset(), 0], global, local: None }
}

impl Generator {
    /// Compares a coordinate with an argument that lies within the range, or just outside it.
    fn test_of_coordinate(&mut self, at: usize, comparisons: &[&'static str]) -> Expr {
        let (axis, coordinate) = self.coordinates[at].clone();
        let size = self.kernel.range.global[axis] as u64;
        let limit =
            if self.one_in(4) { self.rng.u64(..=size) } else { self.rng.u64(size / 2..=size + 1) };
        let limit = self.variable(Role::UniformIndex, coordinate.ty, Some(limit));
        let line = match self.rng.u8(..8) {
            0 => coordinate.by("*", self.rng.i64(-1..3)),
            1 => coordinate.by("+", self.rng.i64(-2..3)),
            _ => coordinate,
        };
        line.infix(self.pick(comparisons), limit)
    }

    /// Wraps statements in a test that leaves out the ends of the rows and columns.
    pub(super) fn within_grid(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        let tests =
            (0..self.coordinates.len()).map(|at| self.test_of_coordinate(at, &["<", "<", "<="]));
        vec![Stmt::when(
            tests.reduce(|a, b| a.infix("&&", b)).expect("a range has a dimension"),
            body,
        )]
    }

    /// A statement for the first row or column, and for others that a test picks.
    pub(super) fn at_border(&mut self, scope: Scope) -> Vec<Stmt> {
        let at = self.rng.usize(..self.coordinates.len());
        let is_first = self.coordinates[at].1.clone().by("==", 0);
        let test = is_first.infix("||", self.test_of_coordinate(at, &["==", ">=", ">"]));
        vec![Stmt::when(test, vec![self.simple(self.enter(scope, false))])]
    }
}
