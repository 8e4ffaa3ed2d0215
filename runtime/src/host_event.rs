//! Events as the application sees them: each has a context, and most have a queue.

use std::any::Any;
use std::sync::Arc;

use crate::callback::Callbacks;
use crate::event::{Description, Owner};
use crate::scheduler::{late, spin_until};
use crate::{Context, Event, Queue, Result, Status, error, order};

/// The owner of one user event.
struct Application {
    context: Arc<Context>,
    callbacks: Callbacks,
}

impl Owner for Application {
    fn callbacks(&self) -> &Callbacks {
        &self.callbacks
    }
}

impl Event {
    /// An event that the application ends.
    pub fn user(context: Arc<Context>, command_type: u32) -> Arc<Self> {
        let owner = Arc::new(Application { context, callbacks: Callbacks::default() });
        Self::new(owner, Description { command_type, ..Description::default() })
    }

    fn owner_as<T: Owner>(&self) -> Option<&T> {
        (&*self.owner as &dyn Any).downcast_ref()
    }

    pub fn queue(&self) -> Option<Arc<Queue>> {
        (self.owner.clone() as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    pub fn context(&self) -> &Arc<Context> {
        let of_queue = self.owner_as::<Queue>().map(|queue| &queue.context);
        let context = of_queue.or_else(|| Some(&self.owner_as::<Application>()?.context));
        context.expect("the application only has handles of these two kinds of event")
    }

    /// Notes that the host is about to learn that the event has reached a status.
    #[inline]
    pub fn disclose(&self, status: Status) {
        match &self.stamp {
            Some(stamp) if status.has_ended() => order::learn(stamp.with_earlier()),
            Some(stamp) if status == Status::RUNNING => order::learn(stamp.earlier.entries()),
            _ => {}
        }
    }

    /// The status, for an application that asks.
    pub fn poll(&self) -> Status {
        // Whoever polls is not going to run the command by waiting for it.
        if let Some(queue) = self.owner_as::<Queue>().filter(|_| self.status() == Status::SUBMITTED)
        {
            queue.flush();
        }
        let status = self.status();
        late::watch(self);
        self.disclose(status);
        status
    }

    /// Waits for the event to end, and meanwhile runs the commands that lead up to it.
    ///
    /// It is an error if the event failed, or follows a lost command that no call has told of.
    pub fn wait(&self) -> Result<()> {
        match self.owner_as::<Queue>() {
            Some(queue) => {
                let waited = queue.wait_for(self);
                self.disclose(self.status());
                waited?;
            }
            None => {
                if !spin_until(|| self.status().has_ended()) {
                    self.sleep_until_ended();
                }
                self.owner.callbacks().settle();
            }
        }
        match self.status() {
            Status::COMPLETE => Ok(()),
            // The failure is no fault of the waiting call.
            Status(code) => {
                Err(error!(ExecStatusErrorForEventsInWaitList, "an event ended with {code}")
                    .blameless())
            }
        }
    }
}
