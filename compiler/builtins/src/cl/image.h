// What the image functions share: the descriptor, and the fields of its layout word.
//
// Every branch on the layout or the sampler is the same for all work-items, and folds away when a
// kernel is specialised for them.
#pragma once
#include "library.h"

// As `ferrocl_device::image::Descriptor`.
typedef struct {
    ulong layout;
    uchar *data;
    ulong row_pitch, slice_pitch;
    int width, height, depth;
} Descriptor;
typedef const Descriptor *Image;

// These stand for `image2d_t` and its kin in a built-in's key.
struct ocl_image1d; struct ocl_image1d_buffer; struct ocl_image1d_array;
struct ocl_image2d; struct ocl_image2d_array; struct ocl_image3d;
struct ocl_image2d_depth; struct ocl_image2d_array_depth;
struct ocl_sampler;
#define IMAGE(kind) const struct ocl_##kind *image
#define SAMPLER const struct ocl_sampler *sampler

// Each kind of image with its integer and float coordinates, the dimensions that are filtered,
// and how a coordinate `c` gives x, y, and the slice or layer.
#define EACH_COLOUR_IMAGE(M)                          \
    M(image1d, int, float, 1, c, 0, 0)                \
    M(image1d_buffer, int, float, 1, c, 0, 0)         \
    M(image1d_array, int2, float2, 1, c.x, 0, c.y)    \
    M(image2d, int2, float2, 2, c.x, c.y, 0)          \
    M(image2d_array, int4, float4, 2, c.x, c.y, c.z)  \
    M(image3d, int4, float4, 3, c.x, c.y, c.z)
#define EACH_DEPTH_IMAGE(M)                           \
    M(image2d_depth, int2, float2, 2, c.x, c.y, 0)    \
    M(image2d_array_depth, int4, float4, 2, c.x, c.y, c.z)

// As `ferrocl_device::image::Format::layout`.
HELPER int channel_type(ulong layout) { return (CLK_SNORM_INT8 & ~0xFF) | (layout & 0xFF); }
HELPER int channel_order(ulong layout) { return (CLK_R & ~0xFF) | (layout >> 8 & 0xFF); }
HELPER uint size_logarithm(ulong layout) { return layout >> 16 & 15; }
HELPER bool is_srgb(ulong layout) { return layout >> 24 & 1; }
HELPER uint read_sources(ulong layout) { return layout >> 32 & 0xFFFF; }
HELPER uint write_sources(ulong layout) { return layout >> 48; }

HELPER uint pick(uint4 from, uint source, uint one) {
    uint low = source & 1 ? from.y : from.x, high = source & 1 ? from.w : from.z;
    uint stored = source & 2 ? high : low, fixed = source & 1 ? one : 0;
    return source & 4 ? fixed : stored;
}

// Reorders by four bits for each lane: 0 to 3 name a lane, 4 is zero and 5 is `one`.
HELPER uint4 swizzle(uint4 from, uint sources, uint one) {
    if (sources == 0x3210) return from;
    return (uint4)(pick(from, sources, one), pick(from, sources >> 4, one),
                   pick(from, sources >> 8, one), pick(from, sources >> 12, one));
}

HELPER uchar *row_of(Image image, uint y, uint z) {
    return image->data + y * image->row_pitch + z * image->slice_pitch;
}

// An array's layer is clamped, whatever the sampler.
HELPER int layer_of(Image image, int layer) {
    return __builtin_elementwise_min(__builtin_elementwise_max(layer, 0), image->depth - 1);
}

HELPER bool holds(Image image, uint dimensions, int x, int y, int z) {
    return ((uint)x < (uint)image->width) & ((dimensions < 2) | ((uint)y < (uint)image->height)) &
           ((dimensions < 3) | ((uint)z < (uint)image->depth));
}

// The types through which a pixel is moved. They ask no more alignment than a channel has.
typedef ushort Pixel16 __attribute__((aligned(1)));
typedef uint Pixel32 __attribute__((aligned(1)));
typedef uint2 Pixel64 __attribute__((aligned(2)));
typedef uint4 Pixel128 __attribute__((aligned(4)));

#define CONVERT(x, T) __builtin_convertvector(x, T)
#define IS_ARRAY(dimensions, I) (dimensions < 3 && sizeof(I) > dimensions * sizeof(int))
