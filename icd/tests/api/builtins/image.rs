//! Reading, sampling and writing images in kernels.

use crate::harness::*;
use crate::languages::Language;

/// What reading gives back of a colour that was written, as the specification's table has it.
fn visible<T: Copy>(order: cl_channel_order, [r, g, b, a]: [T; 4], zero: T, one: T) -> [T; 4] {
    match order {
        CL_R | CL_DEPTH => [r, zero, zero, one],
        CL_A => [zero, zero, zero, a],
        CL_RG => [r, g, zero, one],
        CL_RGB => [r, g, b, one],
        CL_INTENSITY => [r; 4],
        CL_LUMINANCE => [r, r, r, one],
        _ => [r, g, b, a],
    }
}

#[test]
fn every_format_is_written_as_it_is_filled_and_reads_back() {
    Language::ALL.into_iter().for_each(write_and_read_every_format);
}

fn write_and_read_every_format(language: Language) {
    let rig = Rig::new();
    let source = ["f float", "i int", "ui uint"].map(|names| {
        let (suffix, ty) = names.split_once(' ').unwrap();
        format!(
            "kernel void write_{suffix}(write_only image2d_t image, {ty}4 colour) {{
                write_image{suffix}(image, (int2)(get_global_id(0), 0), colour);
            }}
            kernel void read_{suffix}(read_only image2d_t image, global {ty}4 *out) {{
                out[get_global_id(0)] = read_image{suffix}(image,
                    CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (int2)(get_global_id(0), 0));
            }}"
        )
    });
    let program = language.build(&rig, &source.concat());
    let (context, kind) = (rig.context.raw, CL_MEM_OBJECT_IMAGE2D);
    let (mut formats, mut count) = ([[0u32; 2]; 128], 0);
    let list = formats.as_mut_ptr().cast();
    check(cl!(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, kind, 128, list, &mut count)));
    assert!(count > 70);

    for &[order, channel] in &formats[..count as usize] {
        // The suffix, the range of a channel, and the distance between its values.
        let (suffix, least, most, step) = match channel {
            CL_SIGNED_INT8 => ("i", -128.0, 127.0, 0.0),
            CL_SIGNED_INT16 => ("i", -32768.0, 32767.0, 0.0),
            CL_SIGNED_INT32 => ("i", f64::MIN, f64::MAX, 0.0),
            CL_UNSIGNED_INT8 => ("ui", 0.0, 255.0, 0.0),
            CL_UNSIGNED_INT16 => ("ui", 0.0, 65535.0, 0.0),
            CL_UNSIGNED_INT32 => ("ui", 0.0, f64::MAX, 0.0),
            CL_HALF_FLOAT | CL_FLOAT => ("f", f64::MIN, f64::MAX, 0.0),
            CL_SNORM_INT8 | CL_SNORM_INT16 => ("f", -1.0, 1.0, 1.0 / 127.0),
            CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 => ("f", 0.0, 1.0, 1.0 / 31.0),
            _ => ("f", 0.0, 1.0, 1.0 / 127.0),
        };
        let colour = match suffix {
            "f" => [0.3125, 1.5, -0.75, 0.625],
            "i" => [-100.0, 70000.0, -70000.0, 5.0],
            _ => [200.0, 70000.0, 0.0, 5.0],
        };
        let bits =
            colour.map(|x: f64| if suffix == "f" { (x as f32).to_bits() } else { x as i32 as u32 });
        let image = || rig.image(kind, (order, channel), [3, 1, 1], &[0u8; 48]);
        let (filled, written) = (image(), image());
        let (origin, region) = ([0; 3], [3, 1, 1]);
        let (queue, fill) = (rig.queue.raw, bits.as_ptr().cast());
        check(cl!(clEnqueueFillImage(
            queue,
            filled.raw,
            fill,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            null(),
            null_mut()
        )));
        if ![CL_sRGBA, CL_sBGRA].contains(&order) {
            rig.run(&program.kernel(&format!("write_{suffix}")), &[20], &[], &[&written, &bits]);
            let pixels = [&written, &filled].map(|image| rig.read_image::<u8>(image, region));
            assert_eq!(pixels[0], pixels[1], "{order:x} {channel:x}");
        }

        let output = rig.zeros::<[u32; 4]>(4);
        rig.run(&program.kernel(&format!("read_{suffix}")), &[4], &[], &[&filled, &output]);
        let stored = colour.map(|x| x.clamp(least, most));
        for (result, colour) in
            rig.read(&output).into_iter().zip([stored, stored, stored, [0.0; 4]])
        {
            for (bits, expected) in result.into_iter().zip(visible(order, colour, 0.0, 1.0)) {
                let value = if suffix == "f" {
                    f32::from_bits(bits).into()
                } else {
                    f64::from(bits as i32)
                };
                let slack = if expected.fract() == 0.0 { 0.0 } else { step / 2.0 };
                assert!(
                    (value - expected).abs() <= slack,
                    "{order:x} {channel:x}: {value} for {expected}"
                );
            }
        }
    }
}

/// The pixels along one axis that a coordinate reads, with their weights. `None` is the border.
fn taps(
    mode: u32,
    normalised: bool,
    linear: bool,
    s: f32,
    size: usize,
) -> Vec<(Option<usize>, f32)> {
    let u = if normalised { s * size as f32 } else { s } - if linear { 0.5 } else { 0.0 };
    let (first, weight, size) = (u.floor() as i64, u - u.floor(), size as i64);
    let address = |index: i64| {
        let index = match mode {
            CL_ADDRESS_CLAMP_TO_EDGE => index.clamp(0, size - 1),
            CL_ADDRESS_REPEAT => index.rem_euclid(size),
            CL_ADDRESS_MIRRORED_REPEAT => {
                index.rem_euclid(2 * size).min((!index).rem_euclid(2 * size))
            }
            _ => index,
        };
        (0..size).contains(&index).then_some(index as usize)
    };
    match linear {
        true => vec![(address(first), 1.0 - weight), (address(first + 1), weight)],
        false => vec![(address(first), 1.0)],
    }
}

#[test]
fn every_sampler_addresses_and_filters_every_kind_of_image() {
    let rig = Rig::new();
    let mut random = fastrand::Rng::with_seed(5);
    // The kind, its type and coordinate in a kernel, its extent, and how many axes are filtered.
    for (kind, ty, coordinate, extent, filtered) in [
        (CL_MEM_OBJECT_IMAGE1D, "image1d_t", "x", [5, 1, 1], 1),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "xz", [5, 1, 3], 1),
        (CL_MEM_OBJECT_IMAGE2D, "image2d_t", "xy", [5, 3, 1], 2),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "xyzw", [5, 3, 3], 2),
        (CL_MEM_OBJECT_IMAGE3D, "image3d_t", "xyzw", [5, 3, 7], 3),
    ] {
        let pixels: Vec<f32> =
            (0..extent.iter().product()).map(|_| random.u8(1..32).into()).collect();
        let image = rig.image(kind, (CL_R, CL_FLOAT), extent, &pixels);
        let kernel = rig.kernel(format!(
            "kernel void sample(read_only {ty} image, sampler_t sampler, global float4 *at, global float *out) {{
                out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].{coordinate}).x;
            }}"
        ));
        for mode in CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT {
            for (normalised, linear) in [(true, false), (true, true), (false, false), (false, true)]
            {
                if !normalised && mode >= CL_ADDRESS_REPEAT {
                    continue;
                }
                // Odd multiples of a small power of two keep the arithmetic exact, and miss the edges.
                let unit = if normalised { 32.0 } else { 8.0 };
                let point = |_| [(); 4].map(|()| f32::from(random.i8(-40..70) | 1) / unit);
                let points: Vec<[f32; 4]> = (0..200).map(point).collect();
                let filter = if linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST };
                let sampler =
                    cl_create!(clCreateSampler(rig.context.raw, normalised.into(), mode, filter));
                let (sampler, output) = (Owned::sampler(sampler.unwrap()), rig.zeros::<f32>(200));
                rig.run(&kernel, &[200], &[], &[&image, &sampler, &rig.buffer(&points), &output]);

                for (point, result) in points.iter().zip(rig.read(&output)) {
                    let [xs, ys, zs] = [0, 1, 2].map(|axis| match axis < filtered {
                        true => taps(mode, normalised, linear, point[axis], extent[axis]),
                        false => {
                            vec![(Some((point[axis].round() as usize).min(extent[axis] - 1)), 1.0)]
                        }
                    });
                    let corners = xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y)));
                    let corners = corners.flat_map(|(x, y)| zs.iter().map(move |z| (x, y, z)));
                    let expected: f32 = corners
                        .filter_map(|(x, y, z)| {
                            Some(
                                pixels[(z.0? * extent[1] + y.0?) * extent[0] + x.0?]
                                    * x.1
                                    * y.1
                                    * z.1,
                            )
                        })
                        .sum();
                    assert_eq!(result, expected, "{ty} {mode:x} {normalised} {linear} {point:?}");
                }
            }
        }
    }
}

#[test]
fn a_work_item_reads_what_it_wrote_to_a_volume() {
    let rig = Rig::new();
    let kernel = rig.kernel_with(
        "kernel void update(read_write image3d_t image) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            write_imagei(image, at, read_imagei(image, at) + get_image_dim(image));
            atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
            int is_known = get_image_channel_order(image) == CLK_RG &&
                           get_image_channel_data_type(image) == CLK_SIGNED_INT16;
            write_imagei(image, at, read_imagei(image, at) * -is_known);
        }",
        "-cl-std=CL3.0",
    );
    let (extent, pixels) = ([9, 4, 2], Vec::from_iter(0..144i16));
    let image = rig.image(CL_MEM_OBJECT_IMAGE3D, (CL_RG, CL_SIGNED_INT16), extent, &pixels);
    rig.run(&kernel, &[11, 5, 3], &[], &[&image]);
    let expected = pixels.iter().map(|value| -value - [9, 4][*value as usize % 2]);
    assert_eq!(rig.read_image::<i16>(&image, extent), Vec::from_iter(expected));
}

#[test]
fn a_depth_image_gives_one_number() {
    let rig = Rig::new();
    let kernel = rig.kernel_with(
        "kernel void between(read_only image2d_depth_t from, write_only image2d_depth_t to) {
            write_imagef(to, (int2)(1, 0), read_imagef(from, CLK_FILTER_LINEAR, (float2)(1, 0.5f)));
        }",
        "-cl-std=CL3.0",
    );
    let (kind, extent) = (CL_MEM_OBJECT_IMAGE2D, [2, 1, 1]);
    let from = rig.image(kind, (CL_DEPTH, CL_FLOAT), extent, &[0.125f32, 0.375]);
    let to = rig.image(kind, (CL_DEPTH, CL_UNORM_INT16), extent, &[7u16, 7]);
    rig.run(&kernel, &[1], &[], &[&from, &to]);
    assert_eq!(rig.read_image::<u16>(&to, extent), [7, 16384]);
}

#[test]
fn a_sub_group_moves_blocks_of_words_whatever_the_format() {
    let source = "kernel void swap(read_only image2d_t from, write_only image2d_t to) {
        uint2 rows = intel_sub_group_block_read2(from, (int2)(8, 1));
        intel_sub_group_block_write2(to, (int2)(4, 0), rows.yx);
    }";
    for language in Language::ALL {
        let (rig, pixels, extent) = (Rig::new(), Vec::from_iter(0..120u8), [40, 3, 1]);
        let [from, to] = [&pixels, &vec![0; 120]]
            .map(|pixels| rig.image(CL_MEM_OBJECT_IMAGE2D, (CL_R, CL_UNORM_INT8), extent, pixels));
        rig.run(&language.build(&rig, source).kernel("swap"), &[8], &[8], &[&from, &to]);
        let expected = [&[0; 4], &pixels[88..120], &[0; 8], &pixels[48..80], &[0; 44]].concat();
        assert_eq!(rig.read_image::<u8>(&to, extent), expected, "{language:?}");
    }
}
