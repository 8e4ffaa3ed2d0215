//! Events as the application sees them: each has a context, and most have a queue.

use std::any::Any;
use std::sync::Arc;

use crate::callback::Callbacks;
use crate::event::{Description, Owner};
use crate::scheduler::spin_until;
use crate::{Context, Event, Queue, Result, Status, error};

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

    /// Waits for the event to end, and meanwhile runs the commands that lead up to it.
    ///
    /// It is an error if the event failed, or follows a lost command that no call has told of.
    pub fn wait(&self) -> Result<()> {
        match self.owner_as::<Queue>() {
            Some(queue) => queue.wait_for(self)?,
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
