// Writing images. A write outside the image does nothing.
#include "image.h"

SHARED void put(Image image, uint dimensions, int x, int y, int z, uint4 bits) {
    ulong layout = image->layout;
    uchar *row = row_of(image, y, z);
    if (!holds(image, dimensions, x, y, z)) return;
    switch (size_logarithm(layout)) {
    case 0: row[x] = bits.x; break;
    case 1: ((Pixel16 *)row)[x] = bits.x; break;
    case 2: ((Pixel32 *)row)[x] = bits.x; break;
    case 3: ((Pixel64 *)row)[x] = bits.xy; break;
    default: ((Pixel128 *)row)[x] = bits;
    }
}

HELPER uint4 from_bytes(uint4 c) {
    return (uint4)((c.x & 0xFF) | (c.y & 0xFF) << 8 | (c.z & 0xFF) << 16 | c.w << 24, 0, 0, 0);
}

HELPER uint4 from_shorts(uint4 c) {
    return (uint4)((c.x & 0xFFFF) | c.y << 16, (c.z & 0xFFFF) | c.w << 16, 0, 0);
}

// `value * most`, rounded to nearest even and kept within `least..most`; 0 for a NaN.
HELPER uint quantise(float value, float least, float most) {
    float scaled = value * most;
    if (least < 0) scaled = scaled == scaled ? scaled : 0.0f;
    scaled = scaled > least ? scaled : least;
    scaled = scaled < most ? scaled : most;
    return __ferrocl_to_int_in_range_f32(__builtin_elementwise_roundeven(scaled));
}

HELPER uint4 quantise(float4 c, float least, float most) {
    return (uint4)(quantise(c.x, least, most), quantise(c.y, least, most),
                   quantise(c.z, least, most), quantise(c.w, least, most));
}

HELPER uint4 packed(float4 c, int outer, int green) {
    float most = (1 << outer) - 1, most_green = (1 << green) - 1;
    uint word = quantise(c.x, 0, most) << (outer + green) | quantise(c.y, 0, most_green) << outer |
                quantise(c.z, 0, most);
    return (uint4)(word, 0, 0, 0);
}

SHARED uint4 real_bits(Image image, float4 colour) {
    float4 c = as_float4(swizzle(as_uint4(colour), write_sources(image->layout), 0));
    switch (channel_type(image->layout)) {
    case CLK_UNORM_INT8: return from_bytes(quantise(c, 0, UCHAR_MAX));
    case CLK_SNORM_INT8: return from_bytes(quantise(c, CHAR_MIN, CHAR_MAX));
    case CLK_UNORM_INT16: return from_shorts(quantise(c, 0, USHRT_MAX));
    case CLK_SNORM_INT16: return from_shorts(quantise(c, SHRT_MIN, SHRT_MAX));
    case CLK_HALF_FLOAT: return from_shorts(CONVERT(as_ushort4(CONVERT(c, half4)), uint4));
    case CLK_UNORM_SHORT_565: return packed(c, 5, 6);
    case CLK_UNORM_SHORT_555: return packed(c, 5, 5);
    case CLK_UNORM_INT_101010: return packed(c, 10, 10);
    default: return as_uint4(c);
    }
}

HELPER uint4 saturate(uint4 c, int least, int most) {
    int4 raised = __builtin_elementwise_max(as_int4(c), (int4)least);
    return as_uint4(__builtin_elementwise_min(raised, (int4)most));
}

SHARED uint4 integer_bits(Image image, uint4 colour) {
    uint4 c = swizzle(colour, write_sources(image->layout), 0);
    switch (channel_type(image->layout)) {
    case CLK_UNSIGNED_INT8: return from_bytes(__builtin_elementwise_min(c, (uint4)UCHAR_MAX));
    case CLK_UNSIGNED_INT16: return from_shorts(__builtin_elementwise_min(c, (uint4)USHRT_MAX));
    case CLK_SIGNED_INT8: return from_bytes(saturate(c, CHAR_MIN, CHAR_MAX));
    case CLK_SIGNED_INT16: return from_shorts(saturate(c, SHRT_MIN, SHRT_MAX));
    default: return c;
    }
}

#define WRITE(T, name, bits, kind, I, F, dimensions, x, y, z)                        \
    BUILTIN void name(IMAGE(kind), I c, T colour) {                                  \
        Image i = (Image)image;                                                      \
        put(i, dimensions, x, y, IS_ARRAY(dimensions, I) ? layer_of(i, z) : z, bits); \
    }
#define COLOUR_WRITES(...)                                                              \
    WRITE(float4, write_imagef, real_bits(i, colour), __VA_ARGS__)                      \
    WRITE(half4, write_imageh, real_bits(i, CONVERT(colour, float4)), __VA_ARGS__)      \
    WRITE(int4, write_imagei, integer_bits(i, as_uint4(colour)), __VA_ARGS__)           \
    WRITE(uint4, write_imageui, integer_bits(i, colour), __VA_ARGS__)
#define DEPTH_WRITES(...) WRITE(float, write_imagef, real_bits(i, (float4)colour), __VA_ARGS__)
EACH_COLOUR_IMAGE(COLOUR_WRITES)
EACH_DEPTH_IMAGE(DEPTH_WRITES)
