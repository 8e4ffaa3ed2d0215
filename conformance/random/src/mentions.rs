//! Which arrays and variables some statements use. A kernel declares no others.

use std::collections::BTreeSet;

use crate::syntax::{Home, Kernel, Kind, Op, Stmt, statements};

#[derive(Default)]
pub struct Mentions {
    /// All but the fields of the records.
    pub arrays: BTreeSet<usize>,
    pub variables: BTreeSet<usize>,
    pub has_records: bool,
}

impl Mentions {
    pub fn of(kernel: &Kernel, body: &[Stmt]) -> Self {
        let mut found = Self::default();
        for stmt in statements(body) {
            found.has_records |= stmt.kind == Kind::CopyRecord;
            for expr in &stmt.exprs {
                expr.visit(&mut |expr| match expr.op {
                    Op::Variable(variable) => found.variables.extend([variable]),
                    Op::Element(array, _) | Op::Address(array)
                        if kernel.arrays[array].home == Home::Field =>
                    {
                        found.has_records = true;
                    }
                    Op::Element(array, _) => found.arrays.extend(array..array + expr.args.len()),
                    Op::Address(array) | Op::Pixel(array) | Op::IsLast(array, _) => {
                        found.arrays.extend([array]);
                    }
                    _ => {}
                });
            }
        }
        found
    }
}
