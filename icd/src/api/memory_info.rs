//! Queries about memory objects and images.

use ferrocl_runtime::memory::Shape;

use super::image::{self, slice_pitch};
use super::memory::ADDRESSABLE;
use super::prelude::*;
use crate::properties;

pub const ENTRIES: &[Entry] = entries![clGetMemObjectInfo, clGetImageInfo];

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetMemObjectInfo(
    memory: Handle<Memory>,
    name: cl_mem_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetMemObjectInfo", memory, || {
        let (memory, answer) = (memory.get()?, Answer::new(name, capacity, value, size)?);
        match name {
            CL_MEM_TYPE => answer.value::<cl_mem_object_type>(match memory.image() {
                Some(image) => image::object_type(image.shape),
                None if memory.is_buffer() => CL_MEM_OBJECT_BUFFER,
                None => CL_MEM_OBJECT_PIPE,
            }),
            CL_MEM_FLAGS => answer.value::<cl_mem_flags>(memory.attributes.flags),
            CL_MEM_PROPERTIES => answer.array(&memory.attributes.properties),
            CL_MEM_SIZE => answer.value::<usize>(memory.size()),
            CL_MEM_HOST_PTR => answer.value(memory.lent_address().unwrap_or_default()),
            CL_MEM_MAP_COUNT => answer.value(memory.map_count() as cl_uint),
            CL_MEM_REFERENCE_COUNT => answer.value(memory.reference_count()),
            CL_MEM_CONTEXT => answer.object(&memory.context),
            CL_MEM_ASSOCIATED_MEMOBJECT => answer.object(memory.parent().map(|(parent, _)| parent)),
            CL_MEM_OFFSET => answer.value::<usize>(memory.parent().map_or(0, |(_, offset)| offset)),
            CL_MEM_DEVICE_ADDRESS_EXT => {
                let root = memory.parent().map_or(&memory, |(parent, _)| parent);
                let asked = properties::find(&root.attributes.properties, ADDRESSABLE)
                    .is_some_and(|value| value != 0);
                if !asked || !memory.is_buffer() {
                    let error = error!(InvalidOperation, "memobj was not made to have an address");
                    return Err(error.blameless());
                }
                answer.array(&vec![memory.address(); memory.context.devices.len()])
            }
            CL_MEM_USES_SVM_POINTER => {
                let shared = memory.context.shared_memory.find(memory.address().addr());
                answer
                    .boolean(memory.is_buffer() && shared.is_some_and(|it| it.sharing.is_virtual()))
            }
            _ => answer.unknown(),
        }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetImageInfo(
    memory: Handle<Memory>,
    name: cl_image_info,
    capacity: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    status("clGetImageInfo", memory, || {
        let (memory, answer) = (memory.named("image")?, Answer::new(name, capacity, value, size)?);
        let image = memory
            .image()
            .ok_or_else(|| error!(InvalidMemObject, "image is a buffer or a pipe"))?;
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
            _ => answer.unknown(),
        }
    })
}
