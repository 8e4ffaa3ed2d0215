constant sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
constant sampler_t sharp = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void image_rotate(read_only image2d_t in, global float4 *out, float cosine, float sine) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 centre = convert_float2(get_image_dim(in)) * 0.5f;
    float2 p = (float2)(x, y) - centre;
    float2 turned = (float2)(p.x * cosine - p.y * sine, p.x * sine + p.y * cosine);
    out[y * get_image_width(in) + x] = read_imagef(in, smooth, turned + centre);
}

kernel void image_blur(read_only image2d_t in, write_only image2d_t out) {
    int2 here = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0.0f;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += read_imagef(in, sharp, here + (int2)(dx, dy));
    write_imagef(out, here, sum / 9.0f);
}
