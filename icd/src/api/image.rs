//! Making images, and the formats that they can have.

use ferrocl_device::image::Format;
use ferrocl_runtime::memory::{Attributes, Image, Shape, Storage};

use super::memory;
use super::prelude::*;
use crate::signature::InC;

pub const ENTRIES: &[Entry] = entries![
    clCreateImage,
    clCreateImageWithProperties,
    clCreateImage2D,
    clCreateImage3D,
    clGetSupportedImageFormats,
];

const SHAPES: [(cl_mem_object_type, Shape); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, Shape::Line),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Shape::LineOnBuffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Shape::LineArray),
    (CL_MEM_OBJECT_IMAGE2D, Shape::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Shape::PlaneArray),
    (CL_MEM_OBJECT_IMAGE3D, Shape::Volume),
];

fn shape(object_type: cl_mem_object_type) -> Result<Shape> {
    let row = SHAPES.iter().find(|row| row.0 == object_type);
    row.map(|row| row.1)
        .ok_or_else(|| error!(InvalidValue, "image_type ({object_type:#x}) is no type of image"))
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

impl InC for Description {
    type Plain = cl_image_desc;
}

const _: () = assert!(size_of::<Description>() == size_of::<cl_image_desc>());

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
    let given =
        given.ok_or_else(|| error!(InvalidImageFormatDescriptor, "image_format is NULL"))?;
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
    Format::find(order, channel).ok_or_else(|| {
        let error = match exists {
            true => error!(ImageFormatNotSupported, "the device does not have it"),
            false => error!(InvalidImageFormatDescriptor, "OpenCL has no such pair"),
        };
        error.about(format_args!("image_format of order {order:#x} and data type {channel:#x}"))
    })
}

/// Whether the device has images of this format and shape.
fn suits(format: Format, shape: Shape) -> bool {
    let profile = profile::get();
    let has_format = match format.order() {
        CL_DEPTH => {
            matches!(shape, Shape::Plane | Shape::PlaneArray)
                && profile.offers("cl_khr_depth_images")
        }
        CL_sRGBA | CL_sBGRA | CL_ABGR => profile.is_at_least(2, 0),
        _ => true,
    };
    has_format && !shape.limits().contains(&0)
}

unsafe fn new_image(
    context: Arc<Context>,
    properties: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    description: Option<&Description>,
    host: *mut c_void,
) -> Result<Arc<Memory>> {
    let properties = Properties::read(properties, &[], Code::InvalidProperty)?.0;
    // The flag belongs to the query for formats, but programs pass the same flags to both.
    memory::check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
    let format = from_api(format)?;
    let description =
        description.ok_or_else(|| error!(InvalidImageDescriptor, "image_desc is NULL"))?;
    ensure!(
        description.mip_levels == 0 && description.samples == 0,
        InvalidImageDescriptor,
        "num_mip_levels or num_samples in image_desc is not 0"
    );
    let shape = shape(description.object_type).about("image_desc").map_err(of_description)?;
    ensure!(
        suits(format, shape),
        ImageFormatNotSupported,
        "the device has no image of this type with this image_format"
    );
    memory::check_host_pointer(flags, host)?;
    let pitches =
        [description.row_pitch, if shape.has_slices() { description.slice_pitch } else { 0 }];
    let given = Image::new(shape, format, description.extent(shape), pitches)?;
    if shape == Shape::LineOnBuffer || !description.parent.is_null() {
        let parent = description
            .parent
            .get_in(&context, "mem_object in image_desc")
            .map_err(of_description)?;
        let flags = memory::inherit_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE, &parent)?;
        let image = view(given, &parent)?;
        let (attributes, storage) =
            (Attributes { flags, properties }, Storage::Part { parent, offset: 0 });
        return Memory::with_image(context, attributes, storage, image).map(Arc::new);
    }
    ensure!(
        !host.is_null() || pitches == [0, 0],
        InvalidImageDescriptor,
        "host_ptr is NULL, and the row and slice pitches {pitches:?} are not 0"
    );
    let image = if flags & CL_MEM_USE_HOST_PTR != 0 {
        given
    } else {
        Image::new(shape, format, given.extent, [0, 0])?
    };
    memory::check_size(image.size())
        .about("the image's bytes")
        .map_err(|error| error.with_code(Code::InvalidImageSize))?;
    let attributes = memory::attributes(flags, properties);
    memory::on_storage(
        &context,
        flags,
        (host, given.block),
        (image.size(), image.block),
        |storage| Memory::with_image(context.clone(), attributes, storage, image),
    )
}

fn of_description(error: Error) -> Error {
    error.with_code(Code::InvalidImageDescriptor)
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
    create("clCreateImageWithProperties", context, error_code, || {
        new_image(context.get()?, properties, flags, format, description, host)
    })
}

/// Checks that the device can read the rows of a 2D image where `buffer` has them.
fn check_plane_on_buffer(image: &Image, buffer: &Memory) -> Result<()> {
    const EXTENSION: &str = "cl_khr_image2d_from_buffer";
    let (profile, pixel) = (profile::get(), image.format.element_size());
    ensure!(
        profile.offers(EXTENSION),
        InvalidImageDescriptor,
        "mem_object in image_desc is a buffer, and the device lacks {EXTENSION}"
    );
    let bytes = |pixels: u64| pixel * pixels.max(1) as usize;
    let (pitch, multiple) =
        (image.block.pitches()[0], bytes(profile.limits.pitch_alignment_pixels));
    ensure!(
        pitch.is_multiple_of(multiple),
        InvalidImageFormatDescriptor,
        "the row pitch ({pitch}) is not a multiple of {multiple} bytes (CL_DEVICE_IMAGE_PITCH_ALIGNMENT)"
    );
    let multiple = bytes(profile.limits.image_alignment_pixels);
    let lent = buffer.lent_address().filter(|_| profile.imitates());
    ensure!(
        lent.is_none_or(|address| address.addr().is_multiple_of(multiple)),
        InvalidImageFormatDescriptor,
        "the host_ptr of the buffer is not a multiple of {multiple} bytes (CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT)"
    );
    Ok(())
}

/// The image that sees the memory of `parent` as `wanted`.
fn view(wanted: Image, parent: &Memory) -> Result<Image> {
    match (parent.image(), wanted.shape) {
        (None, Shape::LineOnBuffer | Shape::Plane) if parent.is_buffer() => {
            if wanted.shape == Shape::Plane {
                check_plane_on_buffer(&wanted, parent)?;
            }
            let (size, room) = (wanted.size(), parent.size());
            ensure!(
                size <= room,
                InvalidImageSize,
                "the image needs {size} bytes, and mem_object in image_desc has {room}"
            );
            Ok(wanted)
        }
        (Some(image), Shape::Plane)
            if image.shape == Shape::Plane
                && image.extent == wanted.extent
                && profile::get().is_at_least(2, 0) =>
        {
            let layout = |format: Format| (format.channel_type(), format.element_size());
            ensure!(
                layout(image.format) == layout(wanted.format),
                InvalidImageFormatDescriptor,
                "image_format differs from that of mem_object in more than the order of channels"
            );
            Ok(Image { format: wanted.format, ..*image })
        }
        _ => Err(error!(
            InvalidImageDescriptor,
            "an image of this type and size cannot be made on mem_object in image_desc"
        )),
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
    create("clCreateImage", context, error_code, || {
        new_image(context.get()?, std::ptr::null(), flags, format, description, host)
    })
}

/// The calls of OpenCL 1.0, which have no descriptor to blame.
unsafe fn from_sizes(
    context: Arc<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    object_type: cl_mem_object_type,
    [width, height, depth]: [usize; 3],
    [row_pitch, slice_pitch]: [usize; 2],
    host: *mut c_void,
) -> Result<Arc<Memory>> {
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
    new_image(context, std::ptr::null(), flags, format, Some(&description), host).map_err(|error| {
        match error.code {
            Code::InvalidImageDescriptor => error.with_code(Code::InvalidImageSize),
            _ => error,
        }
    })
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
    create("clCreateImage2D", context, error_code, || {
        let (extent, pitches) = ([width, height, 1], [row_pitch, 0]);
        from_sizes(context.get()?, flags, format, CL_MEM_OBJECT_IMAGE2D, extent, pitches, host)
    })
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
    create("clCreateImage3D", context, error_code, || {
        let (context, extent, pitches) =
            (context.get()?, [width, height, depth], [row_pitch, slice_pitch]);
        ensure!(depth > 1, InvalidImageSize, "image_depth ({depth}) is not above 1");
        from_sizes(context, flags, format, CL_MEM_OBJECT_IMAGE3D, extent, pitches, host)
    })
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
    status("clGetSupportedImageFormats", context, || {
        context.get()?;
        memory::check_flags(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let shape = shape(object_type)?;
        ensure!(
            capacity > 0 || formats.is_null(),
            InvalidValue,
            "image_formats is not NULL, and num_entries is 0"
        );
        let lacks = |feature| !profile::offers(feature);
        let is_lacking = (flags & CL_MEM_KERNEL_READ_AND_WRITE != 0
            && lacks("__opencl_c_read_write_images"))
            || (flags & CL_MEM_WRITE_ONLY != 0
                && shape == Shape::Volume
                && lacks("cl_khr_3d_image_writes"));
        let only_read =
            flags & (CL_MEM_READ_ONLY | CL_MEM_KERNEL_READ_AND_WRITE) == CL_MEM_READ_ONLY;
        let usable = |format: &Format| suits(*format, shape) && (only_read || format.is_writable());
        let supported: Vec<_> =
            Format::all().filter(|_| !is_lacking).filter(usable).map(to_api).collect();
        store_list(supported.into_iter(), capacity, formats, count);
        Ok(())
    })
}

/// The slice pitch as the API reports it.
pub fn slice_pitch(image: &Image) -> usize {
    if image.shape.has_slices() { image.block.pitches()[1] } else { 0 }
}
