//! Ids, the arithmetic that kernels do on them, and the array elements that they select.

use super::{Generator, Owned, Role, needs_groups};
use crate::syntax::{Expr, Home, Kind, Op, Stmt, Style};
use crate::types::{Class, Type};

impl Generator {
    /// A size that the kernel asks for, gets as an argument, or has written in it.
    fn size(&mut self, name: &'static str, axis: usize, known: usize) -> Expr {
        let ty = self.index_type;
        match self.rng.u8(..3) {
            0 => Expr::query(name, axis).to(ty),
            1 => Expr::number(ty, known as i64),
            _ => self.variable(Role::UniformIndex, ty, Some(known as u64)),
        }
    }

    /// The global id less the offset.
    fn coordinate(&mut self, axis: usize) -> Expr {
        let (ty, range) = (self.index_type, self.kernel.range.clone());
        let wrapping =
            if range.offset[axis] > 1 << 30 { ty.with_class(Class::Unsigned) } else { ty };
        let id = Expr::query("global_id", axis);
        match (range.local, range.offset[axis]) {
            (Some(local), _) if self.one_in(5) => {
                let is_uniform = range.global[axis].is_multiple_of(local[axis]);
                let name = if is_uniform { "local_size" } else { "enqueued_local_size" };
                let first = Expr::query("group_id", axis)
                    .to(ty)
                    .infix("*", self.size(name, axis, local[axis]));
                first.infix("+", Expr::query("local_id", axis).to(ty))
            }
            (_, 0) => id.to(ty),
            (_, offset) if self.rng.bool() => id.to(wrapping).by("-", offset as i64).to(ty),
            _ => id.to(wrapping).infix("-", Expr::query("global_offset", axis).to(wrapping)).to(ty),
        }
    }

    pub(super) fn define_ids(&mut self) {
        let (ty, range) = (self.index_type, self.kernel.range.clone());
        let mut axes: Vec<_> = (0..range.dimensions).collect();
        if !self.one_in(4) {
            axes.reverse();
        }
        let mut linear: Option<Expr> = None;
        for axis in axes {
            let coordinate = self.coordinate(axis);
            let coordinate = self.define(Role::Index, coordinate);
            self.coordinates.push((axis, coordinate.clone()));
            linear = Some(match linear {
                Some(outer) => {
                    let size = self.size("global_size", axis, range.global[axis]);
                    outer.infix("*", size).infix("+", coordinate)
                }
                None => coordinate,
            });
        }
        let linear = linear.filter(|_| !self.one_in(12));
        self.id =
            self.define(Role::Index, linear.unwrap_or(Expr::query("global_linear_id", 0).to(ty)));

        if range.local.is_some()
            && (needs_groups(&self.features, range.dimensions) || !self.one_in(4))
        {
            let last = range.dimensions - 1;
            let [id, size] =
                ["local_id", "local_size"].map(|name| move |axis| Expr::query(name, axis).to(ty));
            let linear =
                (0..last).rfold(id(last), |outer, a| outer.infix("*", size(a)).infix("+", id(a)));
            let linear =
                if self.one_in(6) { Expr::query("local_linear_id", 0).to(ty) } else { linear };
            let count = (0..last).fold(size(last), |count, axis| count.infix("*", size(axis)));
            self.group =
                Some((self.define(Role::Index, linear), self.define(Role::UniformIndex, count)));
            self.has_barriers = self.rng.u8(..5) < 3;
        }
    }

    /// A number below the count of work-items plus nine that no two of them share.
    pub(super) fn permuted_id(&mut self) -> Expr {
        let (id, count) = (self.id.clone(), self.items() as i64);
        match self.rng.u8(..16) {
            0 => Expr::number(id.ty, count - 1).infix("-", id),
            1 => id.by("^", self.rng.i64(1..8)),
            2 => id.by("+", self.rng.i64(1..8)),
            3 => id.by("+", self.rng.i64(1..40)).by("%", count),
            4 => id.to(Type::UINT).by("-", 20).to(Type::INT).to(Type::LONG).by("+", 20),
            _ => id,
        }
    }

    /// Wraps statements in a test that the last work-items fail.
    pub(super) fn guard(&mut self, mut body: Vec<Stmt>) -> Vec<Stmt> {
        let count = self.rng.usize(self.items() / 2..=self.items()) as u64;
        let count = self.variable(Role::UniformIndex, self.id.ty, Some(count));
        if self.rng.bool() {
            return vec![Stmt::when(self.id.clone().infix("<", count), body)];
        }
        let leave = vec![Stmt::new(Kind::Return, [])];
        body.insert(0, Stmt::when(self.id.clone().infix(">=", count), leave));
        body
    }

    /// A small number that comes straight from the range, an argument or a loop.
    pub(super) fn plain_index(&mut self, ty: Type, is_uniform: bool) -> Expr {
        let axis = self.rng.usize(..self.kernel.range.dimensions + 1).min(2);
        let names: &[_] = match (is_uniform, self.group.is_some()) {
            (true, true) => &["group_id", "group_id", "local_size", "num_groups", "global_size"],
            (true, false) => &["global_size"],
            (false, true) => &["global_id", "local_id", "local_id"],
            (false, false) => &["global_id"],
        };
        let role = if is_uniform { Role::UniformIndex } else { Role::Index };
        match self.variable_with(|own, _| own == role) {
            _ if !is_uniform && self.one_in(3) => self.id.clone(),
            Some(variable) if !self.one_in(5) => variable,
            _ => Expr::query(self.pick(names), axis),
        }
        .to(ty)
    }

    /// Arithmetic on ids, whose result is usually small and seldom negative.
    pub(super) fn index(&mut self, ty: Type, depth: u8, is_uniform: bool) -> Expr {
        let Some(depth) = depth.checked_sub(1) else { return self.plain_index(ty, is_uniform) };
        let inner = self.index(ty, depth, is_uniform);
        let (small, last) = (self.rng.i64(1..9), self.items() as i64 - 1);
        let number = |number| Expr::number(ty, number);
        match self.rng.u8(..20) {
            0..3 => inner.by("+", small),
            3..5 => inner.by("*", self.pick(&[2, 2, 3, 4, small])),
            5..8 => inner.infix("+", self.plain_index(ty, true)),
            8 => inner.infix("+", self.index(ty, depth, is_uniform)),
            9 => inner.by(self.pick(&["/", "%"]), self.pick(&[2, 3, 4, 8, 16, 32, 37, 64])),
            10 => inner.infix(self.pick(&["/", "%"]), self.plain_index(ty, true).by("|", 1)),
            11 => inner.by(self.pick(&["<<", ">>"]), small % 4),
            12 => inner
                .by(self.pick(&["&", "|", "^"]), self.pick(&[1, 3, 7, 8, 15, 31, 0xff8, 0xfe0])),
            13 => Expr::builtin("min", [inner.by("+", small), number(last)]),
            14 => Expr::builtin("clamp", [inner.by("-", small), number(0), number(last)]),
            15 => number(last + 600).infix("-", inner),
            16 => inner.infix("*", self.plain_index(ty, true).by("&", 7)),
            17 => {
                let limit = self.rng.i64(0..=last);
                inner.clone().by("<", limit).choose(inner.by("+", small), number(small))
            }
            _ => self.wrapped(inner).to(ty),
        }
    }

    /// Takes a number across the limit of a narrower type, widens it, and brings it back into range.
    fn wrapped(&mut self, inner: Expr) -> Expr {
        let narrow = Type::scalar(Class::Unsigned, self.pick(&[8, 16, 32, 32]));
        let (class, step) = (self.pick(&[Class::Signed, Class::Unsigned]), self.rng.i64(1..40));
        let limit = 1 << (narrow.bits - u8::from(class == Class::Signed));
        let wide =
            inner.to(narrow).by("+", limit - step).to(narrow.with_class(class)).to(Type::LONG);
        if narrow.bits == 8 { wide.by("+", 128) } else { wide.by("%", 1021).by("+", 1021) }
    }

    /// A number below `count`.
    pub(super) fn below(&mut self, count: usize, is_uniform: bool) -> Expr {
        let source = match self.rng.u8(..4) {
            0 => return Expr::number(Type::INT, self.rng.usize(..count) as i64),
            1 => self.expr(Type::UINT, 1, is_uniform),
            _ => {
                let (depth, is_uniform) = (self.rng.u8(..2), is_uniform || self.one_in(3));
                self.index(self.index_type, depth, is_uniform)
            }
        };
        match count.is_power_of_two() {
            true => source.by("&", count as i64 - 1),
            false => source.clone().to(source.ty.with_class(Class::Unsigned)).by("%", count as i64),
        }
    }

    fn style(&mut self, array: usize, lanes: u8) -> Style {
        let home = self.kernel.arrays[array].home;
        if self.kernel.arrays[array].ty == Type::HALF && home != Home::Field && self.one_in(3) {
            return Style::Half;
        }
        let style = self.pick(&[Style::Index, Style::Index, Style::Packed, Style::Unaligned]);
        // A private array may not be aligned for a vector.
        if style == Style::Index && (lanes == 3 || home.is_private()) {
            Style::Packed
        } else {
            style
        }
    }

    pub(super) fn element(&self, array: usize, style: Style, lanes: u8, index: Expr) -> Expr {
        let ty = if style == Style::Half { Type::FLOAT } else { self.kernel.arrays[array].ty };
        Expr::new(Op::Element(array, style), ty.with_lanes(lanes), [index])
    }

    /// Some of a work-item's own elements, at most `lanes` of them.
    pub(super) fn owned_element(&mut self, owned: &Owned, lanes: u8) -> Expr {
        let &Owned { array, stride, ref first } = owned;
        let lanes = if lanes <= stride { lanes } else { 1 };
        let style = self.style(array, lanes);
        if lanes == stride && matches!(style, Style::Index | Style::Packed) {
            return self.element(array, style, lanes, first.clone());
        }
        let mut index = first.clone().by("*", stride.into());
        if lanes < stride {
            index =
                index.infix("+", self.below(usize::from(stride - lanes + 1), false).to(first.ty));
        }
        self.element(
            array,
            if style == Style::Half { style } else { Style::Unaligned },
            lanes,
            index,
        )
    }

    /// Any elements of an array, at most `lanes` of them.
    pub(super) fn any_element(&mut self, array: usize, lanes: u8, is_uniform: bool) -> Expr {
        let (home, length) = (self.kernel.arrays[array].home, self.kernel.arrays[array].data.len());
        let fits = usize::from(lanes) <= length && home != Home::Field && !home.is_local();
        let lanes = if fits { lanes } else { 1 };
        let (style, count) = (self.style(array, lanes), length / usize::from(lanes));
        let is_input = matches!(home, Home::Input(_));
        let index = match self.group.clone() {
            Some((id, size)) if home.is_local() => match self.rng.u8(..4) {
                _ if is_uniform => size.by("/", self.rng.i64(2..4)),
                0 => size.by("-", 1).infix("-", id),
                1 => id.by("+", self.rng.i64(0..9)).infix("%", size),
                2 => Expr::builtin("min", [id.by("+", 1), size.by("-", 1)]),
                _ => self.below(length, false).to(size.ty).infix("%", size),
            },
            _ if is_input && !self.one_in(4) && (lanes < 8 || style == Style::Unaligned) => {
                let (depth, is_uniform) = (self.rng.u8(..3), is_uniform || self.one_in(6));
                self.index(self.index_type, depth, is_uniform)
            }
            _ => self.below(count, is_uniform),
        };
        let mut element = self.element(array, style, lanes, index);
        if is_input && self.one_in(12) {
            element.args.push(self.condition(0, is_uniform));
        }
        element
    }

    /// A load whose index is far out of range for the work-items that skip it.
    pub(super) fn guarded_load(&mut self, is_uniform: bool) -> Expr {
        let index = match self.rng.bool() {
            true => self.expr(Type::UINT, 0, is_uniform),
            false => self.index(Type::UINT, 1, is_uniform).by("-", self.rng.i64(1..40)),
        };
        let element = self.element(0, Style::Index, 1, index.clone());
        let otherwise = Expr::number(element.ty, 3);
        index.by("<", self.pick(&[9, 100, 4096])).choose(element, otherwise)
    }
}
