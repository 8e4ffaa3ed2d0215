//! Answers to the `clGet*Info` queries.

use std::ffi::c_void;
use std::sync::Arc;

use ferrocl_runtime::{Result, error};
use opencl_sys::{cl_bool, cl_uint};

use crate::arguments::store;
use crate::availability;
use crate::handle::Object;

/// Where the application wants the answer to a query.
pub struct Answer {
    name: cl_uint,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
}

impl Answer {
    /// Takes the last four arguments of a query, if the device knows that query.
    pub unsafe fn new(
        name: cl_uint,
        capacity: usize,
        value: *mut c_void,
        size: *mut usize,
    ) -> Result<Self> {
        availability::check_query(name)?;
        Ok(Self { name, capacity, value, size })
    }

    /// The error for a query that we do not know. Asking is how a program finds that out.
    pub fn unknown(self) -> Result<()> {
        Err(error!(InvalidValue, "param_name {:#x} is unknown", self.name).blameless())
    }

    /// The room for the answer, if it is wanted.
    pub fn room(&self) -> Option<usize> {
        (!self.value.is_null()).then_some(self.capacity)
    }

    /// Gives the size of the answer, and its address if it is wanted. The size is written even
    /// if the room is too small: some clients try again with it.
    pub fn reserve(&self, size: usize) -> Result<Option<*mut u8>> {
        let Self { name, capacity, value, .. } = *self;
        // SAFETY: `new` was promised room for a size.
        unsafe { store(self.size, size) };
        if value.is_null() || size <= capacity {
            return Ok((!value.is_null()).then_some(value.cast()));
        }
        let error = error!(
            InvalidValue,
            "param_value_size ({capacity}) is less than the {size} bytes of param_name {name:#x}"
        );
        Err(if self.size.is_null() { error } else { error.blameless() })
    }

    /// Answers with a value. Name its C type: `answer.value::<cl_uint>(3)`.
    pub fn value<T: Copy>(self, value: T) -> Result<()> {
        self.array(&[value])
    }

    pub fn boolean(self, value: bool) -> Result<()> {
        self.value(cl_bool::from(value))
    }

    /// Answers with the handle of an object, or with null.
    pub fn object<'a, T: Object + 'a>(self, object: impl Into<Option<&'a Arc<T>>>) -> Result<()> {
        self.value(object.into().map_or(std::ptr::null_mut(), Object::handle))
    }

    pub fn objects<T: Object>(self, objects: &[Arc<T>]) -> Result<()> {
        self.array(&objects.iter().map(Object::handle).collect::<Vec<_>>())
    }

    /// Answers with text, to which it adds the NUL.
    pub fn text(self, text: impl AsRef<[u8]>) -> Result<()> {
        self.array(&[text.as_ref(), &[0]].concat())
    }

    /// Answers with the addresses of texts.
    pub fn lasting_texts(self, texts: &'static [std::ffi::CString]) -> Result<()> {
        self.array(&texts.iter().map(|text| text.as_ptr()).collect::<Vec<_>>())
    }

    pub fn array<T: Copy>(self, values: &[T]) -> Result<()> {
        let size = size_of_val(values);
        if let Some(target) = self.reserve(size)? {
            // SAFETY: `new` was promised room for `capacity` bytes, which are enough.
            unsafe { target.copy_from_nonoverlapping(values.as_ptr().cast(), size) };
        }
        Ok(())
    }
}
