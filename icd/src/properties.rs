//! Lists of names and values that end with a zero.

use ferrocl_runtime::{Code, Error, Result};

/// A property list as the application gave it: empty if it gave none, or else with the zero.
pub struct Properties<T>(pub Vec<T>);

impl<T: Copy + Default + PartialEq + std::fmt::LowerHex> Properties<T> {
    /// Reads a list. A name that is not `known`, or comes twice, is the error `invalid`.
    pub unsafe fn read(mut next: *const T, known: &[T], invalid: Code) -> Result<Self> {
        let mut this = Self(Vec::new());
        if next.is_null() {
            return Ok(this);
        }
        while *next != T::default() {
            let name = *next;
            if !known.contains(&name) || this.get(name).is_some() {
                let fault = if known.contains(&name) { "twice" } else { "which is not supported" };
                return Err(Error::new(
                    invalid,
                    format_args!("properties has the name {name:#x}, {fault}"),
                ));
            }
            this.0.extend([name, *next.add(1)]);
            next = next.add(2);
        }
        this.0.push(T::default());
        Ok(this)
    }

    pub fn get(&self, name: T) -> Option<T> {
        find(&self.0, name)
    }
}

/// The value of a property in a list that an object has kept.
pub fn find<T: Copy + PartialEq>(list: &[T], name: T) -> Option<T> {
    list.chunks_exact(2).find(|pair| pair[0] == name).map(|pair| pair[1])
}
