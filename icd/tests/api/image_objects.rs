//! Images and samplers as the host sees them.

use crate::harness::*;

const BYTE: (cl_channel_order, cl_channel_type) = (CL_R, CL_UNSIGNED_INT8);

#[test]
fn every_shape_keeps_its_pixels_and_reports_its_sizes() {
    let rig = Rig::new();
    for (image_type, extent, region, reported) in [
        (CL_MEM_OBJECT_IMAGE1D, [24, 9, 9], [24, 1, 1], [24, 0, 0, 0]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [6, 9, 4], [6, 4, 1], [6, 0, 0, 4]),
        (CL_MEM_OBJECT_IMAGE2D, [6, 4, 1], [6, 4, 1], [6, 4, 0, 0]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [2, 3, 4], [2, 3, 4], [2, 3, 0, 4]),
        (CL_MEM_OBJECT_IMAGE3D, [2, 3, 4], [2, 3, 4], [2, 3, 4, 0]),
    ] {
        let pixels: Vec<u8> = (0..24).collect();
        let image = rig.image(image_type, BYTE, extent, &pixels);
        assert_eq!(rig.read_image::<u8>(&image, region), pixels);
        let names = [CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE];
        assert_eq!(names.map(|name| cl_info!(usize, clGetImageInfo(image.raw, name))), reported);
    }
}

#[test]
fn the_layers_of_a_line_array_copy_to_the_rows_of_a_plane() {
    let rig = Rig::new();
    let lines =
        rig.image(CL_MEM_OBJECT_IMAGE1D_ARRAY, BYTE, [3, 1, 3], &[1u8, 2, 3, 4, 5, 6, 7, 8, 9]);
    let plane = rig.image(CL_MEM_OBJECT_IMAGE2D, BYTE, [3, 2, 1], &[0u8; 6]);
    let copy = |from: [usize; 3]| {
        let (to, region) = ([0; 3], [2, 2, 1]);
        cl!(clEnqueueCopyImage(
            rig.queue.raw,
            lines.raw,
            plane.raw,
            from.as_ptr(),
            to.as_ptr(),
            region.as_ptr(),
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!(
        [[1, 1, 0], [1, 2, 0], [usize::MAX, 0, 0]].map(copy),
        [CL_SUCCESS, CL_INVALID_VALUE, CL_INVALID_VALUE]
    );
    assert_eq!(rig.read_image::<u8>(&plane, [3, 2, 1]), [5, 6, 0, 8, 9, 0]);
}

#[test]
fn a_fill_of_an_image_on_a_buffer_keeps_to_its_rows() {
    let rig = Rig::new();
    let buffer = rig.zeros::<u8>(8);
    let mut description = image_description(CL_MEM_OBJECT_IMAGE2D, [3, 2, 1]);
    (description.image_row_pitch, description.buffer) = (4, buffer.memory.raw);
    let image = rig.try_image(0, (CL_R, CL_UNORM_INT8), &description, null_mut()).unwrap();
    let (colour, origin, region) = ([1.0f32; 4], [1, 0, 0], [2, 2, 1]);
    check(cl!(clEnqueueFillImage(
        rig.queue.raw,
        image.raw,
        colour.as_ptr().cast(),
        origin.as_ptr(),
        region.as_ptr(),
        0,
        null(),
        null_mut()
    )));
    assert_eq!(rig.read(&buffer), [0, 255, 255, 0, 0, 255, 255, 0]);
    description.image_height = 3;
    assert_eq!(
        rig.try_image(0, BYTE, &description, null_mut()).unwrap_err(),
        CL_INVALID_IMAGE_SIZE
    );
}

#[test]
fn bad_descriptions_get_their_own_codes() {
    let (rig, mut host) = (Rig::new(), [0u8; 64]);
    let plane = |width, image_row_pitch| cl_image_desc {
        image_row_pitch,
        ..image_description(CL_MEM_OBJECT_IMAGE2D, [width, 4, 1])
    };
    for (format, description, code) in [
        ((CL_RGB, CL_FLOAT), plane(4, 0), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        ((CL_RGx, CL_FLOAT), plane(4, 0), CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (BYTE, plane(1 << 40, 0), CL_INVALID_IMAGE_SIZE),
        (BYTE, plane(4, 3), CL_INVALID_IMAGE_DESCRIPTOR),
        (BYTE, plane(4, 1 << 62), CL_INVALID_IMAGE_DESCRIPTOR),
    ] {
        assert_eq!(
            rig.try_image(CL_MEM_USE_HOST_PTR, format, &description, host.as_mut_ptr().cast())
                .unwrap_err(),
            code
        );
    }
}

#[test]
fn no_shape_has_more_formats_than_clients_have_room_for() {
    let rig = Rig::new();
    for image_type in CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER {
        let mut count = 0;
        check(cl!(clGetSupportedImageFormats(
            rig.context.raw,
            CL_MEM_READ_ONLY,
            image_type,
            0,
            null_mut(),
            &mut count
        )));
        assert!((40..=128).contains(&count));
    }
}

#[test]
fn a_sampler_has_defaults_and_refuses_a_repeated_property() {
    let rig = Rig::new();
    let make = |properties: &[u64]| {
        cl_create!(clCreateSamplerWithProperties(rig.context.raw, properties.as_ptr()))
            .map(Owned::sampler)
    };
    let (name, value) = (CL_SAMPLER_FILTER_MODE.into(), CL_FILTER_LINEAR.into());
    let sampler = make(&[name, value, 0]).unwrap();
    let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    assert_eq!(
        names.map(|name| cl_info!(cl_uint, clGetSamplerInfo(sampler.raw, name))),
        [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR]
    );
    assert_eq!(make(&[name, value, name, value, 0]).unwrap_err(), CL_INVALID_VALUE);
}
