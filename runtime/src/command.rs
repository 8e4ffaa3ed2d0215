//! What a queue runs.

use crate::touch::Trace;
use crate::views::Use;
use crate::{Result, Scheduler, Stopwatch};

/// Work for a device. It owns whatever it needs, and a command buffer may run it many times.
pub trait Command: Send + Sync + 'static {
    /// Whether the command is sure to take no more than some microseconds.
    ///
    /// If so, and nothing blocks it, the enqueue runs it on the spot. Any other command is left for
    /// the thread that waits for it, and goes to a worker at a flush or after a moment.
    fn is_brief(&self) -> bool {
        false
    }

    /// Whether a failure only cancels the commands that name this one in their wait lists. A
    /// kernel that a check has failed did run, and a program goes on as it would without checks.
    fn fails_alone(&self) -> bool {
        false
    }

    /// Lists the memory that the command uses. It is only asked if that [is followed](crate::views::is_followed).
    fn uses(&self, _uses: &mut Vec<Use>) {}

    /// Lists that memory, and any other that it may change, for the `order` check and for shaking.
    fn reach(&self, uses: &mut Vec<Use>) {
        self.uses(uses);
    }

    /// Whether the host can tell that the command has started without asking, because the command
    /// calls the application or signals to it.
    fn meets_host(&self) -> bool {
        false
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()>;

    /// As [`Self::run`]. A kernel that can enqueue others records its own end before it runs those.
    fn run_with_children(&self, scheduler: &Scheduler, _stopwatch: &Stopwatch) -> Result<()> {
        self.run(scheduler)
    }

    /// As [`Self::run_with_children`], and adds the bytes that it touches to a trace.
    fn run_traced(
        &self,
        scheduler: &Scheduler,
        stopwatch: &Stopwatch,
        trace: &Trace,
    ) -> Result<()> {
        let mut uses = Vec::new();
        self.reach(&mut uses);
        trace.add_uses(uses);
        self.run_with_children(scheduler, stopwatch)
    }
}

/// A function may do anything, such as call the application.
impl<F: Fn(&Scheduler) -> Result<()> + Send + Sync + 'static> Command for F {
    fn reach(&self, uses: &mut Vec<Use>) {
        uses.push(Use::anywhere());
    }

    fn meets_host(&self) -> bool {
        true
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        self(scheduler)
    }
}

/// A command that may turn out to have nothing to do.
impl<C: Command> Command for Option<C> {
    fn uses(&self, uses: &mut Vec<Use>) {
        self.iter().for_each(|command| command.uses(uses));
    }

    fn reach(&self, uses: &mut Vec<Use>) {
        self.iter().for_each(|command| command.reach(uses));
    }

    fn is_brief(&self) -> bool {
        self.as_ref().is_none_or(C::is_brief)
    }

    fn fails_alone(&self) -> bool {
        self.as_ref().is_some_and(C::fails_alone)
    }

    fn run(&self, scheduler: &Scheduler) -> Result<()> {
        self.as_ref().map_or(Ok(()), |command| command.run(scheduler))
    }
}
