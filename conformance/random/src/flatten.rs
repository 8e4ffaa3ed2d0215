//! Turns statements into a list of steps with jumps, so that a work-item can stop anywhere.

use std::collections::BTreeMap;

use crate::syntax::{Expr, Kind, Stmt};

/// The index of a statement whose behaviour is undefined, as `statements` counts them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Undefined(pub usize);

pub enum Action<'k> {
    Run(&'k Stmt),
    /// Ends the body of a lock.
    Unlock,
    Jump(usize),
    JumpUnless(&'k Expr, usize),
    /// Jumps to the label of the value, or else to the last one.
    Select(&'k Expr, Vec<(u8, usize)>, usize),
}

/// Jumps name labels, and `labels` holds the index of the step that each stands before.
#[derive(Default)]
pub struct Steps<'k> {
    pub actions: Vec<(Action<'k>, Undefined)>,
    pub labels: Vec<Option<usize>>,
    /// The label that stands for each label of the source, in each function.
    named: BTreeMap<(usize, usize), usize>,
    statements: usize,
}

#[derive(Clone, Copy)]
struct Targets {
    on_break: Option<usize>,
    on_continue: Option<usize>,
    on_return: usize,
}

/// Refuses a jump that has no target.
pub fn flatten(body: &[Stmt]) -> Result<Steps<'_>, Undefined> {
    let mut steps = Steps::default();
    steps.function(body)?;
    let is_lost =
        |action: &Action| matches!(action, Action::Jump(to) if steps.labels[*to].is_none());
    match steps.actions.iter().find(|(action, _)| is_lost(action)) {
        Some(&(_, origin)) => Err(origin),
        None => Ok(steps),
    }
}

impl<'k> Steps<'k> {
    fn label(&mut self) -> usize {
        self.labels.push(None);
        self.labels.len() - 1
    }

    fn bind(&mut self, label: usize) {
        self.labels[label] = Some(self.actions.len());
    }

    fn named(&mut self, targets: Targets, name: usize) -> usize {
        let fresh = self.label();
        *self.named.entry((targets.on_return, name)).or_insert(fresh)
    }

    fn function(&mut self, body: &'k [Stmt]) -> Result<(), Undefined> {
        let on_return = self.label();
        self.body(body, Targets { on_break: None, on_continue: None, on_return })?;
        self.bind(on_return);
        Ok(())
    }

    fn body(&mut self, body: &'k [Stmt], targets: Targets) -> Result<(), Undefined> {
        body.iter().try_for_each(|stmt| self.statement(stmt, targets))
    }

    fn statement(&mut self, stmt: &'k Stmt, targets: Targets) -> Result<(), Undefined> {
        let origin = Undefined(self.statements);
        self.statements += 1;
        let emit = |steps: &mut Self, action| steps.actions.push((action, origin));
        let [start, middle, end] = [(); 3].map(|()| self.label());
        let in_loop = Targets { on_break: Some(end), on_continue: Some(middle), ..targets };
        self.bind(start);
        match &stmt.kind {
            Kind::If => {
                emit(self, Action::JumpUnless(&stmt.exprs[0], middle));
                self.body(&stmt.bodies[0], targets)?;
                emit(self, Action::Jump(end));
                self.bind(middle);
                self.body(&stmt.bodies[1], targets)?;
            }
            Kind::For => {
                emit(self, Action::JumpUnless(&stmt.exprs[0], end));
                self.body(&stmt.bodies[0], in_loop)?;
                self.bind(middle);
                self.body(&stmt.bodies[1], in_loop)?;
                emit(self, Action::Jump(start));
            }
            Kind::DoWhile => {
                self.body(&stmt.bodies[0], in_loop)?;
                self.bind(middle);
                emit(self, Action::JumpUnless(&stmt.exprs[0], end));
                emit(self, Action::Jump(start));
            }
            Kind::Switch(cases) => {
                let labels: Vec<_> = cases.iter().map(|&case| (case, self.label())).collect();
                let default = labels.iter().find(|(case, _)| case.is_none()).map_or(end, |l| l.1);
                let numbered = labels.iter().filter_map(|&(case, label)| Some((case?, label)));
                emit(self, Action::Select(&stmt.exprs[0], numbered.collect(), default));
                for (&(_, label), body) in labels.iter().zip(&stmt.bodies) {
                    self.bind(label);
                    self.body(body, Targets { on_break: Some(end), ..targets })?;
                }
            }
            Kind::Call => self.function(&stmt.bodies[0])?,
            Kind::Macro(_) => self.body(&stmt.bodies[0], targets)?,
            Kind::Lock(..) => {
                emit(self, Action::Run(stmt));
                self.body(&stmt.bodies[0], targets)?;
                emit(self, Action::Unlock);
            }
            Kind::Break => emit(self, Action::Jump(targets.on_break.ok_or(origin)?)),
            Kind::Continue => emit(self, Action::Jump(targets.on_continue.ok_or(origin)?)),
            Kind::Return => emit(self, Action::Jump(targets.on_return)),
            &Kind::Goto(name) => {
                let label = self.named(targets, name);
                emit(self, Action::Jump(label));
            }
            &Kind::Label(name) => {
                let label = self.named(targets, name);
                self.bind(label);
            }
            _ => emit(self, Action::Run(stmt)),
        }
        self.bind(end);
        Ok(())
    }
}
