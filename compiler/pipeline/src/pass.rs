//! A named pass, and the loop that runs passes and verifies what they give.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ferrocl_ir::CompileError;

use crate::verification::Verify;

/// One step of a stage whose state is `S`.
pub struct Pass<S> {
    pub name: &'static str,
    /// The pass that must have run before this one.
    pub needs: Option<&'static str>,
    applies: fn(&S) -> bool,
    work: Work<S>,
}

enum Work<S> {
    Infallible(fn(&mut S)),
    Fallible(fn(&mut S) -> Result<(), CompileError>),
}

impl<S> Pass<S> {
    pub const fn new(name: &'static str, work: fn(&mut S)) -> Self {
        Self { name, needs: None, applies: |_| true, work: Work::Infallible(work) }
    }

    /// A pass that may refuse the kernel.
    pub const fn fallible(
        name: &'static str,
        work: fn(&mut S) -> Result<(), CompileError>,
    ) -> Self {
        Self { name, needs: None, applies: |_| true, work: Work::Fallible(work) }
    }

    pub const fn needs(self, earlier: &'static str) -> Self {
        Self { needs: Some(earlier), ..self }
    }

    /// The same pass, which [`run`] leaves out unless the condition holds.
    pub const fn only_if(self, applies: fn(&S) -> bool) -> Self {
        Self { applies, ..self }
    }
}

impl<S: Verify> Pass<S> {
    fn run(&self, state: &mut S, verify: bool) -> Result<(), CompileError> {
        let work = || match self.work {
            Work::Infallible(work) => {
                work(state);
                Ok(())
            }
            Work::Fallible(work) => work(state),
        };
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref().copied()).unwrap_or("a panic");
            Err(CompileError::bug(format_args!("in the pass `{}`: {text}", self.name)))
        })?;
        if verify { verify_after(self.name, state) } else { Ok(()) }
    }
}

pub(crate) fn verify_after(pass: &str, state: &impl Verify) -> Result<(), CompileError> {
    verify_at(&format!("after the pass `{pass}`"), state)
}

fn verify_at(moment: &str, state: &impl Verify) -> Result<(), CompileError> {
    state.verify().map_err(|why| CompileError::bug(format_args!("invalid IR {moment}: {why}")))
}

/// Runs the passes of a stage that apply.
pub fn run<S: Verify>(passes: &[Pass<S>], state: &mut S, verify: bool) -> Result<(), CompileError> {
    if let Some(first) = passes.first().filter(|_| verify) {
        verify_at(&format!("before the pass `{}`", first.name), state)?;
    }
    for pass in passes {
        if (pass.applies)(state) {
            pass.run(state, verify)?;
        }
    }
    Ok(())
}

/// Runs the named passes of some stages, and verifies after each. What a pass needs runs first,
/// unless it has run already.
pub fn run_by_name<S: Verify>(
    stages: &[&[Pass<S>]],
    names: &[&str],
    state: &mut S,
) -> Result<(), CompileError> {
    let find = |name: &str| stages.iter().copied().flatten().find(|pass| pass.name == name);
    verify_at("in the input", state)?;
    let mut done = Vec::new();
    for name in names {
        let unknown = || CompileError::bug(format_args!("there is no pass `{name}`"));
        let needed = |pass: &&Pass<S>| find(pass.needs.filter(|name| !done.contains(name))?);
        let chain = std::iter::successors(Some(find(name).ok_or_else(unknown)?), needed);
        for pass in chain.collect::<Vec<_>>().into_iter().rev() {
            pass.run(state, true)?;
            done.push(pass.name);
        }
    }
    Ok(())
}
