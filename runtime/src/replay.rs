//! The command that runs what a command buffer has recorded.
//!
//! A command can only wait for earlier ones, so the order of recording satisfies every
//! synchronisation point. The points matter only to shaking and to the `order` check.

use std::sync::Arc;

use ferrocl_system::settings;

use crate::touch::Trace;
use crate::views::Use;
use crate::{Command, Result, Scheduler, Stopwatch};

/// The most brief commands that are still brief together.
const BRIEF_COMMANDS: usize = 4;

#[derive(Clone)]
pub(crate) struct Step {
    /// `None` is a launch that lacks an argument.
    pub command: Option<Arc<dyn Command>>,
    /// The positions of the steps that it waits for, in rising order. `None` stands for all.
    pub earlier: Option<Vec<usize>>,
}

#[derive(Clone, Default)]
pub struct Replay(pub(crate) Arc<Vec<Step>>);

impl Replay {
    fn commands(&self) -> impl Iterator<Item = &Arc<dyn Command>> {
        self.0.iter().flat_map(|step| &step.command)
    }

    /// An order of the steps in which the last comes as early as it may, and so on.
    fn newest_first(&self) -> Vec<usize> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.0.len()]);
        let mut work = Vec::from_iter((0..self.0.len()).map(|at| (at, false)));
        while let Some((at, is_ready)) = work.pop() {
            if is_ready {
                order.push(at);
            } else if !std::mem::replace(&mut is_seen[at], true) {
                work.push((at, true));
                match &self.0[at].earlier {
                    Some(earlier) => work.extend(earlier.iter().map(|&it| (it, false))),
                    None => work.extend((0..at).filter(|&it| !is_seen[it]).map(|it| (it, false))),
                }
            }
        }
        order
    }

    /// The earlier steps that a step does not wait for, not even through others.
    fn unordered_with(&self, later: usize) -> Vec<usize> {
        let (mut is_awaited, mut found) = (Vec::<bool>::new(), Vec::new());
        for at in (0..=later).rev() {
            if at < later && !is_awaited[at] {
                found.push(at);
                continue;
            }
            let Some(earlier) = &self.0[at].earlier else { break };
            is_awaited.resize(later, false);
            earlier.iter().for_each(|&it| is_awaited[it] = true);
        }
        found
    }

    /// Calls `run` with each command and its position, until one fails without a check's report.
    fn each(&self, mut run: impl FnMut(usize, &dyn Command) -> Result<()>) -> Result<()> {
        let is_free = || self.0.iter().any(|step| step.earlier.is_some());
        let shaken = (settings::get().shake.is_some() && is_free()).then(|| self.newest_first());
        let mut outcome = Ok(());
        for at in (0..self.0.len()).map(|turn| shaken.as_ref().map_or(turn, |order| order[turn])) {
            match self.0[at].command.as_ref().map_or(Ok(()), |command| run(at, &**command)) {
                Err(error) if !error.is_reported() => return Err(error),
                result => outcome = outcome.and(result),
            }
        }
        outcome
    }
}

impl Command for Replay {
    fn uses(&self, uses: &mut Vec<Use>) {
        self.commands().for_each(|command| command.uses(uses));
    }

    fn reach(&self, uses: &mut Vec<Use>) {
        self.commands().for_each(|command| command.reach(uses));
    }

    fn meets_host(&self) -> bool {
        self.commands().any(|command| command.meets_host())
    }

    fn is_brief(&self) -> bool {
        self.0.len() <= BRIEF_COMMANDS && self.commands().all(|command| command.is_brief())
    }

    fn fails_alone(&self) -> bool {
        self.commands().any(|command| command.fails_alone())
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        self.each(|_, command| command.run(scheduler))
    }

    fn run_traced(&self, scheduler: &Scheduler, _: &Stopwatch, trace: &Trace) -> Result<()> {
        let mut touches = vec![0..0; self.0.len()];
        let outcome = self.each(|at, command| {
            let start = trace.count();
            let result = command.run_traced(scheduler, &Stopwatch::default(), trace);
            touches[at] = start..trace.count();
            result
        });
        for later in 0..self.0.len() {
            for earlier in self.unordered_with(later) {
                trace.compare(touches[earlier].clone(), touches[later].clone());
            }
        }
        outcome
    }
}
