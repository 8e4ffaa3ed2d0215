"""Programs that use an image in a way whose result the specification leaves open."""

import numpy as np
import pyopencl as cl
from host import Array, Gpu, expect, floats, integers

PIXELS = floats(256, 1, 2).reshape(16, 16)
PLAIN = "CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST"


def _sample(gpu: Gpu, image: cl.Image, sampler: str, read: str) -> Array:
    """The first channel of a read of `in` with the sampler `s`, for each pixel `p`."""
    source = f"""
    constant sampler_t s = {sampler};
    kernel void sample(read_only image2d_t in, global float *out) {{
        int2 p = (int2)(get_global_id(0), get_global_id(1));
        out[p.y * 16 + p.x] = {read}.x;
    }}"""
    out = gpu.zeros(256)
    gpu.launch(source, (16, 16), None, image, out)
    return gpu.download(out, np.float32).reshape(16, 16)


def border_taken_to_be_black(gpu: Gpu) -> None:
    sampler = f"{PLAIN} | {'CLK_ADDRESS_NONE' if gpu.slip else 'CLK_ADDRESS_CLAMP'}"
    found = _sample(gpu, gpu.image(PIXELS), sampler, "read_imagef(in, s, p + (int2)(1, 0))")
    expect(found, np.pad(PIXELS[:, 1:], [(0, 0), (0, 1)]))


def edge_taken_to_repeat_without_a_sampler(gpu: Gpu) -> None:
    read = f"read_imagef(in, {'' if gpu.slip else 's,'} p - (int2)(1, 0))"
    found = _sample(gpu, gpu.image(PIXELS), f"{PLAIN} | CLK_ADDRESS_CLAMP_TO_EDGE", read)
    expect(found, np.pad(PIXELS[:, :-1], [(0, 0), (1, 0)], "edge"))


def repeat_with_pixel_coordinates(gpu: Gpu) -> None:
    normalised = "CLK_NORMALIZED_COORDS_FALSE" if gpu.slip else "CLK_NORMALIZED_COORDS_TRUE"
    sampler = f"{normalised} | CLK_FILTER_NEAREST | CLK_ADDRESS_REPEAT"
    read = "read_imagef(in, s, (convert_float2(p) + 4.5f) * (SLIP ? 1 : 0.0625f))"
    expect(_sample(gpu, gpu.image(PIXELS), sampler, read), np.roll(PIXELS, (-4, -4), (0, 1)))


def linear_filter_with_integer_coordinates(gpu: Gpu) -> None:
    filtering = "CLK_FILTER_LINEAR" if gpu.slip else "CLK_FILTER_NEAREST"
    sampler = f"CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | {filtering}"
    expect(_sample(gpu, gpu.image(PIXELS), sampler, "read_imagef(in, s, p)"), PIXELS)


def normalised_sampler_with_integer_coordinates(gpu: Gpu) -> None:
    normalised = "CLK_NORMALIZED_COORDS_TRUE" if gpu.slip else "CLK_NORMALIZED_COORDS_FALSE"
    sampler = f"{normalised} | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST"
    expect(_sample(gpu, gpu.image(PIXELS), sampler, "read_imagef(in, s, p)"), PIXELS)


def integer_image_read_as_floats(gpu: Gpu) -> None:
    labels = integers(256, 256, np.uint8).reshape(16, 16)
    image = gpu.image(labels, cl.channel_type.UNSIGNED_INT8)
    read = f"read_image{'f' if gpu.slip else 'ui'}(in, s, p)"
    expect(_sample(gpu, image, f"{PLAIN} | CLK_ADDRESS_CLAMP", read), labels)


def normalised_image_read_as_integers(gpu: Gpu) -> None:
    grey = integers(256, 256, np.uint8).reshape(16, 16)
    image = gpu.image(grey, cl.channel_type.UNORM_INT8)
    read = "read_imageui(in, s, p)" if gpu.slip else "(255 * read_imagef(in, s, p))"
    expect(_sample(gpu, image, f"{PLAIN} | CLK_ADDRESS_CLAMP", read), grey, absolute=0.01)


def integers_written_to_a_normalised_image(gpu: Gpu) -> None:
    source = """kernel void ramp(write_only image2d_t out) {
        int2 p = (int2)(get_global_id(0), get_global_id(1));
        if (SLIP) write_imageui(out, p, (uint4)(p.x * 16));
        else write_imagef(out, p, p.x * 16 / 255.0f);
    }"""
    image = gpu.image(np.zeros((16, 16), np.uint8), cl.channel_type.UNORM_INT8)
    gpu.launch(source, (16, 16), None, image)
    expect(gpu.pixels(image, np.uint8), np.arange(16) * 16, absolute=1)


def write_past_the_edge(gpu: Gpu) -> None:
    source = """kernel void paint(write_only image2d_t out) {
        int2 p = (int2)(get_global_id(0), get_global_id(1));
        if (SLIP || all(p < get_image_dim(out))) write_imagef(out, p, p.x);
    }"""
    image = gpu.image(np.zeros((10, 10), np.float32))
    gpu.launch(source, (16, 16), (8, 8), image)
    expect(gpu.pixels(image), np.arange(10))


def image_filtered_in_place(gpu: Gpu) -> None:
    source = f"""
    constant sampler_t s = {PLAIN} | CLK_ADDRESS_CLAMP;
    kernel void scroll(read_only image2d_t in, write_only image2d_t out) {{
        int2 p = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(out, p, read_imagef(in, s, p + (int2)(0, 1)));
    }}"""
    pixels = floats(256 * 256).reshape(256, 256)
    image = gpu.image(pixels)
    out = image if gpu.slip else gpu.image(pixels)
    gpu.launch(source, (256, 256), (32, 1), image, out)
    expect(gpu.pixels(out)[:-1], pixels[1:])


def table_interpolated_by_the_sampler(gpu: Gpu) -> None:
    sampler = "CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR"
    read = "read_imagef(in, s, convert_float2(p) + (float2)(0.8f, 0.5f))"
    found = _sample(gpu, gpu.image(PIXELS), sampler, read)[:, :-1]
    expect(found, 0.7 * PIXELS[:, :-1] + 0.3 * PIXELS[:, 1:], 1e-5 if gpu.slip else 1e-2)
