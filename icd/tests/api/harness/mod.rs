//! What tests are written with. A module needs only `use crate::harness::*`.
//!
//! ```text
//! let rig = Rig::new();
//! let kernel = rig.kernel("kernel void scale(global int *x, int by) { x[get_global_id(0)] *= by; }");
//! let numbers = rig.buffer(&[1, 2, 3]);
//! rig.run(&kernel, &[3], &[], &[&numbers, &10i32]);
//! assert_eq!(rig.read(&numbers), [10, 20, 30]);
//! ```

#[macro_use]
mod loader;
mod commands;
mod process;

pub use std::ffi::{CString, c_void};
use std::marker::PhantomData;
pub use std::ptr::{null, null_mut};

pub use commands::*;
pub use loader::*;
pub use opencl_sys::*;
pub use process::*;

/// One reference to an object of the API, released on drop.
#[derive(Debug)]
pub struct Owned {
    pub raw: *mut c_void,
    release: fn(*mut c_void) -> cl_int,
}

// SAFETY: the API's objects may be used from any thread.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

macro_rules! constructors {
    ($($name:ident => $release:ident),*) => {
        $(pub fn $name(raw: *mut c_void) -> Self {
            Self { raw, release: |raw| cl!($release(raw)) }
        })*
    };
}

impl Owned {
    constructors! {
        device => clReleaseDevice,
        context => clReleaseContext,
        queue => clReleaseCommandQueue,
        memory => clReleaseMemObject,
        sampler => clReleaseSampler,
        program => clReleaseProgram,
        kernel => clReleaseKernel,
        event => clReleaseEvent
    }

    pub fn new(raw: *mut c_void, release: fn(*mut c_void) -> cl_int) -> Self {
        Self { raw, release }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let code = (self.release)(self.raw);
        assert!(code == CL_SUCCESS || std::thread::panicking(), "a release failed with {code}");
    }
}

/// A buffer of `length` elements.
pub struct Buffer<T> {
    pub memory: Owned,
    pub length: usize,
    element: PhantomData<T>,
}

/// Something that can be a kernel's argument.
pub trait Argument {
    /// The size and the address that `clSetKernelArg` takes.
    fn bytes(&self) -> (usize, *const c_void) {
        (size_of_val(self), std::ptr::from_ref(self).cast())
    }
}

macro_rules! plain_arguments {
    ($($type:ty),*) => { $(impl Argument for $type {})* };
}
plain_arguments!(i8, u8, i16, u16, i32, u32, i64, u64, half::f16, f32, f64);

/// A vector, or the bytes of a struct.
impl<T: Argument + Copy, const N: usize> Argument for [T; N] {}

/// An image, a sampler or any other object.
impl Argument for Owned {
    fn bytes(&self) -> (usize, *const c_void) {
        (size_of_val(&self.raw), (&raw const self.raw).cast())
    }
}

impl<T> Argument for Buffer<T> {
    fn bytes(&self) -> (usize, *const c_void) {
        self.memory.bytes()
    }
}

/// This many bytes of local memory.
pub struct Local(pub usize);

impl Argument for Local {
    fn bytes(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

/// A built program.
pub struct Program(pub Owned);

impl Program {
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Owned {
        let name = CString::new(name).unwrap();
        Owned::kernel(cl_create!(clCreateKernel(self.0.raw, name.as_ptr())).unwrap())
    }
}

/// A context and an in-order queue.
pub struct Rig {
    pub queue: Owned,
    pub context: Owned,
    pub device: Owned,
}

impl Default for Rig {
    fn default() -> Self {
        Self::new()
    }
}

impl Rig {
    pub fn new() -> Self {
        let mut device = null_mut();
        check(cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())));
        Self::on(Owned::device(device))
    }

    pub fn on(device: Owned) -> Self {
        let context =
            cl_create!(clCreateContext(null(), 1, &device.raw, None, null_mut())).unwrap();
        let queue = cl_create!(clCreateCommandQueue(context, device.raw, 0)).unwrap();
        Self { queue: Owned::queue(queue), context: Owned::context(context), device }
    }

    /// Another queue in the same context.
    pub fn new_queue(&self, properties: cl_command_queue_properties) -> Owned {
        Owned::queue(
            cl_create!(clCreateCommandQueue(self.context.raw, self.device.raw, properties))
                .unwrap(),
        )
    }

    /// The program, or the log of its failed build.
    pub fn try_build(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program, String> {
        let (source, options) = (source.as_ref(), CString::new(options).unwrap());
        let mut text = source.as_ptr().cast();
        let program = cl_create!(clCreateProgramWithSource(
            self.context.raw,
            1,
            &raw mut text,
            &source.len()
        ));
        let program = Program(Owned::program(program.unwrap()));
        match cl!(clBuildProgram(program.0.raw, 0, null(), options.as_ptr(), None, null_mut())) {
            CL_SUCCESS => Ok(program),
            code => Err(format!("error {code}: {}", self.build_log(&program))),
        }
    }

    #[track_caller]
    pub fn build(&self, source: impl AsRef<[u8]>, options: &str) -> Program {
        match self.try_build(source, options) {
            Ok(program) => program,
            Err(log) => panic!("{log}"),
        }
    }

    pub fn build_log(&self, program: &Program) -> String {
        cl_text!(clGetProgramBuildInfo(program.0.raw, self.device.raw, CL_PROGRAM_BUILD_LOG))
    }

    /// The only kernel of `source`.
    #[track_caller]
    pub fn kernel(&self, source: impl AsRef<[u8]>) -> Owned {
        self.kernel_with(source, "")
    }

    #[track_caller]
    pub fn kernel_with(&self, source: impl AsRef<[u8]>, options: &str) -> Owned {
        let (program, mut kernel) = (self.build(source, options), null_mut());
        check(cl!(clCreateKernelsInProgram(program.0.raw, 1, &mut kernel, null_mut())));
        Owned::kernel(kernel)
    }

    pub fn buffer<T: Copy>(&self, contents: &[T]) -> Buffer<T> {
        let (size, host) = (size_of_val(contents), contents.as_ptr().cast_mut().cast());
        let memory = cl_create!(clCreateBuffer(self.context.raw, CL_MEM_COPY_HOST_PTR, size, host));
        Buffer {
            memory: Owned::memory(memory.unwrap()),
            length: contents.len(),
            element: PhantomData,
        }
    }

    pub fn zeros<T: Copy>(&self, length: usize) -> Buffer<T> {
        self.buffer(&zeroed(length))
    }

    #[track_caller]
    pub fn read<T: Copy>(&self, buffer: &Buffer<T>) -> Vec<T> {
        let mut contents = zeroed::<T>(buffer.length);
        let (size, host) = (size_of_val(&contents[..]), contents.as_mut_ptr().cast());
        let (queue, buffer) = (self.queue.raw, buffer.memory.raw);
        check(cl!(clEnqueueReadBuffer(
            queue,
            buffer,
            CL_TRUE,
            0,
            size,
            host,
            0,
            null(),
            null_mut()
        )));
        contents
    }

    /// An image of `extent` (width, height, and depth or layers) that starts as a copy of `pixels`.
    #[track_caller]
    pub fn image<T: Copy>(
        &self,
        image_type: cl_mem_object_type,
        format: (cl_channel_order, cl_channel_type),
        extent: [usize; 3],
        pixels: &[T],
    ) -> Owned {
        let host = pixels.as_ptr().cast_mut().cast();
        self.try_image(CL_MEM_COPY_HOST_PTR, format, &image_description(image_type, extent), host)
            .unwrap()
    }

    #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "it is a thin wrapper of `cl!`")]
    pub fn try_image(
        &self,
        flags: cl_mem_flags,
        (image_channel_order, image_channel_data_type): (cl_channel_order, cl_channel_type),
        description: &cl_image_desc,
        host: *mut c_void,
    ) -> Result<Owned, cl_int> {
        let format = cl_image_format { image_channel_order, image_channel_data_type };
        cl_create!(clCreateImage(self.context.raw, flags, &format, description, host))
            .map(Owned::memory)
    }

    /// The pixels from the origin to `region`, tightly packed.
    #[track_caller]
    pub fn read_image<T: Copy>(&self, image: &Owned, region: [usize; 3]) -> Vec<T> {
        let pixel = cl_info!(usize, clGetImageInfo(image.raw, CL_IMAGE_ELEMENT_SIZE));
        let mut pixels = zeroed::<T>(region.iter().product::<usize>() * pixel / size_of::<T>());
        let (origin, host) = ([0; 3], pixels.as_mut_ptr().cast());
        check(cl!(clEnqueueReadImage(
            self.queue.raw,
            image.raw,
            CL_TRUE,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            0,
            host,
            0,
            null(),
            null_mut()
        )));
        pixels
    }

    /// Sets the arguments, launches and waits. An empty `local` leaves the choice to the device.
    #[track_caller]
    pub fn run(
        &self,
        kernel: &Owned,
        global: &[usize],
        local: &[usize],
        arguments: &[&dyn Argument],
    ) {
        set_arguments(kernel, arguments);
        let event = self.launch(kernel, &[], global, local).unwrap();
        check(cl!(clWaitForEvents(1, &event.raw)));
    }

    /// Enqueues a launch, and gives its event. `offset` and `local` may be empty.
    pub fn launch(
        &self,
        kernel: &Owned,
        offset: &[usize],
        global: &[usize],
        local: &[usize],
    ) -> Result<Owned, cl_int> {
        let (dimensions, [offset, global, local]) =
            (global.len() as cl_uint, [offset, global, local].map(or_null));
        with_event(|event| {
            cl!(clEnqueueNDRangeKernel(
                self.queue.raw,
                kernel.raw,
                dimensions,
                offset,
                global,
                local,
                0,
                null(),
                event
            ))
        })
    }

    pub fn finish(&self) {
        check(cl!(clFinish(self.queue.raw)));
    }

    pub fn user_event(&self) -> Owned {
        Owned::event(cl_create!(clCreateUserEvent(self.context.raw)).unwrap())
    }
}

#[track_caller]
pub fn set_arguments(kernel: &Owned, arguments: &[&dyn Argument]) {
    for (index, argument) in (0..).zip(arguments) {
        let (size, value) = argument.bytes();
        assert_eq!(
            cl!(clSetKernelArg(kernel.raw, index, size, value)),
            CL_SUCCESS,
            "argument {index}"
        );
    }
}

/// The event that `enqueue` stores, or its error.
pub fn with_event(enqueue: impl FnOnce(*mut cl_event) -> cl_int) -> Result<Owned, cl_int> {
    let mut event = null_mut();
    result(enqueue(&mut event)).map(|()| Owned::event(event))
}

/// The address of an array, or null for an empty one.
pub fn or_null<T>(items: &[T]) -> *const T {
    if items.is_empty() { null() } else { items.as_ptr() }
}

pub fn image_description(
    image_type: cl_mem_object_type,
    [width, height, slices]: [usize; 3],
) -> cl_image_desc {
    // SAFETY: it is all numbers and a pointer.
    let zero = unsafe { std::mem::zeroed() };
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: height,
        image_depth: slices,
        image_array_size: slices,
        ..zero
    }
}
