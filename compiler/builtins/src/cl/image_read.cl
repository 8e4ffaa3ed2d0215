// Reading and sampling images, and asking about them.
#include "image.h"

// The linear value of each byte on the sRGB curve, which the build script computes.
static constant float from_srgb[256] = {SRGB_CURVE};

#define ADDRESSING (CLK_ADDRESS_CLAMP_TO_EDGE | CLK_ADDRESS_CLAMP | CLK_ADDRESS_MIRRORED_REPEAT)

// The bits of a pixel. Outside the image they are zero, which `swizzle` makes the border colour.
HELPER uint4 fetch(Image image, ulong layout, bool is_inside, int x, int y, int z) {
    const uchar *row = row_of(image, y, z);
    uint4 bits = 0;
    if (is_inside) {
        switch (size_logarithm(layout)) {
        case 0: bits.x = row[x]; break;
        case 1: bits.x = ((const Pixel16 *)row)[x]; break;
        case 2: bits.x = ((const Pixel32 *)row)[x]; break;
        case 3: bits.xy = ((const Pixel64 *)row)[x]; break;
        default: bits = ((const Pixel128 *)row)[x];
        }
    }
    return bits;
}

HELPER int4 unsigned_bytes(uint4 p) {
    return (int4)(p.x & 0xFF, p.x >> 8 & 0xFF, p.x >> 16 & 0xFF, p.x >> 24);
}

HELPER int4 signed_bytes(uint4 p) { return (int4)(p.x << 24, p.x << 16, p.x << 8, p.x) >> 24; }

HELPER int4 unsigned_shorts(uint4 p) {
    return (int4)(p.x & 0xFFFF, p.x >> 16, p.y & 0xFFFF, p.y >> 16);
}

HELPER int4 signed_shorts(uint4 p) { return (int4)(p.x << 16, p.x, p.y << 16, p.y) >> 16; }

HELPER float4 fraction(int4 channels, int most) {
    return CONVERT(channels, float4) * (1.0f / most);
}

HELPER float4 signed_fraction(int4 channels, int most) {
    return fraction(__builtin_elementwise_max(channels, (int4)-most), most);
}

HELPER float field(uint word, int shift, int width) {
    int most = (1 << width) - 1;
    return (int)(word >> shift & most) * (1.0f / most);
}

HELPER float4 packed(uint word, int outer, int green) {
    return (float4)(field(word, outer + green, outer), field(word, outer, green),
                    field(word, 0, outer), 0);
}

// The channels of a pixel, in the order in which they are stored.
HELPER float4 real_channels(ulong layout, uint4 bits) {
    switch (channel_type(layout)) {
    case CLK_UNORM_INT8: {
        int4 bytes = unsigned_bytes(bits);
        float4 linear = fraction(bytes, UCHAR_MAX);
        if (!is_srgb(layout)) return linear;
        return (float4)(from_srgb[bytes.x], from_srgb[bytes.y], from_srgb[bytes.z], linear.w);
    }
    case CLK_UNORM_INT16: return fraction(unsigned_shorts(bits), USHRT_MAX);
    case CLK_SNORM_INT8: return signed_fraction(signed_bytes(bits), CHAR_MAX);
    case CLK_SNORM_INT16: return signed_fraction(signed_shorts(bits), SHRT_MAX);
    case CLK_HALF_FLOAT: return CONVERT(as_half4(CONVERT(unsigned_shorts(bits), ushort4)), float4);
    case CLK_UNORM_SHORT_565: return packed(bits.x, 5, 6);
    case CLK_UNORM_SHORT_555: return packed(bits.x, 5, 5);
    case CLK_UNORM_INT_101010: return packed(bits.x, 10, 10);
    default: return as_float4(bits);
    }
}

HELPER float4 real_colour(ulong layout, float4 channels) {
    return as_float4(swizzle(as_uint4(channels), read_sources(layout), as_uint(1.0f)));
}

HELPER uint4 integer_colour(ulong layout, uint4 bits) {
    switch (channel_type(layout)) {
    case CLK_UNSIGNED_INT8: bits = as_uint4(unsigned_bytes(bits)); break;
    case CLK_SIGNED_INT8: bits = as_uint4(signed_bytes(bits)); break;
    case CLK_UNSIGNED_INT16: bits = as_uint4(unsigned_shorts(bits)); break;
    case CLK_SIGNED_INT16: bits = as_uint4(signed_shorts(bits)); break;
    }
    return swizzle(bits, read_sources(layout), 1);
}

// Whether the sampler takes every coordinate to a pixel, and so has no border.
HELPER bool stays_inside(uint sampler) {
    uint mode = sampler & ADDRESSING;
    return (mode != CLK_ADDRESS_NONE) & (mode != CLK_ADDRESS_CLAMP);
}

HELPER int to_edge(uint sampler, int index, int size) {
    int clamped = __builtin_elementwise_min(__builtin_elementwise_max(index, 0), size - 1);
    return stays_inside(sampler) ? clamped : index;
}

SHARED uint4 pixel_at(Image image, uint sampler, uint dimensions, int x, int y, int z) {
    x = to_edge(sampler, x, image->width);
    y = dimensions > 1 ? to_edge(sampler, y, image->height) : 0;
    z = dimensions > 2 ? to_edge(sampler, z, image->depth) : z;
    bool is_inside = stays_inside(sampler) | holds(image, dimensions, x, y, z);
    return fetch(image, image->layout, is_inside, x, y, z);
}

SHARED float4 real_pixel(Image image, uint4 bits) {
    return real_colour(image->layout, real_channels(image->layout, bits));
}

SHARED uint4 integer_pixel(Image image, uint4 bits) { return integer_colour(image->layout, bits); }

// The two pixels along one axis between which a coordinate lies, and the weight of the second.
typedef struct {
    int first, second;
    float weight;
} Span;

HELPER Span span_of(uint sampler, bool is_linear, float u, int size) {
    uint mode = sampler & ADDRESSING;
    if (mode == CLK_ADDRESS_REPEAT)
        u -= __builtin_elementwise_floor(u);
    else if (mode == CLK_ADDRESS_MIRRORED_REPEAT)
        u = __builtin_elementwise_abs(u - 2.0f * __builtin_elementwise_roundeven(0.5f * u));
    float extent = size;
    u *= sampler & CLK_NORMALIZED_COORDS_TRUE ? extent : 1.0f;
    u -= is_linear ? 0.5f : 0.0f;
    // Beyond these bounds nothing changes, and within them the conversion is cheap.
    u = u > -1.0f ? u : -1.0f;
    u = u < extent ? u : extent;
    float whole = __builtin_elementwise_floor(u);
    int first = __ferrocl_to_int_in_range_f32(whole), second = first + 1;
    if (mode == CLK_ADDRESS_REPEAT) {
        first += first < 0 ? size : 0;
        first -= first >= size ? size : 0;
        second -= second >= size ? size : 0;
    }
    return (Span){first, second, is_linear ? u - whole : 0.0f};
}

HELPER float weight_of(Span span, bool second) { return second ? span.weight : 1.0f - span.weight; }

// With the 8 bits that a GPU's filter has for the weight.
HELPER Span coarse(Span span) {
    span.weight = __builtin_elementwise_roundeven(span.weight * 256) * 0x1p-8f;
    return span;
}

HELPER int rounded_layer(Image image, float layer) {
    return layer_of(image, (int)__builtin_elementwise_roundeven(layer));
}

// A loop over the taps keeps one copy of the format's code. The nearest filter has one tap of
// weight 1, which leaves every value as it is.
HELPER float4 filtered(Image image, uint sampler, uint dimensions, float u, float v, float w, int layer,
                       bool is_coarse) {
    bool is_linear = sampler & CLK_FILTER_LINEAR;
    Span x = span_of(sampler, is_linear, u, image->width), y = {0}, z = {layer};
    if (dimensions > 1) y = span_of(sampler, is_linear, v, image->height);
    if (dimensions > 2) z = span_of(sampler, is_linear, w, image->depth);
    if (is_coarse) x = coarse(x), y = coarse(y), z = coarse(z);
    float4 sum = -0.0f;
    uint tap = 0, taps = is_linear ? 1 << dimensions : 1;
    do {
        uint4 bits = pixel_at(image, sampler, dimensions, tap & 1 ? x.second : x.first,
                              tap & 2 ? y.second : y.first, tap & 4 ? z.second : z.first);
        float weight = weight_of(x, tap & 1) * weight_of(y, tap & 2) * weight_of(z, tap & 4);
        sum += weight * real_channels(image->layout, bits);
    } while (++tap < taps);
    return real_colour(image->layout, sum);
}

// Under shaking, the linker puts the coarse filter in the place of the other.
#define FILTER(name, is_coarse)                                                                 \
    __attribute__((noinline)) float4 name(Image image, uint sampler, uint dimensions, float u,  \
                                          float v, float w, int layer) {                        \
        return filtered(image, sampler, dimensions, u, v, w, layer, is_coarse);                 \
    }
FILTER(__ferrocl_filter, false)
FILTER(__ferrocl_coarse_filter, true)

SHARED uint4 nearest(Image image, uint sampler, uint dimensions, float u, float v, float w, int z) {
    int x = span_of(sampler, false, u, image->width).first, y = 0;
    if (dimensions > 1) y = span_of(sampler, false, v, image->height).first;
    if (dimensions > 2) z = span_of(sampler, false, w, image->depth).first;
    return integer_pixel(image, pixel_at(image, sampler, dimensions, x, y, z));
}

// The three forms of a function. `finish` takes the `float4` or `uint4` to the result.
#define READS(R, name, finish, decode, sample, kind, I, F, dimensions, x, y, z)                \
    BUILTIN R name(IMAGE(kind), SAMPLER, I c) {                                                \
        Image i = (Image)image;                                                                \
        int slice = IS_ARRAY(dimensions, I) ? layer_of(i, z) : z;                              \
        return finish(decode(i, pixel_at(i, (ulong)sampler, dimensions, x, y, slice)));        \
    }                                                                                          \
    BUILTIN R name(IMAGE(kind), I c) { return name(image, (struct ocl_sampler *)0ul, c); }     \
    BUILTIN R name(IMAGE(kind), SAMPLER, F c) {                                                \
        Image i = (Image)image;                                                                \
        int layer = IS_ARRAY(dimensions, I) ? rounded_layer(i, z) : 0;                         \
        return finish(sample(i, (ulong)sampler, dimensions, x, y, z, layer));                  \
    }

#define TO_HALVES(colour) CONVERT(colour, half4)
#define RED(colour) colour.x
#define COLOUR_READS(...)                                                           \
    READS(float4, read_imagef, , real_pixel, __ferrocl_filter, __VA_ARGS__)         \
    READS(half4, read_imageh, TO_HALVES, real_pixel, __ferrocl_filter, __VA_ARGS__) \
    READS(int4, read_imagei, as_int4, integer_pixel, nearest, __VA_ARGS__)          \
    READS(uint4, read_imageui, , integer_pixel, nearest, __VA_ARGS__)
#define DEPTH_READS(...) READS(float, read_imagef, RED, real_pixel, __ferrocl_filter, __VA_ARGS__)
EACH_COLOUR_IMAGE(COLOUR_READS)
EACH_DEPTH_IMAGE(DEPTH_READS)

#define QUERY(R, name, kind, ...) \
    BUILTIN R get_image_##name(IMAGE(kind)) { Image i = (Image)image; return __VA_ARGS__; }
#define QUERIES(kind, ...)                                           \
    QUERY(int, width, kind, i->width)                                \
    QUERY(int, channel_data_type, kind, channel_type(i->layout))     \
    QUERY(int, channel_order, kind, channel_order(i->layout))
EACH_COLOUR_IMAGE(QUERIES)
EACH_DEPTH_IMAGE(QUERIES)

#define PLANE_QUERIES(kind) \
    QUERY(int, height, kind, i->height) QUERY(int2, dim, kind, (int2)(i->width, i->height))
PLANE_QUERIES(image2d)
PLANE_QUERIES(image2d_array)
PLANE_QUERIES(image2d_depth)
PLANE_QUERIES(image2d_array_depth)
QUERY(int, height, image3d, i->height)
QUERY(int, depth, image3d, i->depth)
QUERY(int4, dim, image3d, (int4)(i->width, i->height, i->depth, 0))
QUERY(size_t, array_size, image1d_array, i->depth)
QUERY(size_t, array_size, image2d_array, i->depth)
QUERY(size_t, array_size, image2d_array_depth, i->depth)
