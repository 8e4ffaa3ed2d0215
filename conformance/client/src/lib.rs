//! The few OpenCL calls that the benchmarks and the random kernels make, through the system's loader.
//!
//! The loader is opened at run time, so that its cost is measured and the workspace builds without
//! it. Contexts live until the process ends.

use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Context as _, Result, bail, ensure};
use opencl_sys::*;

type Handle = *mut c_void;
type Address = *const c_void;
type Sizes = *const usize;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct Loader {
            $($name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Loader {
            fn open() -> Result<Self> {
                // SAFETY: the loader's initialisers have no preconditions.
                let library = unsafe { libloading::Library::new("libOpenCL.so.1") }
                    .context("no OpenCL loader (Debian: ocl-icd-libopencl1)")?;
                let library = Box::leak(Box::new(library));
                // SAFETY: the signatures are those of `CL/cl.h`, and the library stays loaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name))?,)* }) }
            }
        }
    };
}

functions! {
    clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    clGetDeviceInfo(Handle, u32, usize, *mut u8, *mut usize) -> i32;
    clCreateContext(Address, u32, *const Handle, Address, Address, *mut i32) -> Handle;
    clCreateCommandQueue(Handle, Handle, u64, *mut i32) -> Handle;
    clCreateBuffer(Handle, u64, usize, Address, *mut i32) -> Handle;
    clCreateImage(Handle, u64, *const [u32; 2], *const cl_image_desc, Address, *mut i32) -> Handle;
    clGetImageInfo(Handle, u32, usize, *mut usize, *mut usize) -> i32;
    clCreateSampler(Handle, u32, u32, u32, *mut i32) -> Handle;
    clReleaseSampler(Handle) -> i32;
    clCreateProgramWithBinary(Handle, u32, *const Handle, Sizes, *const *const u8, *mut i32, *mut i32) -> Handle;
    clCreateProgramWithIL(Handle, *const u8, usize, *mut i32) -> Handle;
    clCreateProgramWithSource(Handle, u32, *const *const u8, Sizes, *mut i32) -> Handle;
    clBuildProgram(Handle, u32, Address, Address, Address, Address) -> i32;
    clGetProgramBuildInfo(Handle, Handle, u32, usize, *mut u8, *mut usize) -> i32;
    clReleaseMemObject(Handle) -> i32;
    clReleaseProgram(Handle) -> i32;
    clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    clReleaseKernel(Handle) -> i32;
    clSetKernelArg(Handle, u32, usize, Address) -> i32;
    clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const u8, u32, Address, Address) -> i32;
    clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut u8, u32, Address, Address) -> i32;
    clEnqueueWriteImage(Handle, Handle, u32, Sizes, Sizes, usize, usize, *const u8, u32, Address, Address) -> i32;
    clEnqueueReadImage(Handle, Handle, u32, Sizes, Sizes, usize, usize, *mut u8, u32, Address, Address) -> i32;
    clEnqueueNDRangeKernel(Handle, Handle, u32, Sizes, Sizes, Sizes, u32, Address, Address) -> i32;
    clFinish(Handle) -> i32;
}

/// Calls a function that returns its status.
macro_rules! call {
    ($loader:expr, $name:ident($($argument:expr),*)) => {
        // SAFETY: this module passes only live handles, and pointers that are valid for the sizes
        // beside them until the call returns.
        succeeded(stringify!($name), unsafe { ($loader.$name)($($argument),*) })
    };
}

/// Calls a function that returns a new object, and its status through a last parameter.
macro_rules! create {
    ($loader:expr, $name:ident($($argument:expr),*)) => {{
        let mut status = CL_SUCCESS;
        // SAFETY: as for `call!`.
        let handle = unsafe { ($loader.$name)($($argument,)* &mut status) };
        succeeded(stringify!($name), status).map(|()| handle)
    }};
}

fn succeeded(function: &str, status: i32) -> Result<()> {
    ensure!(status == CL_SUCCESS, "{function} gave error {status}");
    Ok(())
}

/// Runs an info query twice: for the size, then for the text.
fn text(query: impl Fn(usize, *mut u8, *mut usize) -> Result<()>) -> Result<String> {
    let mut size = 0;
    query(0, null_mut(), &mut size)?;
    let mut bytes = vec![0; size];
    query(size, bytes.as_mut_ptr(), null_mut())?;
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
}

pub struct Device {
    loader: Loader,
    handle: Handle,
}

impl Device {
    /// The first device of the first platform.
    pub fn first() -> Result<Self> {
        let loader = Loader::open()?;
        let (mut platform, mut handle) = (null_mut(), null_mut());
        call!(loader, clGetPlatformIDs(1, &mut platform, null_mut()))?;
        call!(loader, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut handle, null_mut()))?;
        Ok(Self { loader, handle })
    }

    pub fn name(&self) -> Result<String> {
        text(|size, out, needed| {
            call!(self.loader, clGetDeviceInfo(self.handle, CL_DEVICE_NAME, size, out, needed))
        })
    }

    pub fn queue(self) -> Result<Queue> {
        let Self { loader, handle: device } = self;
        let context = create!(loader, clCreateContext(null(), 1, &device, null(), null()))?;
        let handle = create!(loader, clCreateCommandQueue(context, device, 0))?;
        Ok(Queue { loader, device, context, handle })
    }
}

/// An in-order queue in a context of its own.
pub struct Queue {
    loader: Loader,
    device: Handle,
    context: Handle,
    handle: Handle,
}

pub struct MemoryObject {
    handle: Handle,
    size: usize,
    /// An image's size in pixels.
    region: Option<[usize; 3]>,
}

impl Queue {
    /// A buffer, or with a width an RGBA image of normalised bytes.
    pub fn memory(&self, size: usize, image_width: Option<usize>) -> Result<MemoryObject> {
        if let Some(width) = image_width {
            return self.image([CL_RGBA, CL_UNORM_INT8], &[width, size / 4 / width]);
        }
        let handle =
            create!(self.loader, clCreateBuffer(self.context, CL_MEM_READ_WRITE, size, null()))?;
        Ok(MemoryObject { handle, size, region: None })
    }

    /// An image of one to three dimensions. The format is a channel order and a channel type.
    pub fn image(&self, format: [u32; 2], size: &[usize]) -> Result<MemoryObject> {
        let region = [0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(1));
        let types = [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D];
        let description = cl_image_desc {
            image_type: types[size.len() - 1],
            image_width: region[0],
            image_height: region[1],
            image_depth: region[2],
            image_array_size: 0,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        let (loader, flags, mut pixel) = (&self.loader, CL_MEM_READ_WRITE, 0);
        let handle =
            create!(loader, clCreateImage(self.context, flags, &format, &description, null()))?;
        let (query, length) = (CL_IMAGE_ELEMENT_SIZE, size_of::<usize>());
        call!(loader, clGetImageInfo(handle, query, length, &mut pixel, null_mut()))?;
        let size = pixel * region.iter().product::<usize>();
        Ok(MemoryObject { handle, size, region: Some(region) })
    }

    pub fn sampler(
        &self,
        is_normalised: bool,
        addressing: u32,
        filter: u32,
    ) -> Result<Sampler<'_>> {
        let handle = create!(
            self.loader,
            clCreateSampler(self.context, is_normalised.into(), addressing, filter)
        )?;
        Ok(Sampler { queue: self, handle })
    }

    /// Frees a memory object, which otherwise lives as long as its context.
    pub fn release(&self, memory: MemoryObject) -> Result<()> {
        call!(self.loader, clReleaseMemObject(memory.handle))
    }

    pub fn write(&self, memory: &MemoryObject, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), memory.size);
        let (queue, to, from, origin) = (self.handle, memory.handle, bytes.as_ptr(), [0; 3]);
        match memory.region {
            Some(region) => call!(
                self.loader,
                clEnqueueWriteImage(
                    queue,
                    to,
                    CL_TRUE,
                    origin.as_ptr(),
                    region.as_ptr(),
                    0,
                    0,
                    from,
                    0,
                    null(),
                    null()
                )
            ),
            None => call!(
                self.loader,
                clEnqueueWriteBuffer(queue, to, CL_TRUE, 0, memory.size, from, 0, null(), null())
            ),
        }
    }

    pub fn read(&self, memory: &MemoryObject) -> Result<Vec<u8>> {
        let mut bytes = vec![0; memory.size];
        let (queue, from, to, origin) = (self.handle, memory.handle, bytes.as_mut_ptr(), [0; 3]);
        match memory.region {
            Some(region) => call!(
                self.loader,
                clEnqueueReadImage(
                    queue,
                    from,
                    CL_TRUE,
                    origin.as_ptr(),
                    region.as_ptr(),
                    0,
                    0,
                    to,
                    0,
                    null(),
                    null()
                )
            ),
            None => call!(
                self.loader,
                clEnqueueReadBuffer(queue, from, CL_TRUE, 0, memory.size, to, 0, null(), null())
            ),
        }?;
        Ok(bytes)
    }

    /// Builds a program with no options, and takes one kernel from it.
    pub fn build(&self, source: &str, name: &str) -> Result<Kernel<'_>> {
        self.program(source, "")?.kernel(name)
    }

    pub fn program(&self, source: &str, options: &str) -> Result<Program<'_>> {
        let program = create!(
            self.loader,
            clCreateProgramWithSource(self.context, 1, &source.as_ptr(), &source.len())
        )?;
        self.built(program, options)
    }

    pub fn spirv_program(&self, module: &[u8], options: &str) -> Result<Program<'_>> {
        let program = create!(
            self.loader,
            clCreateProgramWithIL(self.context, module.as_ptr(), module.len())
        )?;
        self.built(program, options)
    }

    pub fn binary_program(&self, binary: &[u8], options: &str) -> Result<Program<'_>> {
        let (start, size) = (binary.as_ptr(), binary.len());
        let program = create!(
            self.loader,
            clCreateProgramWithBinary(self.context, 1, &self.device, &size, &start, null_mut())
        )?;
        self.built(program, options)
    }

    fn built(&self, program: Handle, options: &str) -> Result<Program<'_>> {
        let (loader, options) = (&self.loader, CString::new(options)?);
        if let Err(error) = call!(
            loader,
            clBuildProgram(program, 0, null(), options.as_ptr().cast(), null(), null())
        ) {
            let log = text(|size, out, needed| {
                call!(
                    loader,
                    clGetProgramBuildInfo(
                        program,
                        self.device,
                        CL_PROGRAM_BUILD_LOG,
                        size,
                        out,
                        needed
                    )
                )
            })?;
            bail!("{error}: {log}");
        }
        Ok(Program { queue: self, handle: program })
    }

    pub fn finish(&self) -> Result<()> {
        call!(self.loader, clFinish(self.handle))
    }
}

pub struct Sampler<'a> {
    queue: &'a Queue,
    handle: Handle,
}

impl Drop for Sampler<'_> {
    fn drop(&mut self) {
        let _ = call!(self.queue.loader, clReleaseSampler(self.handle));
    }
}

pub struct Program<'a> {
    queue: &'a Queue,
    handle: Handle,
}

impl<'a> Program<'a> {
    pub fn kernel(&self, name: &str) -> Result<Kernel<'a>> {
        let name = CString::new(name)?;
        let handle = create!(self.queue.loader, clCreateKernel(self.handle, name.as_ptr()))?;
        Ok(Kernel { queue: self.queue, handle })
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        let _ = call!(self.queue.loader, clReleaseProgram(self.handle));
    }
}

pub struct Kernel<'a> {
    queue: &'a Queue,
    handle: Handle,
}

impl Kernel<'_> {
    pub fn set_scalar(&self, index: u32, bytes: &[u8]) -> Result<()> {
        call!(
            self.queue.loader,
            clSetKernelArg(self.handle, index, bytes.len(), bytes.as_ptr().cast())
        )
    }

    pub fn set_local(&self, index: u32, size: usize) -> Result<()> {
        call!(self.queue.loader, clSetKernelArg(self.handle, index, size, null()))
    }

    pub fn set_memory(&self, index: u32, memory: &MemoryObject) -> Result<()> {
        self.set_scalar(index, &memory.handle.expose_provenance().to_ne_bytes())
    }

    pub fn set_sampler(&self, index: u32, sampler: &Sampler) -> Result<()> {
        self.set_scalar(index, &sampler.handle.expose_provenance().to_ne_bytes())
    }

    /// An empty `local` leaves the group size to the device.
    pub fn enqueue(&self, global: &[usize], local: &[usize]) -> Result<()> {
        self.enqueue_at(&[], global, local)
    }

    /// An empty `offset` is zero.
    pub fn enqueue_at(&self, offset: &[usize], global: &[usize], local: &[usize]) -> Result<()> {
        let [offset, local] = [offset, local].map(|sizes| {
            assert!(sizes.is_empty() || sizes.len() == global.len());
            if sizes.is_empty() { null() } else { sizes.as_ptr() }
        });
        let (queue, dimensions) = (self.queue, global.len() as u32);
        call!(
            queue.loader,
            clEnqueueNDRangeKernel(
                queue.handle,
                self.handle,
                dimensions,
                offset,
                global.as_ptr(),
                local,
                0,
                null(),
                null()
            )
        )
    }
}

impl Drop for Kernel<'_> {
    fn drop(&mut self) {
        let _ = call!(self.queue.loader, clReleaseKernel(self.handle));
    }
}
