//! The arguments that all `clEnqueue*` functions share: the queue, the wait list and the event.

use ferrocl_runtime::{Command, Order, Request};
use smallvec::SmallVec;

use crate::prelude::*;

/// A checked place in a queue, ready for a command.
pub struct Submission {
    pub queue: Arc<Queue>,
    wait_list: SmallVec<[Arc<Event>; 4]>,
    event: *mut RawHandle,
    blocking: bool,
    order: Order,
}

impl Submission {
    pub unsafe fn new(
        queue: Handle<Queue>,
        wait_count: cl_uint,
        wait_list: *const Handle<Event>,
        event: *mut RawHandle,
    ) -> Result<Self> {
        Self::in_queue(queue.get()?, wait_count, wait_list, event)
    }

    pub unsafe fn in_queue(
        queue: Arc<Queue>,
        wait_count: cl_uint,
        wait_list: *const Handle<Event>,
        event: *mut RawHandle,
    ) -> Result<Self> {
        let order = Order::default();
        ensure(queue.device_size.get().is_none(), Error::InvalidCommandQueue)?;
        let mut this = Self { queue, wait_list: SmallVec::new(), event, blocking: false, order };
        for handle in list(wait_count, wait_list).ok_or(Error::InvalidEventWaitList)? {
            let event = handle.get().map_err(|_| Error::InvalidEventWaitList)?;
            this.check_context(event.context())?;
            this.wait_list.push(event);
        }
        Ok(this)
    }

    /// Checks that an object of `context` may be used in the queue.
    pub fn check_context(&self, context: &Arc<Context>) -> Result<()> {
        ensure(Arc::ptr_eq(context, &self.queue.context), Error::InvalidContext)
    }

    /// A memory object that may be used in the queue.
    pub fn memory(&self, handle: Handle<Memory>) -> Result<Arc<Memory>> {
        handle.get_in(&self.queue.context)
    }

    /// Makes the enqueue wait for the command, if `blocking` is true.
    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    pub fn ordered(self, order: Order) -> Self {
        Self { order, ..self }
    }

    pub fn enqueue(self, command_type: cl_command_type, command: impl Command) -> Result<()> {
        if self.event.is_null()
            && self.wait_list.is_empty()
            && let Some(result) = self.queue.run_if_idle(&command)
        {
            return result;
        }
        self.submit(command_type, Some(Box::new(command)))
    }

    /// Enqueues a command that has nothing to do but to take its place in the order.
    pub fn enqueue_empty(self, command_type: cl_command_type) -> Result<()> {
        self.submit(command_type, None)
    }

    fn submit(
        self,
        command_type: cl_command_type,
        command: Option<Box<dyn Command>>,
    ) -> Result<()> {
        let Self { blocking, order, ref wait_list, .. } = self;
        let event =
            self.queue.enqueue(Request { command_type, command, wait_list, order, blocking });
        if blocking {
            ensure(!event.wait().has_failed(), Error::ExecStatusErrorForEventsInWaitList)?;
        }
        if !self.event.is_null() {
            // SAFETY: `new` was promised room for a handle.
            unsafe { store(self.event, event.into_handle()) };
        }
        Ok(())
    }
}
