//! Locks, waits for earlier work-items, and plain loads that must stay after an atomic.
//!
//! No result may depend on the order of the work-items. So updates under a lock commute, and of the
//! tickets that work-items draw only a sum is kept.

use super::{Generator, Role, Scope};
use crate::arithmetic::ATOMICS;
use crate::syntax::{Atomics, Expr, Home, Kind, LockForm, Op, Stmt, Style, WaitForm};
use crate::types::{Class, Type};

fn barrier() -> Stmt {
    Stmt::new(Kind::Barrier, [])
}

impl Generator {
    fn at(&self, array: usize, index: &Expr) -> Expr {
        self.element(array, Style::Index, 1, index.clone())
    }

    fn atomics(&mut self) -> Atomics {
        use Atomics::{AcquireRelease, Legacy, Sequential, Volatile};
        self.pick(&[Legacy, Volatile, Sequential, AcquireRelease])
    }

    fn perhaps_barrier(&mut self, scope: Scope) -> Vec<Stmt> {
        Vec::from_iter((self.has_barriers && scope.is_uniform && !self.one_in(3)).then(barrier))
    }

    /// An array of locks or flags that start as zero, followed by an array of each type.
    fn global_flags(&mut self, length: usize, guarded: &[Type]) -> usize {
        let flags = self.array(Home::Flags, Type::INT, length);
        self.kernel.arrays[flags].data.fill(0);
        guarded.iter().for_each(|&ty| _ = self.array(Home::Output, ty, length));
        flags
    }

    /// The same in local memory, with an element for each work-item of the group.
    fn local_flags(&mut self, id: &Expr, guarded: &[Type]) -> usize {
        let flags = self.kernel.arrays.len();
        for &ty in [Type::INT].iter().chain(guarded) {
            let array = self.local_array(ty, self.group_size());
            self.kernel.body.push(Stmt::assign(self.at(array, id), Expr::number(ty, 0)));
        }
        self.kernel.body.push(barrier());
        flags
    }

    /// Adds up the tickets that all work-items draw, whoever draws which.
    pub(super) fn sum_of_tickets(&mut self, ticket: Expr) -> Stmt {
        let (sum, zero) = (self.array(Home::Output, ticket.ty, 1), Expr::number(Type::INT, 0));
        Stmt::new(Kind::Atomic("add"), [self.at(sum, &zero), ticket.by("^", 0x55)])
    }

    pub(super) fn lock(&mut self, scope: Scope) -> Vec<Stmt> {
        let ty = self.usual_type().with_lanes(1);
        let ty = if ty.is_float() { ty.with_class(Class::Unsigned) } else { ty };
        let (count, is_uniform) = (self.pick(&[1, 1, 2, 5]), self.rng.bool());
        let mut choice = self.below(count, is_uniform);
        let locks = match self.group.clone().filter(|_| self.has_barriers && self.one_in(3)) {
            Some((id, size)) => {
                choice = choice.to(size.ty).infix("%", size);
                let locks = self.local_flags(&id, &[ty, Type::INT]);
                self.late_values.push(self.at(locks + 1, &id));
                locks
            }
            None => self.global_flags(count, &[ty, Type::INT]),
        };
        let slot = self.variable(Role::Reserved, choice.ty, None);
        let mut body = vec![Stmt::assign(slot.clone(), choice)];
        let index = if count == 1 { Expr::number(Type::INT, 0) } else { slot };

        let (total, value) = (self.at(locks + 1, &index), self.expr(ty, 1, false));
        let value = match self.pick(&["+", "+", "^", "max"]) {
            "max" => Expr::builtin("max", [total.clone(), value]),
            operator => total.clone().infix(operator, value),
        };
        let mut section = vec![Stmt::assign(total, value)];
        if self.one_in(3) {
            section.push(self.assign_variable(Role::Data));
        }
        let mut after = Vec::new();
        if self.rng.bool() {
            let (ticket, next) =
                (self.variable(Role::Reserved, Type::INT, None), self.at(locks + 2, &index));
            section.push(Stmt::assign(ticket.clone(), next.clone()));
            section.push(Stmt::assign(next, ticket.clone().by("+", 1)));
            after = self.perhaps_barrier(scope);
            after.push(self.sum_of_tickets(ticket.clone()));
            after.push(Stmt::assign(ticket, Expr::number(Type::INT, 0)));
        }
        use LockForm::{Counted, Queue, Spin, SpinOnLoad, UntilDone};
        let form = self.pick(&[Spin, Spin, SpinOnLoad, UntilDone, Counted, Counted, Queue]);
        let lock = Stmt::new(Kind::Lock(form, self.atomics()), [self.at(locks, &index)]);
        body.push(lock.with([section]));
        [body, after].concat()
    }

    /// The number of groups, and this group's linear id.
    fn group_rank(&self) -> (usize, Expr) {
        let range = &self.kernel.range;
        let counts = [0, 1, 2].map(|a| range.global[a].div_ceil(range.local.unwrap_or([1; 3])[a]));
        let id = |axis| Expr::query("group_id", axis).to(self.index_type);
        let last = range.dimensions - 1;
        let rank =
            (0..last).rfold(id(last), |outer, a| outer.by("*", counts[a] as i64).infix("+", id(a)));
        (counts.iter().product(), rank)
    }

    /// Flags and messages for all work-items. This gives the array of flags, the work-item's index
    /// in it, and how many work-items before it are sure to have one too.
    fn mailboxes(&mut self, ty: Type) -> (usize, Expr, Expr) {
        match self.group.clone() {
            Some((id, _)) if self.has_barriers && self.one_in(3) => {
                (self.local_flags(&id, &[ty]), id.clone(), id)
            }
            Some((id, _)) if self.kernel.range.dimensions > 1 || self.one_in(3) => {
                let ((groups, group), size) = (self.group_rank(), self.group_size());
                let rank = group.by("*", size as i64).infix("+", id.clone());
                let rank = self.define(Role::Reserved, rank);
                let is_whole = groups * size == self.items() && self.rng.bool();
                (
                    self.global_flags(groups * size, &[ty]),
                    rank.clone(),
                    if is_whole { rank } else { id },
                )
            }
            _ => (self.global_flags(self.items(), &[ty]), self.id.clone(), self.id.clone()),
        }
    }

    /// Each work-item sends a message, and waits for that of an earlier one.
    pub(super) fn wait(&mut self, scope: Scope) -> Vec<Stmt> {
        if scope.depth > 0 {
            return vec![self.simple(scope)];
        }
        let ty = self.usual_type().with_lanes(1);
        let (flags, own, earlier) = self.mailboxes(ty);
        let distance = match self.rng.u8(..4) {
            0 => earlier.clone(),
            1 => earlier.clone().by("/", 2).by("+", 1),
            _ => Expr::number(own.ty, self.pick(&[1, 1, 1, 2, 3, 8, 16, 33])),
        };
        let has_source = earlier.clone().infix(">=", distance.clone());
        let has_source = has_source.infix("&&", earlier.clone().by(">", 0));
        let source = match distance == own {
            true => Expr::number(own.ty, 0),
            false => own.clone().infix("-", distance),
        };
        let form = self.pick(&[WaitForm::Spin, WaitForm::Counted, WaitForm::ThroughVariable]);
        let (atomics, got) = (self.atomics(), self.variable(Role::Reserved, ty, None));
        let receive = vec![
            Stmt::new(Kind::Await(form, atomics), [self.at(flags, &source)]),
            Stmt::assign(got.clone(), self.at(flags + 1, &source)),
        ];
        let message = got.clone().infix("+", self.expr(ty, 1, false));
        let send = vec![
            Stmt::assign(self.at(flags + 1, &own), message),
            Stmt::new(Kind::Signal(atomics), [self.at(flags, &own)]),
        ];
        let parts = match self.rng.u8(..4) {
            0 => [send, vec![Stmt::when(has_source, receive)]],
            1 if source == Expr::number(own.ty, 0) => {
                [vec![Stmt::when(own.by("==", 0), send)], receive]
            }
            _ => [vec![Stmt::when(has_source, receive)], send],
        };
        [parts.concat(), self.perhaps_barrier(scope), vec![self.keep(got)]].concat()
    }

    /// The last work-item to arrive at a counter reads what others have written.
    fn last_arrival(&mut self, ty: Type) -> Vec<Stmt> {
        let (items, zero) = (self.items(), Expr::number(Type::INT, 0));
        let counter = self.global_flags(items, &[ty]);
        let result = self.array(Home::Output, ty, 1);
        let (result, index) =
            (self.at(result, &zero), self.variable(Role::Reserved, Type::INT, None));
        let other = Expr::number(Type::INT, self.rng.usize(..items) as i64);
        let add = |this: &Self, index| {
            Stmt::assign(result.clone(), result.clone().infix("+", this.at(counter + 1, index)))
        };
        let sum = match self.rng.bool() {
            true => vec![add(self, &other)],
            false => {
                let (condition, next) =
                    (index.clone().by("<", items as i64), index.clone().by("+", 1));
                Stmt::repeat(&index, zero, condition, next, vec![add(self, &index)])
            }
        };
        let is_last = Expr::new(Op::IsLast(counter, items), Type::INT, [self.id.clone()]);
        let store = Stmt::assign(self.at(counter + 1, &self.id), self.expr(ty, 1, false));
        vec![store, Stmt::when(is_last, sum)]
    }

    /// Plain loads of an element before and after an atomic changes it.
    pub(super) fn load_after_atomic(&mut self, scope: Scope) -> Vec<Stmt> {
        let ty = self.pick(&[Type::INT, Type::UINT]);
        if scope.depth == 0 && self.one_in(4) {
            let ty = self.usual_type().with_lanes(1);
            return self.last_arrival(ty);
        }
        let (array, is_uniform) = (self.array(Home::Output, ty, self.items()), self.one_in(3));
        let (name, operand) = (self.pick(&ATOMICS).0, self.expr(ty, 1, is_uniform));
        let [before, after] = [(); 2].map(|()| self.variable(Role::Reserved, ty, None));
        let loads = |element: &Expr, change: Vec<Stmt>| {
            let [first, last] =
                [&before, &after].map(|v| vec![Stmt::assign(v.clone(), element.clone())]);
            [first, change, last].concat()
        };
        let mut body = match self.rng.u8(..4) {
            0 | 1 if self.has_barriers && scope.is_uniform => {
                let element = self.at(array, &self.group_rank().1);
                let atomic = Stmt::new(Kind::Atomic(name), [element.clone(), operand]);
                loads(&element, vec![barrier(), atomic, barrier()])
            }
            choice => {
                let one = Expr::number(self.id.ty, self.rng.usize(..self.items()) as i64);
                let element = self.at(array, if choice == 2 { &one } else { &self.id });
                let old = Expr::new(Op::Fetch(name), ty, [element.clone(), operand]);
                let mut body = loads(&element, vec![Stmt::assign(before.clone(), old)]);
                body.drain(..usize::from(self.rng.bool()));
                if choice == 2 {
                    vec![Stmt::when(self.id.clone().infix("==", one), body)]
                } else {
                    body
                }
            }
        };
        body.extend(self.perhaps_barrier(scope));
        body.push(self.keep(before.by("*", 3).infix("+", after)));
        body
    }
}
