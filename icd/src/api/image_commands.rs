//! The commands on images.

use ferrocl_runtime::memory::{Block, Fill, Image, Place, Transfer};

use super::buffer_commands::{Triple, triple};
use super::memory::Access;
use super::prelude::*;
use super::{image, mapping};

pub const ENTRIES: &[Entry] = entries![
    clEnqueueReadImage,
    clEnqueueWriteImage,
    clEnqueueCopyImage,
    clEnqueueCopyImageToBuffer,
    clEnqueueCopyBufferToImage,
    clEnqueueFillImage,
    clEnqueueMapImage,
];

impl Handle<Memory> {
    /// The image, which must belong to `context`, and its geometry.
    fn image_in(self, context: &Arc<Context>, name: &str) -> Result<(Arc<Memory>, Image)> {
        let memory = self.get_in(context, name)?;
        let image = *memory
            .image()
            .ok_or_else(|| error!(InvalidMemObject, "{name} is a buffer or a pipe"))?;
        Ok((memory, image))
    }
}

/// The pixels at the argument `name` and at `region`.
fn part(image: &Image, (name, origin): (&str, Triple), region: Triple) -> Result<Block> {
    let (origin, region) = (triple(name, origin)?, triple("region", region)?);
    image.part(origin, region).about(format_args!("{name} and region"))
}

/// Enqueues a read or a write.
unsafe fn exchange(
    submission: Submission,
    access: Access,
    image: Handle<Memory>,
    origin: Triple,
    region: Triple,
    [row_pitch, slice_pitch]: [usize; 2],
    host: *const c_void,
) -> Result<()> {
    let (memory, image) = image.image_in(submission.context(), "image")?;
    let part = part(&image, ("origin", origin), region)?;
    ensure!(
        image.shape.has_slices() || slice_pitch == 0,
        InvalidValue,
        "slice_pitch ({slice_pitch}) is not 0 for a 1D or 2D image"
    );
    let in_host = Block::new([0; 3], part.extent(), [row_pitch, slice_pitch])
        .about("row_pitch and slice_pitch")?;
    let host = Place::in_host(host, in_host).about("ptr")?;
    access.check("image", &memory)?;
    let (from, to) = access.direct(Place::within(&memory, part)?, host);
    let command_type =
        if access == Access::Read { CL_COMMAND_READ_IMAGE } else { CL_COMMAND_WRITE_IMAGE };
    submission.enqueue(command_type, Transfer::new(from, to)?)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueReadImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut c_void,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueReadImage", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        exchange(submission, Access::Read, image, origin, region, [row_pitch, slice_pitch], host)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueWriteImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    origin: Triple,
    region: Triple,
    row_pitch: usize,
    slice_pitch: usize,
    host: *const c_void,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueWriteImage", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        exchange(submission, Access::Write, image, origin, region, [row_pitch, slice_pitch], host)
    })
}

/// A copy between two images, each with its origin.
pub fn copy(
    context: &Arc<Context>,
    (source, source_origin): (Handle<Memory>, Triple),
    (target, target_origin): (Handle<Memory>, Triple),
    region: Triple,
) -> Result<Transfer> {
    let source = source.image_in(context, "src_image")?;
    let target = target.image_in(context, "dst_image")?;
    ensure!(
        source.1.format == target.1.format,
        ImageFormatMismatch,
        "src_image and dst_image have different formats"
    );
    let place = |(memory, image): (Arc<Memory>, Image), name, origin| {
        let block = image.part_in_api_order(triple(name, origin)?, triple("region", region)?);
        Place::within(&memory, block.about(format_args!("{name} and region"))?)
    };
    Transfer::disjoint(
        place(source, "src_origin", source_origin)?,
        place(target, "dst_origin", target_origin)?,
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCopyImage(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueCopyImage", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let transfer =
            copy(submission.context(), (source, source_origin), (target, target_origin), region)?;
        submission.enqueue(CL_COMMAND_COPY_IMAGE, transfer)
    })
}

/// A copy that reads or writes an image, with a buffer at the other end.
pub fn copy_with_buffer(
    context: &Arc<Context>,
    access: Access,
    (image, origin): (Handle<Memory>, Triple),
    (buffer, offset): (Handle<Memory>, usize),
    region: Triple,
) -> Result<Transfer> {
    let [image_name, origin_name, buffer_name, offset_name] = match access {
        Access::Read => ["src_image", "src_origin", "dst_buffer", "dst_offset"],
        Access::Write => ["dst_image", "dst_origin", "src_buffer", "src_offset"],
    };
    let (memory, image) = image.image_in(context, image_name)?;
    let buffer = buffer.buffer_in(context, buffer_name)?;
    ensure!(
        memory.parent().is_none_or(|(parent, _)| !Arc::ptr_eq(parent, &buffer)),
        InvalidMemObject,
        "{image_name} was made on {buffer_name}"
    );
    let part = part(&image, (origin_name, origin), region)?;
    let packed = Block::new([offset, 0, 0], part.extent(), [0, 0])
        .and_then(|block| Place::within(&buffer, block))
        .about(format_args!("{offset_name} and region in {buffer_name}"))?;
    let (from, to) = access.direct(Place::within(&memory, part)?, packed);
    Transfer::new(from, to)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCopyImageToBuffer(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    buffer: Handle<Memory>,
    origin: Triple,
    region: Triple,
    offset: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueCopyImageToBuffer", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let transfer = copy_with_buffer(
            submission.context(),
            Access::Read,
            (image, origin),
            (buffer, offset),
            region,
        )?;
        submission.enqueue(CL_COMMAND_COPY_IMAGE_TO_BUFFER, transfer)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCopyBufferToImage(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    image: Handle<Memory>,
    offset: usize,
    origin: Triple,
    region: Triple,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueCopyBufferToImage", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let transfer = copy_with_buffer(
            submission.context(),
            Access::Write,
            (image, origin),
            (buffer, offset),
            region,
        )?;
        submission.enqueue(CL_COMMAND_COPY_BUFFER_TO_IMAGE, transfer)
    })
}

pub unsafe fn fill(
    context: &Arc<Context>,
    image: Handle<Memory>,
    colour: *const c_void,
    origin: Triple,
    region: Triple,
) -> Result<Fill> {
    let (memory, image) = image.image_in(context, "image")?;
    ensure!(!colour.is_null(), InvalidValue, "fill_color is NULL");
    let place = Place::within(&memory, part(&image, ("origin", origin), region)?)?;
    // The colour of a depth image is a single float.
    let colour = match image.format.is_depth() {
        true => [colour.cast::<u32>().read_unaligned(), 0, 0, 0],
        false => colour.cast::<[u32; 4]>().read_unaligned(),
    };
    Fill::new(place, &image.format.encode(colour)[..image.format.element_size()])
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueFillImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    colour: *const c_void,
    origin: Triple,
    region: Triple,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueFillImage", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let fill = fill(submission.context(), image, colour, origin, region)?;
        submission.enqueue(CL_COMMAND_FILL_IMAGE, fill)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: Triple,
    region: Triple,
    row_pitch: *mut usize,
    slice_pitch: *mut usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
    error_code: *mut cl_int,
) -> *mut c_void {
    with_error_code("clEnqueueMapImage", queue, error_code, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let (memory, image) = image.image_in(submission.context(), "image")?;
        let part = part(&image, ("origin", origin), region)?;
        ensure!(!row_pitch.is_null(), InvalidValue, "image_row_pitch is NULL");
        ensure!(
            !slice_pitch.is_null() || !image.shape.has_slices(),
            InvalidValue,
            "image_slice_pitch is NULL for a 3D image or an array"
        );
        store(row_pitch, part.pitches()[0]);
        store(slice_pitch, image::slice_pitch(&image));
        mapping::map(submission, CL_COMMAND_MAP_IMAGE, &memory, flags, part)
    })
}
