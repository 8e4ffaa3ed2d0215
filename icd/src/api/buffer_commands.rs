//! The commands on buffers.

use ferrocl_runtime::memory::{Block, Fill, PATTERN_BYTES, Place, Transfer};

use super::mapping;
use super::memory::Access;
use super::prelude::*;

pub const ENTRIES: &[Entry] = entries![
    clEnqueueReadBuffer,
    clEnqueueWriteBuffer,
    clEnqueueCopyBuffer,
    clEnqueueReadBufferRect,
    clEnqueueWriteBufferRect,
    clEnqueueCopyBufferRect,
    clEnqueueFillBuffer,
    clEnqueueMapBuffer,
];

/// An origin or a region.
pub type Triple<'a> = Option<&'a [usize; 3]>;

pub fn triple(name: &str, given: Triple) -> Result<[usize; 3]> {
    given.copied().ok_or_else(|| error!(InvalidValue, "{name} is NULL"))
}

/// The bytes that one side of a command covers. Sides are named as their arguments start.
#[derive(Clone, Copy)]
pub enum Span<'a> {
    Linear { offset: usize, size: usize },
    Rectangle { origin: Triple<'a>, region: Triple<'a>, pitches: [usize; 2] },
}

impl Span<'_> {
    fn block(self) -> Result<Block> {
        match self {
            Self::Linear { offset, size } => Block::linear(offset, size),
            Self::Rectangle { origin, region, pitches } => {
                let block =
                    Block::new(triple("the origin", origin)?, triple("region", region)?, pitches)?;
                let [row, slice] = block.pitches();
                ensure!(
                    slice.is_multiple_of(row),
                    InvalidValue,
                    "the slice pitch ({slice}) is not a multiple of the row pitch ({row})"
                );
                Ok(block)
            }
        }
    }

    /// What `locate` makes of its block, or an error that names the arguments of `side`.
    fn locate<T>(self, side: &str, locate: impl FnOnce(Block) -> Result<T>) -> Result<T> {
        self.block().and_then(locate).map_err(|error| match self {
            Self::Linear { .. } => error.about(format_args!("{side}offset and size")),
            Self::Rectangle { .. } => error
                .about(format_args!("{side}origin, region, {side}row_pitch and {side}slice_pitch")),
        })
    }

    fn within(self, side: &str, buffer: &Arc<Memory>) -> Result<Place> {
        self.locate(side, |block| Place::within(buffer, block))
    }

    /// Whether it is an empty part of `buffer`. Array libraries treat empty arrays like any other.
    fn is_empty_in(self, buffer: &Memory) -> bool {
        matches!(self, Self::Linear { offset, size: 0 } if offset <= buffer.size())
    }
}

/// Enqueues a read or a write.
unsafe fn exchange(
    submission: Submission,
    access: Access,
    (buffer, in_buffer): (Handle<Memory>, Span),
    (host, in_host): (*const c_void, Span),
) -> Result<()> {
    let (side, command_type) = match (in_buffer, access) {
        (Span::Linear { .. }, Access::Read) => ("", CL_COMMAND_READ_BUFFER),
        (Span::Linear { .. }, Access::Write) => ("", CL_COMMAND_WRITE_BUFFER),
        (Span::Rectangle { .. }, Access::Read) => ("buffer_", CL_COMMAND_READ_BUFFER_RECT),
        (Span::Rectangle { .. }, Access::Write) => ("buffer_", CL_COMMAND_WRITE_BUFFER_RECT),
    };
    let buffer = buffer.buffer_in(submission.context(), "buffer")?;
    ensure!(!host.is_null(), InvalidValue, "ptr is NULL");
    if in_buffer.is_empty_in(&buffer) {
        access.check("buffer", &buffer)?;
        return submission.enqueue_empty(command_type);
    }
    let object = in_buffer.within(side, &buffer)?;
    let host = in_host.locate("host_", |block| Place::in_host(host, block))?;
    access.check("buffer", &buffer)?;
    let (from, to) = access.direct(object, host);
    submission.enqueue(command_type, Transfer::new(from, to)?)
}

/// Defines the linear and the rectangular command for each direction.
macro_rules! exchanges {
    ($($access:expr => $linear:ident, $rectangular:ident;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $linear(
            queue: Handle<Queue>,
            buffer: Handle<Memory>,
            blocking: cl_bool,
            offset: usize,
            size: usize,
            host: *mut c_void,
            wait_count: cl_uint,
            wait_list: *const Handle<Event>,
            event: *mut cl_event,
        ) -> cl_int {
            status(stringify!($linear), queue, || {
                let submission = Submission::new(queue, wait_count, wait_list, event)?;
                let buffer = (buffer, Span::Linear { offset, size });
                let host = (host.cast_const(), Span::Linear { offset: 0, size });
                exchange(submission.blocking(blocking), $access, buffer, host)
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $rectangular(
            queue: Handle<Queue>,
            buffer: Handle<Memory>,
            blocking: cl_bool,
            origin: Triple,
            host_origin: Triple,
            region: Triple,
            row_pitch: usize,
            slice_pitch: usize,
            host_row_pitch: usize,
            host_slice_pitch: usize,
            host: *mut c_void,
            wait_count: cl_uint,
            wait_list: *const Handle<Event>,
            event: *mut cl_event,
        ) -> cl_int {
            status(stringify!($rectangular), queue, || {
                let submission = Submission::new(queue, wait_count, wait_list, event)?;
                let span = |origin, pitches| Span::Rectangle { origin, region, pitches };
                let buffer = (buffer, span(origin, [row_pitch, slice_pitch]));
                let in_host = span(host_origin, [host_row_pitch, host_slice_pitch]);
                exchange(submission.blocking(blocking), $access, buffer, (host, in_host))
            })
        }
    )*};
}

exchanges! {
    Access::Read => clEnqueueReadBuffer, clEnqueueReadBufferRect;
    Access::Write => clEnqueueWriteBuffer, clEnqueueWriteBufferRect;
}

/// A copy from one part of a buffer to another, unless the parts are empty.
pub fn copy(
    context: &Arc<Context>,
    (source, from): (Handle<Memory>, Span),
    (target, to): (Handle<Memory>, Span),
) -> Result<Option<Transfer>> {
    let source = source.buffer_in(context, "src_buffer")?;
    let target = target.buffer_in(context, "dst_buffer")?;
    if from.is_empty_in(&source) && to.is_empty_in(&target) {
        return Ok(None);
    }
    let (from, to) = (from.within("src_", &source)?, to.within("dst_", &target)?);
    let pitches = [&from, &to].map(|place| place.block().pitches());
    ensure!(
        !Arc::ptr_eq(&source, &target) || pitches[0] == pitches[1],
        InvalidValue,
        "src_buffer is dst_buffer, and the row and slice pitches differ: {pitches:?}"
    );
    Transfer::disjoint(from, to).map(Some)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCopyBuffer(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueCopyBuffer", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let [from, to] = [source_offset, target_offset].map(|offset| Span::Linear { offset, size });
        let transfer = copy(submission.context(), (source, from), (target, to))?;
        submission.enqueue(CL_COMMAND_COPY_BUFFER, transfer)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCopyBufferRect(
    queue: Handle<Queue>,
    source: Handle<Memory>,
    target: Handle<Memory>,
    source_origin: Triple,
    target_origin: Triple,
    region: Triple,
    source_row_pitch: usize,
    source_slice_pitch: usize,
    target_row_pitch: usize,
    target_slice_pitch: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueCopyBufferRect", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let span = |origin, pitches| Span::Rectangle { origin, region, pitches };
        let from = span(source_origin, [source_row_pitch, source_slice_pitch]);
        let to = span(target_origin, [target_row_pitch, target_slice_pitch]);
        let transfer = copy(submission.context(), (source, from), (target, to))?;
        submission.enqueue(CL_COMMAND_COPY_BUFFER_RECT, transfer)
    })
}

/// The pattern of a fill that starts at the argument `name`, which its size must divide.
pub unsafe fn pattern_at<'a>(
    (name, position): (&str, usize),
    pattern: *const c_void,
    size: usize,
) -> Result<&'a [u8]> {
    ensure!(!pattern.is_null(), InvalidValue, "pattern is NULL");
    ensure!(
        PATTERN_BYTES.is_multiple_of(size),
        InvalidValue,
        "pattern_size ({size}) is not a power of two up to {PATTERN_BYTES}"
    );
    ensure!(
        position.is_multiple_of(size),
        InvalidValue,
        "{name} ({position}) is not a multiple of pattern_size ({size})"
    );
    Ok(std::slice::from_raw_parts(pattern.cast(), size))
}

/// A fill of part of a buffer, unless that part is empty.
pub unsafe fn fill(
    context: &Arc<Context>,
    buffer: Handle<Memory>,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result<Option<Fill>> {
    let (buffer, span) = (buffer.buffer_in(context, "buffer")?, Span::Linear { offset, size });
    let pattern = pattern_at(("offset", offset), pattern, pattern_size)?;
    (!span.is_empty_in(&buffer)).then(|| Fill::new(span.within("", &buffer)?, pattern)).transpose()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueFillBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    pattern: *const c_void,
    pattern_size: usize,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
) -> cl_int {
    status("clEnqueueFillBuffer", queue, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?;
        let fill = fill(submission.context(), buffer, pattern, pattern_size, offset, size)?;
        submission.enqueue(CL_COMMAND_FILL_BUFFER, fill)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Memory>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    wait_count: cl_uint,
    wait_list: *const Handle<Event>,
    event: *mut cl_event,
    error_code: *mut cl_int,
) -> *mut c_void {
    with_error_code("clEnqueueMapBuffer", queue, error_code, || {
        let submission = Submission::new(queue, wait_count, wait_list, event)?.blocking(blocking);
        let buffer = buffer.buffer_in(submission.context(), "buffer")?;
        let place = Span::Linear { offset, size }.within("", &buffer)?;
        mapping::map(submission, CL_COMMAND_MAP_BUFFER, &buffer, flags, *place.block())
    })
}
