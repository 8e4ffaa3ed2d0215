//! The arguments that all `clEnqueue*` functions share: the queue, the wait list and the event.

use std::sync::Arc;

use ferrocl_runtime::{
    Code, Command, Context, Error, Event, Order, Queue, Request, Result, Watched, ensure, views,
};
use opencl_sys::{CL_FALSE, cl_bool, cl_command_type, cl_uint};
use smallvec::SmallVec;

use crate::arguments::{list, store};
use crate::command_names;
use crate::handle::{Handle, Item, Object, RawHandle, check_context};

/// Checks that a queue is one that the host can enqueue to.
#[inline]
pub fn check_on_host(queue: &Queue) -> Result<()> {
    ensure!(
        queue.device_size.get().is_none(),
        InvalidCommandQueue,
        "command_queue is a queue on the device"
    );
    Ok(())
}

/// A checked position in a queue, ready for a command.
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
        check_on_host(&queue)?;
        let mut this = Self { queue, wait_list: SmallVec::new(), event, blocking: false, order };
        let in_list = |error: Error| error.with_code(Code::InvalidEventWaitList);
        let handles = list("event_wait_list", wait_count, wait_list).map_err(in_list)?;
        for (index, handle) in handles.iter().enumerate() {
            let name = Item("event_wait_list", index);
            let event = handle.named(name).map_err(in_list)?;
            check_context(name, event.context(), this.context())?;
            this.wait_list.push(event);
        }
        Ok(this)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.queue.context
    }

    /// Whether the application can ask how long the command took.
    pub fn is_timed(&self) -> bool {
        !self.event.is_null() && self.queue.is_profiled()
    }

    /// Makes the enqueue wait for the command, if `blocking` is true.
    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    pub fn ordered(self, order: Order) -> Self {
        Self { order, ..self }
    }

    pub fn enqueue(self, command_type: cl_command_type, command: impl Command) -> Result<()> {
        let watched =
            if views::is_followed() { Watched::new(self.context(), command) } else { Err(command) };
        match watched {
            Ok(watched) => self.submit(command_type, watched),
            Err(command) => self.submit(command_type, command),
        }
    }

    fn submit(self, command_type: cl_command_type, command: impl Command) -> Result<()> {
        if self.event.is_null()
            && self.wait_list.is_empty()
            && let Some(result) = self.queue.run_if_idle(&command)
        {
            return result.and_then(|()| self.check_losses());
        }
        self.conclude(self.queue.enqueue(self.request(command_type), command))
    }

    /// Enqueues a command that has nothing to do but to take its turn.
    pub fn enqueue_empty(self, command_type: cl_command_type) -> Result<()> {
        self.conclude(self.queue.enqueue_empty(self.request(command_type)))
    }

    fn request(&self, command_type: cl_command_type) -> Request<'_> {
        let Self { blocking, order, ref wait_list, .. } = *self;
        let function = command_names::function(command_type);
        Request { command_type, function, wait_list, order, blocking }
    }

    /// A blocking command fails if an earlier one of its queue was lost.
    fn check_losses(&self) -> Result<()> {
        if self.blocking { self.queue.check_losses() } else { Ok(()) }
    }

    /// Waits for a blocking command, and gives the application the event.
    fn conclude(&self, event: Arc<Event>) -> Result<()> {
        let waited = if self.blocking { event.wait() } else { Ok(()) };
        // The code is then the same whether the loss came before this enqueue or after it.
        self.check_losses().and(waited)?;
        if !self.event.is_null() {
            // SAFETY: `new` was promised room for a handle.
            unsafe { store(self.event, event.into_handle()) };
        }
        Ok(())
    }
}
