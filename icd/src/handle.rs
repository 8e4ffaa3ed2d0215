//! Handles: the address of the [`Header`] in a runtime object.
//!
//! The application's references are counted in the header, and each holds one count of the `Arc`.
//! An object that only other objects still hold keeps a working handle.

use std::ffi::c_void;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ferrocl_runtime::command_buffer::{CommandBuffer, Dispatch};
use ferrocl_runtime::kernel::Kernel;
use ferrocl_runtime::program::Program;
use ferrocl_runtime::{
    Code, Context, Device, Error, Event, Header, Memory, Queue, Result, Sampler, ensure, error,
};
use opencl_sys::cl_uint;

use crate::arguments::UserData;
use crate::dispatch;

/// A handle on its way to the application.
pub type RawHandle = *mut c_void;

/// The one platform, which is nothing but a handle.
#[derive(Default)]
pub struct Platform {
    header: Header,
}

/// A runtime type that has handles. Each is a row of `objects!`.
///
/// # Safety
/// There is a [`Header`] at `HEADER_OFFSET`, and no other type has the same `TAG`.
pub unsafe trait Object: Sized {
    const TAG: u32;
    const HEADER_OFFSET: usize;
    /// The error for a handle that is not of this type.
    const INVALID: Code;
    /// The name of the type in C, and of an argument of it in most of the specification.
    const NAMES: (&str, &str);

    fn header(&self) -> &Header;

    /// The handle, with no new reference: the answer to a query.
    fn handle(self: &Arc<Self>) -> RawHandle {
        let header = self.header();
        if header.tag.load(Ordering::Acquire) == 0 {
            header.dispatch.store(dispatch::table(), Ordering::Relaxed);
            header.tag.store(Self::TAG, Ordering::Release);
        }
        Arc::as_ptr(self).wrapping_byte_add(Self::HEADER_OFFSET).cast_mut().cast()
    }

    /// The handle, with a reference that is the application's to release.
    fn into_handle(self: Arc<Self>) -> RawHandle {
        let handle = self.handle();
        self.header().references.fetch_add(1, Ordering::Relaxed);
        std::mem::forget(self);
        handle
    }

    /// The references that the application holds.
    fn reference_count(&self) -> cl_uint {
        self.header().references.load(Ordering::Relaxed)
    }
}

/// Gives handles to types with a `header` field. Each row ends with the way to an object's context.
macro_rules! objects {
    ($($type:ty, $tag:literal, $invalid:ident, $names:expr, |$it:pat_param| $context:expr;)*) => {
        $(
            // SAFETY: `header` shows the field's type, and each row names a tag of its own.
            unsafe impl Object for $type {
                const TAG: u32 = u32::from_le_bytes(*$tag);
                const HEADER_OFFSET: usize = std::mem::offset_of!($type, header);
                const INVALID: Code = Code::$invalid;
                const NAMES: (&str, &str) = $names;

                fn header(&self) -> &Header {
                    &self.header
                }
            }
        )*

        impl<T: Object> Handle<T> {
            /// The C type and the context of the object, whichever type it has.
            fn identify(self) -> Option<(&'static str, Option<Arc<Context>>)> {
                $(if let Some($it) = self.cast::<$type>().find() {
                    return Some((<$type>::NAMES.0, $context));
                })*
                None
            }
        }
    };
}

objects! {
    Platform, b"Fplt", InvalidPlatform, ("cl_platform_id", "platform"), |_| None;
    Device, b"Fdev", InvalidDevice, ("cl_device_id", "device"), |_| None;
    Context, b"Fctx", InvalidContext, ("cl_context", "context"), |it| Some(it);
    Queue, b"Fque", InvalidCommandQueue, ("cl_command_queue", "command_queue"),
        |it| Some(it.context.clone());
    Memory, b"Fmem", InvalidMemObject, ("cl_mem", "memobj"), |it| Some(it.context.clone());
    Sampler, b"Fsmp", InvalidSampler, ("cl_sampler", "sampler"), |it| Some(it.context.clone());
    Event, b"Fevt", InvalidEvent, ("cl_event", "event"), |it| Some(it.context().clone());
    Program, b"Fprg", InvalidProgram, ("cl_program", "program"), |it| Some(it.context.clone());
    Kernel, b"Fker", InvalidKernel, ("cl_kernel", "kernel"), |it| Some(it.context().clone());
    CommandBuffer, b"Fcmd", InvalidCommandBuffer, ("cl_command_buffer_khr", "command_buffer"),
        |it| Some(it.queue.context.clone());
    Dispatch, b"Fdis", InvalidMutableCommand, ("cl_mutable_command_khr", "command"),
        |it| Some(it.kernel.context().clone());
}

/// The name of an item of an array argument.
#[derive(Clone, Copy)]
pub struct Item(pub &'static str, pub usize);

impl Display for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}[{}]", self.0, self.1)
    }
}

/// A handle that the application passed as a `T`: null, or a live object of any type.
///
/// Only C makes these, as arguments or in arrays, which is why the methods are safe.
#[repr(transparent)]
pub struct Handle<T>(*const Header, PhantomData<T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T: Object> Handle<T> {
    pub const NULL: Self = Self(std::ptr::null(), PhantomData);

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The handle as one of another type, which it may be or not.
    pub fn cast<U>(self) -> Handle<U> {
        Handle(self.0, PhantomData)
    }

    /// The object, if the handle is one of this type.
    #[inline]
    pub fn find(self) -> Option<Arc<T>> {
        if self.is_null() || !self.0.is_aligned() {
            return None;
        }
        // SAFETY: a handle points to a live header, and one with this tag lies in an `Arc<T>`.
        unsafe {
            let header = &*self.0;
            let is_ours = header.dispatch.load(Ordering::Relaxed) == dispatch::table();
            (is_ours && header.tag.load(Ordering::Acquire) == T::TAG).then(|| {
                let object = self.0.byte_sub(T::HEADER_OFFSET).cast::<T>();
                Arc::increment_strong_count(object);
                Arc::from_raw(object)
            })
        }
    }

    /// The object, or the type's `CL_INVALID_*` error.
    #[inline]
    pub fn get(self) -> Result<Arc<T>> {
        self.named(T::NAMES.1)
    }

    /// As `get`, for an argument that has another name than most of its type.
    #[inline]
    pub fn named(self, name: impl Display) -> Result<Arc<T>> {
        self.find().ok_or_else(|| self.invalid(&name))
    }

    #[cold]
    fn invalid(self, name: &dyn Display) -> Error {
        let wanted = T::NAMES.0;
        match self.identify() {
            _ if self.is_null() => Error::new(T::INVALID, format_args!("{name} is NULL")),
            Some((found, _)) => {
                Error::new(T::INVALID, format_args!("{name} is a {found}, not a {wanted}"))
            }
            None => Error::new(
                T::INVALID,
                format_args!("{name} has been released, or is no {wanted} of this platform"),
            ),
        }
    }

    /// The context of the object, whichever type it has.
    pub fn owner(self) -> Option<Arc<Context>> {
        self.identify()?.1
    }

    pub fn retain(self) -> Result<()> {
        self.get().map(|object| _ = object.into_handle())
    }

    pub fn release(self) -> Result<()> {
        self.release_then(|_| ())
    }

    /// Gives up a reference, and calls `on_last` if the application then has none left.
    pub fn release_then(self, on_last: impl FnOnce(&Arc<T>)) -> Result<()> {
        let object = self.get()?;
        let references = &object.header().references;
        let before = references
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1))
            .map_err(|_| {
                let reason =
                    format_args!("{} is released more often than it was retained", T::NAMES.1);
                Error::new(T::INVALID, reason)
            })?;
        // SAFETY: this is the count that `into_handle` left for the reference just taken.
        unsafe { Arc::decrement_strong_count(Arc::as_ptr(&object)) };
        if before == 1 {
            on_last(&object);
        }
        Ok(())
    }
}

impl Handle<Memory> {
    /// The memory object, which must belong to `context`.
    pub fn get_in(self, context: &Arc<Context>, name: impl Display) -> Result<Arc<Memory>> {
        let memory = self.named(&name)?;
        check_context(name, &memory.context, context)?;
        Ok(memory)
    }
}

/// Checks that the argument `name`, of context `own`, may be used in a call within `context`.
#[inline]
pub fn check_context(name: impl Display, own: &Arc<Context>, context: &Arc<Context>) -> Result<()> {
    ensure!(Arc::ptr_eq(own, context), InvalidContext, "{name} belongs to another context");
    Ok(())
}

/// The application's callback for the end of an object.
pub type Destructor = extern "C" fn(RawHandle, UserData);

/// A call of `callback` with the handle that `object` has now, which by then is only a name.
pub fn destructor<T: Object>(
    object: &Arc<T>,
    callback: Option<Destructor>,
    user_data: UserData,
) -> Result<impl FnOnce() + Send + use<T>> {
    let callback = callback.ok_or_else(|| error!(InvalidValue, "pfn_notify is NULL"))?;
    let handle = object.handle().expose_provenance();
    Ok(move || {
        ferrocl_runtime::order::learn_of_destruction();
        callback(std::ptr::with_exposed_provenance_mut(handle), user_data);
    })
}
