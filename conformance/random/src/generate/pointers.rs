//! Pointers that are kept in variables, private arrays and structs, and set through out-parameters.

use super::{Generator, Owned, Role};
use crate::syntax::{Expr, Home, Kind, Op, Stmt, Style};
use crate::types::{Space, Type};

/// Which indices are safe with every pointer of a kernel.
#[derive(Clone)]
enum Reach {
    /// The pointers are the starts of outputs, in which this element is the work-item's own.
    OwnIndex(Expr),
    /// Each pointer is followed by this many elements that are the work-item's own.
    Window(u8),
    /// The pointers lead into inputs, which any small index stays inside.
    Inputs,
}

/// The pointers of a kernel, which all have one type.
#[derive(Clone)]
pub(super) struct Pointers {
    ty: Type,
    reach: Reach,
    /// The addresses that they start from.
    targets: Vec<Expr>,
    variables: Vec<Expr>,
    /// Private arrays of pointers, and fields of the records.
    tables: Vec<usize>,
}

fn address(array: usize, ty: Type, index: Expr) -> Expr {
    Expr::new(Op::Address(array), ty, [index])
}

impl Generator {
    /// The start of `size` elements that only this work-item uses, in a new array.
    fn window(&mut self, space: Space, ty: Type, size: u8) -> Expr {
        let (element, zero) = (ty.pointee(), Expr::number(Type::INT, 0));
        match (space, self.group.clone()) {
            (Space::Global, _) => {
                let output = self.output(Home::Output, element, size);
                self.outputs.push(output.clone());
                address(output.array, ty, output.first.by("*", size.into()))
            }
            (Space::Local, Some((id, _))) => {
                let length = self.group_size() * usize::from(size);
                let (array, first) = (self.local_array(element, length), id.by("*", size.into()));
                for offset in 0..size.into() {
                    let own = self.element(array, Style::Index, 1, first.clone().by("+", offset));
                    let value = self.expr(element, 0, false);
                    self.kernel.body.push(Stmt::assign(own.clone(), value));
                    self.late_values.push(own);
                }
                address(array, ty, first)
            }
            _ if size == 1 && self.rng.bool() => {
                let field = self.field(element);
                self.readable.push(field);
                address(field, ty, self.below(self.kernel.arrays[field].data.len(), false))
            }
            _ => {
                let spare = self.rng.usize(..3);
                let array = self.array(Home::Private, element, usize::from(size) + spare);
                self.readable.push(array);
                address(array, ty, if spare == 0 { zero } else { self.below(spare + 1, false) })
            }
        }
    }

    /// A new field of the records.
    fn field(&mut self, ty: Type) -> usize {
        let other = self.kernel.arrays.iter().find(|array| array.home == Home::Field);
        let length = other.map_or(self.rng.usize(1..4), |field| field.data.len());
        self.array(Home::Field, ty, length)
    }

    fn targets(&mut self) -> (Type, Reach, Vec<Expr>) {
        let (element, count) = (self.usual_type().with_lanes(1), self.rng.usize(2..5));
        let zero = Expr::number(Type::INT, 0);
        let global = self.pick(&[Space::Global, Space::Global, Space::Generic]);
        match self.rng.u8(..4) {
            0 => {
                let (home, element) = (self.kernel.arrays[0].home, self.kernel.arrays[0].ty);
                let is_constant = home.space() == Space::Constant;
                let ty = element.pointer_in(if is_constant { Space::Constant } else { global });
                let target = |n| {
                    let is_uniform = self.rng.bool();
                    address(n % 2, ty, self.below(100, is_uniform))
                };
                (ty, Reach::Inputs, (0..count).map(target).collect())
            }
            1 => {
                let (ty, first) = (element.pointer_in(global), self.permuted_id());
                let target = |_| {
                    let array = self.array(Home::Output, element, self.items() + 9);
                    self.outputs.push(Owned { array, stride: 1, first: first.clone() });
                    address(array, ty, zero.clone())
                };
                let targets = (0..count).map(target).collect();
                (ty, Reach::OwnIndex(first), targets)
            }
            _ => {
                let spaces = [Space::Global, Space::Private, Space::Local];
                let spaces = &spaces[..2 + usize::from(self.group.is_some())];
                let space = if self.rng.bool() { Space::Generic } else { self.pick(spaces) };
                let (ty, size) = (element.pointer_in(space), self.pick(&[1, 1, 2, 3, 4]));
                let target = |_| {
                    let home = if space == Space::Generic { self.pick(spaces) } else { space };
                    self.window(home, ty, size)
                };
                (ty, Reach::Window(size), (0..count).map(target).collect())
            }
        }
    }

    /// Declares the kernel's pointers, and gives each a value.
    pub(super) fn start_pointers(&mut self) {
        let (ty, reach, targets) = self.targets();
        let mut variables = Vec::new();
        for _ in 0..self.rng.u8(1..3) {
            let target = self.pick(&targets);
            variables.push(self.define(Role::Reserved, target));
        }
        let mut tables = Vec::new();
        for _ in 0..self.rng.u8(1..3) {
            let length = targets.len() + self.rng.usize(..2);
            let table =
                if self.one_in(3) { self.field(ty) } else { self.array(Home::Private, ty, length) };
            let values = targets.iter().cycle().take(self.kernel.arrays[table].data.len());
            for (index, target) in (0..).zip(values) {
                let slot = self.element(table, Style::Index, 1, Expr::number(Type::INT, index));
                self.kernel.body.push(Stmt::assign(slot, target.clone()));
            }
            tables.push(table);
        }
        self.pointers = Some(Pointers { ty, reach, targets, variables, tables });
    }

    /// A variable, element or field that holds a pointer.
    fn pointer_holder(&mut self, pointers: &Pointers) -> Expr {
        if self.one_in(3) {
            return self.pick(&pointers.variables);
        }
        let table = self.pick(&pointers.tables);
        let index = self.below(self.kernel.arrays[table].data.len(), false);
        self.element(table, Style::Index, 1, index)
    }

    fn pointer(&mut self, pointers: &Pointers) -> Expr {
        let holder = self.pointer_holder(pointers);
        match self.rng.u8(..12) {
            0 => self.pick(&pointers.targets),
            1 | 2 => self.condition(0, false).choose(holder, self.pick(&pointers.targets)),
            3 => Expr::new(Op::ThroughInteger, pointers.ty, [holder]),
            4 | 5 if matches!(pointers.reach, Reach::Inputs) => {
                holder.infix("+", self.below(9, false))
            }
            _ => holder,
        }
    }

    /// What one of the pointers leads to, at most `lanes` elements of it.
    pub(super) fn pointee(&mut self, pointers: &Pointers, lanes: u8) -> Expr {
        let (lanes, index) = match &pointers.reach {
            Reach::OwnIndex(index) => (1, index.clone()),
            &Reach::Window(size) => {
                let lanes = if lanes <= size { lanes } else { 1 };
                (lanes, self.below((size - lanes + 1).into(), false))
            }
            Reach::Inputs => (lanes, self.index(self.index_type, 1, false)),
        };
        let ty = pointers.ty.pointee().with_lanes(lanes);
        Expr::new(Op::Pointee, ty, [index, self.pointer(pointers)])
    }

    /// Perhaps changes a pointer, and then uses one.
    pub(super) fn use_pointers(&mut self) -> Vec<Stmt> {
        let pointers = self.pointers.clone().expect("the pointers are declared");
        let (holder, other) = (self.pointer_holder(&pointers), self.pointer(&pointers));
        let mut body = match self.rng.u8(..8) {
            0 => vec![Stmt::assign(holder, other)],
            1 | 2 => {
                let set = Stmt::when(self.condition(0, false), vec![Stmt::assign(holder, other)]);
                vec![Stmt::new(Kind::Call, []).with([vec![set]])]
            }
            3 => {
                let spare = self.variable(Role::Reserved, pointers.ty, None);
                let second = self.pointer_holder(&pointers);
                let moves =
                    [(spare.clone(), holder.clone()), (holder, second.clone()), (second, spare)];
                moves.map(|(to, from)| Stmt::assign(to, from)).into()
            }
            4 if pointers.ty.pointer == Some(Space::Generic) => {
                let space = self.pick(&[Space::Global, Space::Local, Space::Private]);
                vec![self.keep(Expr::new(Op::IsIn(space), Type::INT, [holder]))]
            }
            5 => vec![self.keep(holder.infix("==", other))],
            _ => Vec::new(),
        };
        let lanes = self.usual_type().lanes;
        let pointee = self.pointee(&pointers, lanes);
        body.push(match matches!(pointers.reach, Reach::Inputs) || self.one_in(4) {
            true => self.keep(pointee),
            false => self.update(pointee),
        });
        body
    }
}
