//! Lists of entry points, which compile only if each function has the type that the headers give it.
//!
//! Our functions take typed handles and references where C has plain pointers. So both signatures
//! are reduced to the types that C passes, with [`InC`], and those must be equal.

use std::ffi::c_void;
use std::marker::PhantomData;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{cl_buffer_region, cl_image_desc, cl_image_format};

use crate::arguments::UserData;
use crate::handle::Handle;

/// A type as C sees it, without `const`. All kinds of byte count as `void`.
pub trait InC {
    type Plain;
}

macro_rules! in_c {
    ($($(for<$($parameter:ident),*>)? [$type:ty] => $plain:ty;)*) => {
        $(impl$(<$($parameter: InC),*>)? InC for $type {
            type Plain = $plain;
        })*
    };
}

in_c! {
    [()] => ();
    [i32] => i32;
    [u32] => u32;
    [u64] => u64;
    [isize] => isize;
    [usize] => usize;
    [i8] => c_void;
    [u8] => c_void;
    [c_void] => c_void;
    [cl_image_desc] => cl_image_desc;
    [cl_image_format] => cl_image_format;
    // The headers pass it as `void *`.
    [cl_buffer_region] => c_void;
    [[usize; 3]] => usize;
    [UserData] => *mut c_void;
    for<T> [*const T] => *mut T::Plain;
    for<T> [*mut T] => *mut T::Plain;
    for<T> [Option<&T>] => *mut T::Plain;
}

impl<T> InC for Handle<T> {
    type Plain = *mut c_void;
}

/// The type that the headers give a function, such as `clFinish_t`.
pub struct Declared<F>(pub PhantomData<F>);

impl<F> Declared<F> {
    /// The type of a field of the dispatch table.
    pub const fn of(_field: fn(&cl_icd_dispatch) -> F) -> Self {
        Self(PhantomData)
    }
}

/// Covers functions with as many arguments as there are pairs of names, and with every smaller number.
macro_rules! functions {
    (@one $(($declared:ident $own:ident))*) => {
        impl<R: InC, $($own: InC),*> InC for Option<extern "C" fn($($own),*) -> R> {
            type Plain = fn($($own::Plain),*) -> R::Plain;
        }

        impl<R: InC, $($own: InC),*> InC for Option<unsafe extern "C" fn($($own),*) -> R> {
            type Plain = fn($($own::Plain),*) -> R::Plain;
        }

        impl<R: InC, $($declared: InC),*> Declared<Option<unsafe extern "C" fn($($declared),*) -> R>> {
            /// The address of a function that agrees with the declaration.
            #[allow(dead_code, reason = "the API has no function for some numbers of arguments")]
            pub const fn address<S: InC<Plain = R::Plain>, $($own: InC<Plain = $declared::Plain>),*>(
                self,
                function: unsafe extern "C" fn($($own),*) -> S,
            ) -> *const () {
                function as *const ()
            }
        }
    };
    () => { functions!(@one); };
    ($first:tt $($rest:tt)*) => {
        functions!(@one $first $($rest)*);
        functions!($($rest)*);
    };
}

functions! {
    (D0 O0) (D1 O1) (D2 O2) (D3 O3) (D4 O4) (D5 O5) (D6 O6) (D7 O7) (D8 O8)
    (D9 O9) (D10 O10) (D11 O11) (D12 O12) (D13 O13) (D14 O14) (D15 O15)
}

/// Lists functions that have a field in the dispatch table.
macro_rules! entries {
    ($($name:ident),* $(,)?) => {
        &[$($crate::dispatch::Entry {
            name: stringify!($name),
            address: $crate::signature::Declared::of(|table| table.$name).address($name),
            offset: Some(std::mem::offset_of!(opencl_sys::cl_icd::cl_icd_dispatch, $name)),
        }),*]
    };
}
pub(crate) use entries;

/// Lists functions that are only found by name, each with its type in the headers.
macro_rules! extension_entries {
    ($($name:ident as $type:ty),* $(,)?) => {
        &[$($crate::dispatch::Entry {
            name: stringify!($name),
            address: $crate::signature::Declared::<$type>(std::marker::PhantomData).address($name),
            offset: None,
        }),*]
    };
}
pub(crate) use extension_entries;
