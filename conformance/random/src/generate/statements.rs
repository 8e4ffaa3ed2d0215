//! Random statements: control flow, stores, atomics, and the phases between barriers.

use super::{Feature, Generator, Role, Scope};
use crate::arithmetic::ATOMICS;
use crate::syntax::{Expr, Home, Kind, Op, Stmt, Style, statements};
use crate::types::Type;

fn barrier() -> Stmt {
    Stmt::new(Kind::Barrier, [])
}

impl Generator {
    /// The scope inside a construct. Work-items that part ways must not jump past a barrier.
    pub(super) fn enter(&self, outer: Scope, is_uniform: bool) -> Scope {
        let (depth, is_uniform) = (outer.depth + 1, outer.is_uniform && is_uniform);
        match self.has_meetings() && outer.is_uniform && !is_uniform {
            true => Scope { depth, is_uniform, may_return: false, ..Scope::KERNEL },
            false => Scope { depth, is_uniform, ..outer },
        }
    }

    fn body(&mut self, scope: Scope) -> Vec<Stmt> {
        (0..=self.rng.u8(..=self.budget.min(2))).flat_map(|_| self.statement(scope)).collect()
    }

    pub(super) fn statement(&mut self, scope: Scope) -> Vec<Stmt> {
        let may_nest = self.budget > 0 && scope.depth < 4;
        self.budget = self.budget.saturating_sub(1);
        let meets = self.has_meetings() && scope.is_uniform;
        let is_uniform = self.one_in(if meets { 2 } else { 4 });
        let inner = self.enter(scope, is_uniform);
        let body = match self.rng.u8(..40) {
            0..5 if may_nest => {
                let (condition, yes) =
                    (self.condition(self.richness.min(2), is_uniform), self.body(inner));
                let no = if self.rng.bool() { self.body(inner) } else { Vec::new() };
                vec![Stmt::new(Kind::If, [condition]).with([yes, no])]
            }
            5..10 if may_nest => self.any_loop(inner, is_uniform),
            10 if may_nest => vec![self.switch(inner, is_uniform)],
            11 if may_nest && scope.labels.is_none() => self.tangle(inner),
            12 if may_nest => {
                let Scope { depth, is_uniform, .. } = self.enter(scope, true);
                vec![Stmt::new(Kind::Call, []).with([self.body(Scope {
                    depth,
                    is_uniform,
                    ..Scope::KERNEL
                })])]
            }
            13..18 if scope.depth > 0 => self.jump(scope, is_uniform || meets),
            18..24 if meets && self.has_barriers && (may_nest || self.rng.bool()) => {
                self.phase(scope)
            }
            28.. if scope.depth > 0 => {
                let feature = self.pick(&self.features.clone());
                self.with_feature(feature, scope)
            }
            _ => vec![self.simple(scope)],
        };
        self.perhaps_in_macro(body)
    }

    /// A few statements that use a feature.
    pub(super) fn with_feature(&mut self, feature: Feature, scope: Scope) -> Vec<Stmt> {
        match feature {
            Feature::Pointers => self.use_pointers(),
            Feature::Components => self.share_vectors(),
            Feature::Overflow => self.overflow(scope),
            Feature::Locks => self.lock(scope),
            Feature::Waits => self.wait(scope),
            Feature::Atomics => self.load_after_atomic(scope),
            Feature::LongLoops => self.long_loop(),
            Feature::Grids => self.at_border(scope),
            Feature::SmallGroups if self.has_barriers && scope.is_uniform => self.phase(scope),
            Feature::SmallGroups => vec![self.simple(scope)],
            Feature::Images => self.use_images(),
            Feature::SubGroups => self.sub_group_function(scope),
            Feature::Macros => {
                vec![Stmt::new(Kind::Macro(self.macro_form()), []).with([vec![self.simple(scope)]])]
            }
            Feature::Half => {
                let value = self.expr(self.palette[0], 2, false);
                vec![self.keep(value)]
            }
        }
    }

    pub(super) fn perhaps_in_macro(&mut self, body: Vec<Stmt>) -> Vec<Stmt> {
        match self.has(Feature::Macros) && self.rng.bool() {
            true => vec![Stmt::new(Kind::Macro(self.macro_form()), []).with([body])],
            false => body,
        }
    }

    /// Makes a value matter: it goes into a variable that is stored at the end, or to a new output.
    pub(super) fn keep(&mut self, value: Expr) -> Stmt {
        let suits =
            |role, ty: Type| role == Role::Data && !ty.is_float() && ty.lanes >= value.ty.lanes;
        match self.variable_with(suits).filter(|_| !value.ty.is_float() && self.rng.bool()) {
            Some(variable) => {
                let value = self.adapt(value, variable.ty);
                Stmt::assign(variable.clone(), variable.infix("+", value))
            }
            None => {
                let output = self.output(Home::Output, value.ty, value.ty.lanes);
                let own = self.owned_element(&output, value.ty.lanes);
                Stmt::assign(own.clone(), self.adapt(value, own.ty))
            }
        }
    }

    /// Assigns a random value, or combines one with the old value.
    pub(super) fn update(&mut self, target: Expr) -> Stmt {
        let value = match self.rng.u8(..6) {
            0 => target.clone().by(self.pick(&["+", "-"]), 1),
            1..3 => {
                target.clone().infix(self.pick(&["+", "-", "*"]), self.expr(target.ty, 0, false))
            }
            _ => self.expr(target.ty, 1, false),
        };
        Stmt::assign(target, value)
    }

    pub(super) fn simple(&mut self, scope: Scope) -> Stmt {
        let is_private = |&array: &usize| self.kernel.arrays[array].home.is_private();
        let private: Vec<_> = self.readable.iter().copied().filter(is_private).collect();
        let lanes = self.usual_type().lanes;
        let target = match self.rng.u8(..20) {
            0..4 => {
                let output = self.pick(&self.outputs.clone());
                self.owned_element(&output, lanes)
            }
            4..9 if !private.is_empty() => {
                let array = self.pick(&private);
                let length = self.kernel.arrays[array].data.len();
                if self.kernel.arrays[array].home == Home::Field && self.one_in(3) {
                    return Stmt::new(
                        Kind::CopyRecord,
                        [(); 2].map(|()| self.below(length, false)),
                    );
                }
                self.any_element(array, lanes, false)
            }
            9 => return self.atomic(),
            10 if self.rng.bool() => return self.lone_store(),
            11 | 12 if scope.is_uniform => return self.assign_variable(Role::Uniform),
            _ => return self.assign_variable(Role::Data),
        };
        let value = self.expr(target.ty, self.richness.min(2), false);
        Stmt::assign(target, value)
    }

    pub(super) fn assign_variable(&mut self, role: Role) -> Stmt {
        let mut target =
            self.variable_with(|own, _| own == role).expect("each role has a variable");
        if target.ty.lanes > 1 && self.one_in(3) {
            let count = self.rng.u8(1..=2);
            let lanes = self.rng.choose_multiple(0..target.ty.lanes, count.into());
            target = match self.has(Feature::Components) && self.rng.bool() {
                true => {
                    let index = self.below(target.ty.lanes.into(), role == Role::Uniform);
                    self.subscript(target, index)
                }
                false => self.swizzle(target, lanes),
            };
        }
        let (depth, is_uniform) =
            (self.rng.u8(..=self.richness.clamp(1, 2)), role == Role::Uniform || self.one_in(10));
        let value = self.expr(target.ty, depth, is_uniform);
        let value = if value == target { value.by("/", 3) } else { value };
        // Most assignments keep a trace of the old value, so an earlier fault stays visible.
        let operator = if target.ty.is_float() { "+" } else { "^" };
        let value = if self.one_in(4) { value } else { target.clone().infix(operator, value) };
        Stmt::assign(target, value)
    }

    /// A store to a uniform address by one work-item.
    fn lone_store(&mut self) -> Stmt {
        let ty = self.usual_type().with_lanes(1);
        let (array, index) = (self.array(Home::Output, ty, 4), self.below(4, true));
        let store =
            Stmt::assign(self.element(array, Style::Index, 1, index), self.expr(ty, 1, false));
        Stmt::when(self.id.clone().by("==", self.rng.usize(..self.items()) as i64), vec![store])
    }

    fn atomic(&mut self) -> Stmt {
        let ty = self.pick(&[Type::INT, Type::UINT]);
        let (array, is_uniform) = (self.array(Home::Output, ty, 5), self.rng.bool());
        let index = self.below(5, is_uniform);
        let value = match self.rng.u8(..4) {
            // The order of the tickets is open, but not their set.
            0 => {
                let (next, zero) = (self.array(Home::Output, ty, 1), Expr::number(ty, 0));
                let next = self.element(next, Style::Index, 1, zero);
                let ticket = Expr::new(Op::Fetch("add"), ty, [next, Expr::number(ty, 1)]);
                return self.sum_of_tickets(ticket);
            }
            choice => self.expr(ty, 1, choice == 1),
        };
        let name = if self.rng.bool() { "add" } else { self.pick(&ATOMICS).0 };
        Stmt::new(Kind::Atomic(name), [self.element(array, Style::Index, 1, index), value])
    }

    fn jump(&mut self, scope: Scope, is_uniform: bool) -> Vec<Stmt> {
        let (condition, mut body) = (self.condition(1, is_uniform), Vec::new());
        if self.one_in(3) {
            body.push(self.assign_variable(Role::Data));
        }
        let kind = match (self.rng.u8(..8), scope.labels) {
            (0..5, Some(first)) => {
                let taken = self.variable(Role::Index, Type::INT, None);
                body.push(Stmt::assign(taken.clone(), taken.clone().by("+", 1)));
                body.push(Stmt::new(Kind::Goto(first + self.rng.usize(..2)), []));
                return vec![Stmt::when(taken.by("<", 2).infix("&&", condition), body)];
            }
            (0..4, _) if scope.may_break => Kind::Break,
            (0..7, _) if scope.may_continue => Kind::Continue,
            (5.., _) if scope.may_return => Kind::Return,
            _ => return vec![self.simple(scope)],
        };
        body.push(Stmt::new(kind, []));
        vec![Stmt::when(condition, body)]
    }

    /// Statements with two labels anywhere among them, and jumps to those.
    fn tangle(&mut self, scope: Scope) -> Vec<Stmt> {
        let first = self.labels;
        self.labels += 2;
        let scope = Scope { labels: Some(first), ..scope };
        let is_uniform = self.has_meetings() && scope.is_uniform;
        let parts = [self.jump(scope, is_uniform), self.body(scope), self.jump(scope, is_uniform)];
        let mut body = parts.concat();
        for label in [first, first + 1] {
            let mut list = &mut body;
            let position = loop {
                let position = self.rng.usize(..=list.len());
                let is_open = |stmt: &Stmt| {
                    let has_barrier =
                        || statements(&stmt.bodies[0]).iter().any(|s| s.kind == Kind::Barrier);
                    !stmt.bodies.is_empty()
                        && !matches!(stmt.kind, Kind::Call | Kind::Lock(..))
                        && (!is_uniform || has_barrier())
                };
                if !list.get(position).is_some_and(is_open) || self.rng.bool() {
                    break position;
                }
                list = &mut list[position].bodies[0];
            };
            list.insert(position, Stmt::new(Kind::Label(label), []));
        }
        body
    }

    fn switch(&mut self, scope: Scope, is_uniform: bool) -> Stmt {
        let (value, count) = (self.below(7, is_uniform), self.rng.usize(1..6));
        let mut cases = self.rng.choose_multiple((0..7).map(Some).chain([None]), count);
        self.rng.shuffle(&mut cases);
        let arm = |_| {
            let mut body = self.statement(Scope { may_break: true, ..scope });
            body.extend((!self.one_in(3)).then(|| Stmt::new(Kind::Break, [])));
            body
        };
        let bodies: Vec<_> = (0..count).map(arm).collect();
        Stmt::new(Kind::Switch(cases), [value]).with(bodies)
    }

    fn any_loop(&mut self, scope: Scope, is_uniform: bool) -> Vec<Stmt> {
        let ty = self.pick(&[Type::INT, self.index_type]);
        let count = self.below(if scope.depth > 1 { 4 } else { 7 }, is_uniform).to(ty);
        let (zero, stride) = (Expr::number(ty, 0), self.items() as i64);
        let role = if scope.is_uniform { Role::UniformIndex } else { Role::Index };
        let counter = self.variable(role, ty, None);
        let own = || counter.clone();
        let mut body = self.body(Scope { may_break: true, may_continue: true, ..scope });
        match self.rng.u8(..8) {
            0 => Stmt::repeat(&counter, count, own().by(">", 0), own().by("-", 1), body),
            1 => {
                body.insert(0, Stmt::assign(own(), own().by("+", 1)));
                let turns = Stmt::new(Kind::DoWhile, [own().infix("<", count)]).with([body]);
                vec![Stmt::assign(own(), zero), turns]
            }
            2 => {
                let condition = own().by("<", 5).infix("&&", self.condition(1, is_uniform));
                Stmt::repeat(&counter, zero, condition, own().by("+", 1), body)
            }
            3 | 4 if !is_uniform => {
                let condition = own().by("<", self.rng.i64(0..4 * stride));
                let step = self.variable(Role::UniformIndex, ty, Some(stride as u64));
                Stmt::repeat(
                    &counter,
                    self.id.clone().to(ty),
                    condition,
                    own().infix("+", step),
                    body,
                )
            }
            _ => Stmt::repeat(
                &counter,
                zero,
                own().infix("<", count.by("+", 1)),
                own().by("+", 1),
                body,
            ),
        }
    }

    fn local_arrays(&self) -> Vec<usize> {
        self.readable.iter().copied().filter(|&a| self.kernel.arrays[a].home.is_local()).collect()
    }

    /// Declares local arrays with an element for each work-item, and fills them.
    pub(super) fn start_local_memory(&mut self) -> Vec<Stmt> {
        let Some((id, _)) = self.group.clone().filter(|_| self.has_barriers) else {
            return Vec::new();
        };
        let (mut arrays, mut body) = (Vec::new(), Vec::new());
        for _ in 0..=self.rng.u8(..=self.richness.min(1)) {
            let ty = self.usual_type();
            let array = self.local_array(ty, self.group_size());
            let target = self.element(array, Style::Index, 1, id.clone());
            body.push(Stmt::assign(target, self.expr(ty.with_lanes(1), 0, false)));
            arrays.push(array);
        }
        self.readable.extend(arrays.repeat(2));
        body.push(barrier());
        body
    }

    /// Statements that the group runs together. Outside them, local memory is only read.
    fn phase(&mut self, scope: Scope) -> Vec<Stmt> {
        let (id, size) = self.group.clone().expect("a kernel with barriers has groups");
        let array = self.pick(&self.local_arrays());
        let at = |this: &Self, index| this.element(array, Style::Index, 1, index);
        let (own, readable) = (at(self, id.clone()), self.readable.clone());
        self.readable.retain(|&other| other != array);
        let value = self.expr(own.ty, 1, false);
        let write = match self.rng.u8(..12) {
            0 => Vec::new(),
            1 | 2 => vec![Stmt::when(self.condition(1, false), vec![Stmt::assign(own, value)])],
            3 if [Type::INT, Type::UINT].contains(&own.ty) => {
                let (name, index) = (self.pick(&ATOMICS).0, self.below(4, false).to(size.ty));
                vec![Stmt::new(Kind::Atomic(name), [at(self, index.infix("%", size)), value])]
            }
            4 | 5 if scope.depth < 3 => {
                let half = self.variable(Role::UniformIndex, id.ty, None);
                let other = at(self, id.clone().infix("+", half.clone()));
                let sum = own.clone().infix(if own.ty.is_float() { "+" } else { "^" }, other);
                let turn = vec![
                    Stmt::when(id.infix("<", half.clone()), vec![Stmt::assign(own, sum)]),
                    barrier(),
                ];
                Stmt::repeat(
                    &half,
                    size.by("/", 2),
                    half.clone().by(">", 0),
                    half.clone().by(">>", 1),
                    turn,
                )
            }
            6 => {
                let index = self.variable(Role::Index, id.ty, None);
                let (next, store) = (
                    index.clone().infix("+", size.clone()),
                    Stmt::assign(at(self, index.clone()), value),
                );
                Stmt::repeat(
                    &index,
                    id,
                    index.clone().infix("<", size.by("/", 2)),
                    next,
                    vec![store],
                )
            }
            8 | 9 if scope.depth < 3 => self.wavefront(array, scope),
            7 => {
                self.readable = readable;
                return self.work_group_function();
            }
            _ => vec![Stmt::assign(own, value)],
        };
        self.readable = readable;
        let closing = (!write.is_empty()).then(barrier);
        [barrier()].into_iter().chain(write).chain(closing).collect()
    }

    /// Stores an element of each private and local array, so that what they hold matters.
    pub(super) fn read_back_arrays(&mut self) -> Vec<Stmt> {
        let mut arrays = self.readable.clone();
        arrays.retain(|&array| !matches!(self.kernel.arrays[array].home, Home::Input(_)));
        arrays.sort_unstable();
        arrays.dedup();
        let store = |array| {
            let value = self.any_element(array, 1, false);
            let output = self.output(Home::Output, value.ty, 1);
            let own = self.owned_element(&output, 1);
            Stmt::assign(own.clone(), value.to(own.ty))
        };
        arrays.into_iter().map(store).collect()
    }
}
