//! Work-group and sub-group functions.

use super::{Generator, Role, Scope};
use crate::syntax::{Expr, Kind, Stmt};
use crate::types::{Class, Type};

const WORK_GROUP_ARITHMETIC: [&str; 6] = [
    "work_group_reduce_add",
    "work_group_reduce_max",
    "work_group_scan_inclusive_add",
    "work_group_scan_inclusive_min",
    "work_group_scan_exclusive_add",
    "work_group_scan_exclusive_max",
];

const SUB_GROUP_ARITHMETIC: [&str; 11] = [
    "sub_group_reduce_add",
    "sub_group_reduce_min",
    "sub_group_scan_inclusive_add",
    "sub_group_scan_inclusive_max",
    "sub_group_scan_exclusive_add",
    "sub_group_scan_exclusive_min",
    "sub_group_non_uniform_reduce_add",
    "sub_group_non_uniform_reduce_max",
    "sub_group_non_uniform_reduce_xor",
    "sub_group_non_uniform_scan_inclusive_or",
    "sub_group_non_uniform_scan_exclusive_add",
];

const SUB_GROUP_VOTES: [&str; 6] = [
    "sub_group_any",
    "sub_group_all",
    "sub_group_non_uniform_any",
    "sub_group_non_uniform_all",
    "sub_group_elect",
    "sub_group_ballot",
];

const SUB_GROUP_MOVES: [&str; 4] =
    ["sub_group_broadcast", "sub_group_broadcast_first", "sub_group_shuffle", "sub_group_shuffle"];

impl Generator {
    fn collective(&mut self, name: &'static str, [value, guard, source]: [Expr; 3]) -> Vec<Stmt> {
        let ty = if name == "sub_group_ballot" { Type::UINT } else { value.ty };
        let result = self.variable(Role::Reserved, ty, None);
        let call = Stmt::new(Kind::Collective(name), [result.clone(), value, guard, source]);
        vec![call, self.keep(result)]
    }

    pub(super) fn work_group_function(&mut self) -> Vec<Stmt> {
        let ty = self.pick(&[Type::UINT, Type::INT, Type::LONG]);
        let (name, value) = (self.pick(&WORK_GROUP_ARITHMETIC), self.expr(ty, 1, false));
        self.collective(name, [value, Expr::number(Type::INT, 1), Expr::number(Type::UINT, 0)])
    }

    pub(super) fn sub_group_function(&mut self, scope: Scope) -> Vec<Stmt> {
        let queries = ["sub_group_local_id", "sub_group_id", "sub_group_size", "num_sub_groups"];
        let [lane, id, size, _] = queries.map(|name| Expr::query(name, 0));
        if !scope.is_uniform {
            let query = Expr::query(self.pick(&queries), 0);
            return vec![self.keep(query)];
        }
        let (ty, is_uniform) = (self.usual_type().with_lanes(1), self.one_in(8));
        let (name, value) = match self.rng.u8(..4) {
            0 => (self.pick(&SUB_GROUP_VOTES), self.condition(0, is_uniform)),
            1 => (self.pick(&SUB_GROUP_MOVES), self.expr(ty, 1, is_uniform)),
            _ => {
                // The order of a sum of floats is the device's choice.
                let ty = if ty.is_float() { ty.with_class(Class::Signed) } else { ty };
                (self.pick(&SUB_GROUP_ARITHMETIC), self.expr(ty, 1, is_uniform))
            }
        };
        let takes_some =
            ["non_uniform", "elect", "ballot", "first"].iter().any(|w| name.contains(w));
        let guard = match self.rng.u8(..4) {
            1.. if takes_some => self.condition(0, false),
            0 => id.clone().by("%", self.rng.i64(2..4)).by("==", 0),
            _ => Expr::number(Type::INT, 1),
        };
        let source = match (name, self.rng.u8(..3)) {
            ("sub_group_broadcast", 0) => id,
            ("sub_group_broadcast", _) => self.below(8, true).to(Type::UINT),
            ("sub_group_shuffle", 0) => lane.by("^", self.rng.i64(1..8)),
            ("sub_group_shuffle", _) => self.below(32, false).to(Type::UINT),
            _ => Expr::number(Type::UINT, 0),
        };
        self.collective(name, [value, guard, source.infix("%", size)])
    }
}
