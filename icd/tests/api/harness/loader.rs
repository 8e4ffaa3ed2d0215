//! Calling the C API by name, through the loader.

use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use libloading::Library;

/// Calls a function of the API: `cl!(clFinish(rig.queue.raw))`.
macro_rules! cl {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let field = |table: &opencl_sys::cl_icd::cl_icd_dispatch| table.$name;
        let function = $crate::harness::function(field, stringify!($name));
        // SAFETY: tests pass what the specification allows, or requires an error for.
        #[allow(unused_unsafe)]
        unsafe { function($($argument),*) }
    }};
}

/// Calls a function whose last argument, left out here, is its error code. Gives a `Result`.
macro_rules! cl_create {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        let mut code = 1;
        let made = cl!($name($($argument,)* &mut code));
        $crate::harness::result(code).map(|()| made)
    }};
}

/// The array that a query gives, as a `Result`: `cl_array!(u8, clGetDeviceInfo(device, CL_DEVICE_NAME))`.
macro_rules! cl_array {
    ($type:ty, $name:ident($($argument:expr),*)) => {
        $crate::harness::query::<$type>(|capacity, value, size| cl!($name($($argument,)* capacity, value, size)))
    };
}

/// The one value that a query gives: `cl_info!(cl_uint, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT))`.
macro_rules! cl_info {
    ($type:ty, $($call:tt)*) => {
        <[$type; 1]>::try_from(cl_array!($type, $($call)*).unwrap()).unwrap()[0]
    };
}

/// The text that a query gives.
macro_rules! cl_text {
    ($($call:tt)*) => {
        std::ffi::CString::from_vec_with_nul(cl_array!(u8, $($call)*).unwrap()).unwrap().to_string_lossy().into_owned()
    };
}

/// The library under test.
pub fn library_path() -> PathBuf {
    let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("libferrocl.so");
    assert!(path.exists(), "{} is missing: build it before testing", path.display());
    path
}

/// Points the loader at our library, turns the verifiers on, and stays out of the user's cache.
/// It runs before `main`, while no other thread can be reading the environment.
#[used]
#[unsafe(link_section = ".init_array")]
static SET_ENVIRONMENT: extern "C" fn() = {
    extern "C" fn set_environment() {
        // SAFETY: the process has one thread.
        unsafe {
            std::env::set_var("OCL_ICD_VENDORS", library_path());
            if std::env::var_os("FERROCL_VERIFY").is_none() {
                std::env::set_var("FERROCL_VERIFY", "1");
            }
            std::env::set_var("OCL_ICD_FILENAMES", library_path());
            if std::env::var_os("FERROCL_CACHE_DIR").is_none() {
                std::env::set_var(
                    "FERROCL_CACHE_DIR",
                    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
                );
            }
        }
    }
    set_environment
};

/// The system's loader, or the one that `API_TEST_LOADER` names.
static LOADER: LazyLock<Library> = LazyLock::new(|| {
    let name = std::env::var_os("API_TEST_LOADER").unwrap_or("libOpenCL.so.1".into());
    // SAFETY: the loader's initialisers ask nothing of us.
    unsafe { Library::new(name) }.unwrap()
});

/// The function of this name, with the type of its field in the dispatch table.
pub fn function<F: Copy>(
    _field: fn(&opencl_sys::cl_icd::cl_icd_dispatch) -> Option<F>,
    name: &str,
) -> F {
    // SAFETY: `F` is the function's type.
    match unsafe { LOADER.get::<F>(name) } {
        Ok(symbol) => *symbol,
        // The loader is older than the function.
        Err(_) => extension::<Option<F>>(name).unwrap(),
    }
}

/// An extension's function: `extension::<clMemFreeINTEL_t>("clMemFreeINTEL").unwrap()`.
pub fn extension<F: Copy>(name: &str) -> F {
    let name = CString::new(name).unwrap();
    let address = cl!(clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()));
    assert!(!address.is_null() && size_of::<F>() == size_of_val(&address), "no {name:?}");
    // SAFETY: `F` is a pointer to the function's type.
    unsafe { std::mem::transmute_copy(&address) }
}

pub fn platform() -> opencl_sys::cl_platform_id {
    let mut platform = std::ptr::null_mut();
    check(cl!(clGetPlatformIDs(1, &mut platform, std::ptr::null_mut())));
    platform
}

pub fn result(code: i32) -> Result<(), i32> {
    if code == 0 { Ok(()) } else { Err(code) }
}

#[track_caller]
pub fn check(code: i32) {
    assert_eq!(code, 0, "an OpenCL call failed");
}

/// Asks a query for its size, and then for its answer.
pub fn query<T: Copy>(ask: impl Fn(usize, *mut c_void, *mut usize) -> i32) -> Result<Vec<T>, i32> {
    let mut size = 0;
    result(ask(0, std::ptr::null_mut(), &mut size))?;
    assert_eq!(size % size_of::<T>(), 0, "the answer is of another type");
    let mut values = zeroed::<T>(size / size_of::<T>());
    result(ask(size, values.as_mut_ptr().cast(), std::ptr::null_mut()))?;
    Ok(values)
}

pub(super) fn zeroed<T: Copy>(length: usize) -> Vec<T> {
    // SAFETY: tests exchange only numbers and handles with the device.
    vec![unsafe { std::mem::zeroed() }; length]
}
