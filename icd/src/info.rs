//! Answers to the `clGet*Info` queries.

use crate::prelude::*;

/// Where the application wants the answer to a query.
pub struct Answer {
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
}

impl Answer {
    /// Takes the last three arguments of a query.
    pub unsafe fn new(capacity: usize, value: *mut c_void, size: *mut usize) -> Self {
        Self { capacity, value, size }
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

    /// Answers with an array. The size is written even if the room is too small: some clients
    /// try again with it.
    pub fn array<T: Copy>(self, values: &[T]) -> Result<()> {
        let size = size_of_val(values);
        // SAFETY: `new` was promised room for a size, and for `capacity` bytes.
        unsafe {
            store(self.size, size);
            if !self.value.is_null() {
                ensure(size <= self.capacity, Error::InvalidValue)?;
                self.value.cast::<u8>().copy_from_nonoverlapping(values.as_ptr().cast(), size);
            }
        }
        Ok(())
    }
}
