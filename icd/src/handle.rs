//! Handles: the address of the [`Header`] in a runtime object.
//!
//! The application's references are counted in the header, and each holds one count of the `Arc`.
//! An object that only other objects still hold keeps a working handle.

use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use ferrocl_runtime::Header;

use crate::dispatch;
use crate::prelude::*;

/// A handle on its way to the application.
pub type RawHandle = *mut c_void;

/// A runtime type that has handles. Implement it with [`object!`].
///
/// # Safety
/// There is a [`Header`] at `HEADER_OFFSET`, and no other type has the same `TAG`.
pub unsafe trait Object: Sized {
    const TAG: u32;
    const HEADER_OFFSET: usize;
    /// The error for a handle that is not of this type.
    const INVALID: Error;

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

/// `object!(Type, b"four", Error::InvalidType)` gives handles to a type with a `header` field.
macro_rules! object {
    ($type:ty, $tag:literal, $invalid:expr) => {
        // SAFETY: `header` shows the field's type, and each use names a tag of its own.
        unsafe impl $crate::handle::Object for $type {
            const TAG: u32 = u32::from_le_bytes(*$tag);
            const HEADER_OFFSET: usize = std::mem::offset_of!($type, header);
            const INVALID: ferrocl_runtime::Error = $invalid;

            fn header(&self) -> &ferrocl_runtime::Header {
                &self.header
            }
        }
    };
}
pub(crate) use object;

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

    /// The object, or the type's `CL_INVALID_*` error.
    #[inline]
    pub fn get(self) -> Result<Arc<T>> {
        ensure(!self.is_null() && self.0.is_aligned(), T::INVALID)?;
        // SAFETY: a handle points to a live header, and one with this tag lies in an `Arc<T>`.
        unsafe {
            let header = &*self.0;
            ensure(header.dispatch.load(Ordering::Relaxed) == dispatch::table(), T::INVALID)?;
            ensure(header.tag.load(Ordering::Acquire) == T::TAG, T::INVALID)?;
            let object = self.0.byte_sub(T::HEADER_OFFSET).cast::<T>();
            Arc::increment_strong_count(object);
            Ok(Arc::from_raw(object))
        }
    }

    /// The whole of a `clRetain*` function.
    pub fn retain(self) -> cl_int {
        status(|| self.get().map(|object| _ = object.into_handle()))
    }

    /// The whole of a `clRelease*` function.
    pub fn release(self) -> cl_int {
        status(|| {
            let object = self.get()?;
            let references = &object.header().references;
            references
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1))
                .map_err(|_| T::INVALID)?;
            // SAFETY: this is the count that `into_handle` left for the reference just taken.
            unsafe { Arc::decrement_strong_count(Arc::as_ptr(&object)) };
            Ok(())
        })
    }
}

impl Handle<Memory> {
    /// The memory object, which must belong to `context`.
    pub fn get_in(self, context: &Arc<Context>) -> Result<Arc<Memory>> {
        let memory = self.get()?;
        ensure(Arc::ptr_eq(&memory.context, context), Error::InvalidContext)?;
        Ok(memory)
    }
}

object!(Device, b"Fdev", Error::InvalidDevice);
object!(Context, b"Fctx", Error::InvalidContext);
object!(Queue, b"Fque", Error::InvalidCommandQueue);
object!(Memory, b"Fmem", Error::InvalidMemObject);
object!(Sampler, b"Fsmp", Error::InvalidSampler);
object!(Event, b"Fevt", Error::InvalidEvent);

/// The application's callback for the end of an object.
pub type Destructor = extern "C" fn(RawHandle, UserData);

/// A call of `callback` with the handle that `object` has now, which by then is only a name.
pub fn destructor<T: Object>(
    object: &Arc<T>,
    callback: Option<Destructor>,
    user_data: UserData,
) -> Result<impl FnOnce() + Send + use<T>> {
    let callback = callback.ok_or(Error::InvalidValue)?;
    let handle = object.handle().expose_provenance();
    Ok(move || callback(std::ptr::with_exposed_provenance_mut(handle), user_data))
}
