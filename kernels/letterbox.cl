// Makes a network's input from a region of a frame: bilinear resizing as cv2.resize does it, padding, conversion
// to RGB, and the network's own order and scaling of the channels. An item makes every get_global_size(0)-th
// pixel of one row.
//
//   pixels   SOURCE is GREY or YUV: [height][width]    BGR: [height][width][3], with a spare byte after it
//   chroma   SOURCE is YUV: [2][ceil(height / 2)][ceil(width / 2)]
//   tensor   value c of pixel p is at p * steps.x + c * steps.y
//
// `region` (in the frame) and `placed` (in the tensor) are x, y, width and height. `to_rgb` and `to_values` are
// affine maps, as four columns each.

#include "vectors.h"

#define GREY 0
#define BGR 1
#define YUV 2
#define PADDING 114.0f  // What the YOLOs are trained with.

typedef struct {
    __global const uchar *pixels, *u, *v;
} Row;

INLINE Row row_of(__global const uchar *pixels, __global const uchar *chroma, int2 frame, int y)
{
    const int2 halved = (frame + 1) / 2;
    __global const uchar *u = chroma + (SOURCE == YUV ? y / 2 * halved.x : 0);
    Row row = {pixels + (size_t)y * frame.x * (SOURCE == BGR ? 3 : 1), u, u + (SOURCE == YUV ? halved.x * halved.y : 0)};
    return row;
}

INLINE float4 pixel_of(Row row, int x)
{
#if SOURCE == BGR
    return convert_float4(load_vector(4, row.pixels + 3 * x));
#elif SOURCE == YUV
    return convert_float4((int4)(row.pixels[x], row.u[x >> 1], row.v[x >> 1], 0));
#else
    return (float4)(float)row.pixels[x];
#endif
}

INLINE float4 between(float4 first, float4 second, float share)
{
    return first + (second - first) * share;
}

INLINE float4 mapped(float16 map, float4 value)
{
    return map.s0123 * value.x + map.s4567 * value.y + map.s89ab * value.z + map.scdef;
}

// Where the middle of a resized pixel lies in the region.
INLINE float origin_of(int position, float scale, int length)
{
    const float origin = (position + 0.5f) * scale - 0.5f;
    return origin < 0.0f ? 0.0f : origin > length - 1 ? length - 1 : origin;
}

KERNEL void letterbox(__global const uchar *restrict pixels, int offset, __global const uchar *restrict chroma,
                      int2 frame, float16 to_rgb, int4 region, int4 placed, int2 size, int2 steps,
                      float16 to_values, __global float *restrict tensor)
{
    const int y = get_global_id(1);
    if (y >= size.y)
        return;
    const float2 scale = convert_float2(region.zw) / convert_float2(placed.zw);
    const bool padded_row = y < placed.y || y >= placed.y + placed.w;
    const float down = origin_of(y - placed.y, scale.y, region.w);
    const int top = down;
    const Row upper = row_of(pixels + offset, chroma, frame, region.y + top);
    const Row lower = row_of(pixels + offset, chroma, frame, region.y + top + (top + 1 < region.w));
    const float4 padding = mapped(to_values, (float4)PADDING);

    for (int x = get_global_id(0), stride = get_global_size(0); x < size.x; x += stride) {
        float4 values = padding;
        if (!padded_row && x >= placed.x && x < placed.x + placed.z) {
            const float across = origin_of(x - placed.x, scale.x, region.z);
            const int column = across, left = region.x + column, right = left + (column + 1 < region.z);
            float4 rgb = mapped(to_rgb, between(between(pixel_of(upper, left), pixel_of(lower, left), down - top),
                                                between(pixel_of(upper, right), pixel_of(lower, right), down - top),
                                                across - column));
            rgb = rgb < 0.0f ? (float4)0.0f : rgb;
            values = mapped(to_values, rgb > 255.0f ? (float4)255.0f : rgb);
        }
        __global float *target = tensor + (y * size.x + x) * steps.x;
        target[0] = values.x;
#if CHANNELS == 3
        target[steps.y] = values.y, target[2 * steps.y] = values.z;
#endif
    }
}
