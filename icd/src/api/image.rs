//! Making images, and queries about them and their formats.

use ferrocl_host::image::Format;
use ferrocl_runtime::memory::{Attributes, Image, Place, Shape, Storage};

use super::memory;
use crate::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clCreateImage,
    clCreateImageWithProperties,
    clCreateImage2D,
    clCreateImage3D,
    clGetSupportedImageFormats,
    clGetImageInfo,
];

const SHAPES: [(cl_mem_object_type, Shape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, Shape::Line),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Shape::LineOnBuffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Shape::LineArray),
    (CL_MEM_OBJECT_IMAGE2D, Shape::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Shape::PlaneArray),
    (CL_MEM_OBJECT_IMAGE3D, Shape::Volume),
];

fn shape(object_type: cl_mem_object_type) -> Option<Shape> {
    SHAPES.iter().find(|row| row.0 == object_type).map(|row| row.1)
}

pub fn object_type(shape: Shape) -> cl_mem_object_type {
    SHAPES.iter().find(|row| row.1 == shape).map_or(0, |row| row.0)
}

/// `cl_image_desc`, with its handle typed.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    object_type: cl_mem_object_type,
    width: usize,
    height: usize,
    depth: usize,
    array_size: usize,
    row_pitch: usize,
    slice_pitch: usize,
    mip_levels: cl_uint,
    samples: cl_uint,
    parent: Handle<Memory>,
}

impl Description {
    /// The extent, from the fields that count for `shape`.
    fn extent(&self, shape: Shape) -> [usize; 3] {
        let slices = if shape.is_array() { self.array_size } else { self.depth };
        [
            self.width,
            if shape.has_rows() { self.height } else { 1 },
            if shape.has_slices() { slices } else { 1 },
        ]
    }
}

fn to_api(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: format.order(),
        image_channel_data_type: format.channel_type(),
    }
}

/// Tells a format that we lack from one that the specification does not have.
fn from_api(given: Option<&cl_image_format>) -> Result<Format> {
    let given = given.ok_or(Error::InvalidImageFormatDescriptor)?;
    let (order, channel) = (given.image_channel_order, given.image_channel_data_type);
    let packed = matches!(channel, CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010);
    let exists = match order {
        CL_RGB | CL_RGBx => packed,
        CL_RGBA if channel == CL_UNORM_INT_101010_2 => true,
        CL_ARGB | CL_BGRA | CL_ABGR => {
            matches!(channel, CL_UNORM_INT8 | CL_SNORM_INT8 | CL_SIGNED_INT8 | CL_UNSIGNED_INT8)
        }
        CL_INTENSITY | CL_LUMINANCE => {
            matches!(channel, CL_SNORM_INT8..=CL_UNORM_INT16 | CL_HALF_FLOAT | CL_FLOAT)
        }
        CL_R..=CL_ABGR => !packed && matches!(channel, CL_SNORM_INT8..=CL_FLOAT),
        _ => false,
    };
    Format::find(order, channel).ok_or(if exists {
        Error::ImageFormatNotSupported
    } else {
        Error::InvalidImageFormatDescriptor
    })
}

fn suits(format: Format, shape: Shape) -> bool {
    !format.is_depth() || matches!(shape, Shape::Plane | Shape::PlaneArray)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    description: Option<&Description>,
    host: *mut c_void,
    error_code: *mut cl_int,
) -> cl_mem {
    create(error_code, || {
        let context = context.get()?;
        let properties = Properties::read(properties, &[], Error::InvalidProperty)?.0;
        // The flag belongs to the query for formats, but programs pass the same flags to both.
        memory::check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let format = from_api(format)?;
        let description = description.filter(|given| given.mip_levels == 0 && given.samples == 0);
        let description = description.ok_or(Error::InvalidImageDescriptor)?;
        let shape = shape(description.object_type).ok_or(Error::InvalidImageDescriptor)?;
        ensure(suits(format, shape), Error::ImageFormatNotSupported)?;
        memory::check_host_pointer(flags, host)?;
        let pitches =
            [description.row_pitch, if shape.has_slices() { description.slice_pitch } else { 0 }];
        let given = Image::new(shape, format, description.extent(shape), pitches)?;
        if shape == Shape::LineOnBuffer || !description.parent.is_null() {
            let parent =
                description.parent.get_in(&context).map_err(|_| Error::InvalidImageDescriptor)?;
            let flags = memory::inherit_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE, &parent)?;
            let image = view(given, &parent)?;
            let (attributes, storage) =
                (Attributes { flags, properties }, Storage::Part { parent, offset: 0 });
            return Ok(Arc::new(Memory::with_image(context, attributes, storage, image)));
        }
        ensure(!host.is_null() || pitches == [0, 0], Error::InvalidImageDescriptor)?;
        let image = if flags & CL_MEM_USE_HOST_PTR != 0 {
            given
        } else {
            Image::new(shape, format, given.extent, [0, 0])?
        };
        let storage = memory::storage(flags, host, image.size(), Error::InvalidImageSize)?;
        let made = Arc::new(Memory::with_image(
            context,
            memory::attributes(flags, properties),
            storage,
            image,
        ));
        if flags & CL_MEM_COPY_HOST_PTR != 0 {
            made.initialise(image.block, Place::in_host(host, given.block)?)?;
        }
        Ok(made)
    })
}

/// The image that sees the memory of `parent` as `wanted`.
fn view(wanted: Image, parent: &Memory) -> Result<Image> {
    match (parent.image(), wanted.shape) {
        (None, Shape::LineOnBuffer | Shape::Plane) if parent.is_buffer() => {
            ensure(wanted.size() <= parent.size(), Error::InvalidImageSize)?;
            Ok(wanted)
        }
        (Some(image), Shape::Plane)
            if image.shape == Shape::Plane && image.extent == wanted.extent =>
        {
            let layout = |format: Format| (format.channel_type(), format.element_size());
            ensure(
                layout(image.format) == layout(wanted.format),
                Error::InvalidImageFormatDescriptor,
            )?;
            Ok(Image { format: wanted.format, ..*image })
        }
        _ => Err(Error::InvalidImageDescriptor),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    description: Option<&Description>,
    host: *mut c_void,
    error_code: *mut cl_int,
) -> cl_mem {
    clCreateImageWithProperties(
        context,
        std::ptr::null(),
        flags,
        format,
        description,
        host,
        error_code,
    )
}

/// The calls of OpenCL 1.0, which have no descriptor to blame.
unsafe fn create_from_sizes(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    object_type: cl_mem_object_type,
    [width, height, depth]: [usize; 3],
    [row_pitch, slice_pitch]: [usize; 2],
    host: *mut c_void,
    error_code: *mut cl_int,
) -> cl_mem {
    let (array_size, mip_levels, samples, parent) = (0, 0, 0, Handle::NULL);
    let description = Description {
        object_type,
        width,
        height,
        depth,
        array_size,
        row_pitch,
        slice_pitch,
        mip_levels,
        samples,
        parent,
    };
    let mut code = CL_SUCCESS;
    let image = clCreateImage(context, flags, format, Some(&description), host, &mut code);
    store(
        error_code,
        if code == CL_INVALID_IMAGE_DESCRIPTOR { CL_INVALID_IMAGE_SIZE } else { code },
    );
    image
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: *mut c_void,
    error_code: *mut cl_int,
) -> cl_mem {
    create_from_sizes(
        context,
        flags,
        format,
        CL_MEM_OBJECT_IMAGE2D,
        [width, height, 1],
        [row_pitch, 0],
        host,
        error_code,
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut c_void,
    error_code: *mut cl_int,
) -> cl_mem {
    // This call takes no volume of a single slice.
    let extent = [width, height, if depth > 1 { depth } else { 0 }];
    create_from_sizes(
        context,
        flags,
        format,
        CL_MEM_OBJECT_IMAGE3D,
        extent,
        [row_pitch, slice_pitch],
        host,
        error_code,
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
    capacity: cl_uint,
    formats: *mut cl_image_format,
    count: *mut cl_uint,
) -> cl_int {
    status(|| {
        context.get()?;
        memory::check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let shape = shape(object_type).ok_or(Error::InvalidValue)?;
        ensure(capacity > 0 || formats.is_null(), Error::InvalidValue)?;
        let only_read =
            flags & (CL_MEM_READ_ONLY | CL_MEM_KERNEL_READ_AND_WRITE) == CL_MEM_READ_ONLY;
        let usable = |format: &Format| suits(*format, shape) && (only_read || format.is_writable());
        let supported: Vec<_> = Format::all().filter(usable).map(to_api).collect();
        store_list(supported.into_iter(), capacity, formats, count);
        Ok(())
    })
}

/// The slice pitch as the API reports it.
pub fn slice_pitch(image: &Image) -> usize {
    if image.shape.has_slices() { image.block.pitches()[1] } else { 0 }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetImageInfo(
    memory: Handle<Memory>,
    name: cl_image_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status(|| {
        let (memory, answer) = (memory.get()?, Answer::new(capacity, value, size));
        let image = memory.image().ok_or(Error::InvalidMemObject)?;
        let extent = |axis: usize, applies| if applies { image.extent[axis] } else { 0 };
        match name {
            CL_IMAGE_FORMAT => answer.value([image.format.order(), image.format.channel_type()]),
            CL_IMAGE_ELEMENT_SIZE => answer.value::<usize>(image.format.element_size()),
            CL_IMAGE_ROW_PITCH => answer.value::<usize>(image.block.pitches()[0]),
            CL_IMAGE_SLICE_PITCH => answer.value(slice_pitch(image)),
            CL_IMAGE_WIDTH => answer.value(extent(0, true)),
            CL_IMAGE_HEIGHT => answer.value(extent(1, image.shape.has_rows())),
            CL_IMAGE_DEPTH => answer.value(extent(2, image.shape == Shape::Volume)),
            CL_IMAGE_ARRAY_SIZE => answer.value(extent(2, image.shape.is_array())),
            CL_IMAGE_BUFFER => answer.object(memory.parent().map(|(parent, _)| parent)),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => answer.value::<cl_uint>(0),
            _ => Err(Error::InvalidValue),
        }
    })
}
