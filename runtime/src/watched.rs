//! Commands whose use of memory is followed: for the `mapping` check, and to bring the contents of
//! coarse-grain shared memory to the device.

use std::sync::Arc;

use crate::heap::Revealed;
use crate::touch::Trace;
use crate::views::{self, Suspect, Use};
use crate::{Command, Context, Result, Scheduler, Stopwatch};

pub struct Watched {
    context: Arc<Context>,
    uses: Vec<Use>,
    command: Box<dyn Command>,
}

impl Watched {
    /// Wraps a command, or gives it back if there is nothing to follow.
    pub fn new<C: Command>(context: &Arc<Context>, command: C) -> Result<Self, C> {
        let mut uses = Vec::new();
        command.uses(&mut uses);
        let is_needed = |used: &Use| {
            views::is_checked() || context.shared_memory.find(used.block.offset()).is_some()
        };
        match uses.iter().any(is_needed) {
            true => Ok(Self { context: context.clone(), uses, command: Box::new(command) }),
            false => Err(command),
        }
    }

    fn around(&self, run: impl FnOnce() -> Result<()>) -> Result<()> {
        let Self { context, uses, .. } = self;
        let reveal = |used: &Use| context.reveal(used.block.offset(), &used.user);
        let _revealed: Vec<Revealed> = uses.iter().filter_map(reveal).collect();
        let (reports, suspects) = context.views.check(uses);
        context.report_mapping(reports);
        let result = run();
        context.report_mapping(suspects.into_iter().filter_map(Suspect::verdict));
        result
    }
}

/// It is never brief, since a report calls the application.
impl Command for Watched {
    fn reach(&self, uses: &mut Vec<Use>) {
        self.command.reach(uses);
    }

    fn meets_host(&self) -> bool {
        self.command.meets_host()
    }

    fn fails_alone(&self) -> bool {
        self.command.fails_alone()
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        self.around(|| self.command.run(scheduler))
    }

    fn run_with_children(&self, scheduler: &Scheduler, stopwatch: &Stopwatch) -> Result<()> {
        self.around(|| self.command.run_with_children(scheduler, stopwatch))
    }

    fn run_traced(
        &self,
        scheduler: &Scheduler,
        stopwatch: &Stopwatch,
        trace: &Trace,
    ) -> Result<()> {
        self.around(|| self.command.run_traced(scheduler, stopwatch, trace))
    }
}
