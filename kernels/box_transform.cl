// Moves and resizes boxes by deltas, then clamps them to the image. One item makes one class's box of one row.
//
//   boxes   [frame][row][4]          left, top, right, bottom; right and bottom name the last pixel
//   deltas  [frame][row][class][4]   dx, dy, dw, dh
//   output  [frame][row][class][4]   may be `boxes` when there is one class
//
// ENCODING says how all three are stored. The arithmetic is always in float, rounded once on the way out.

#pragma OPENCL FP_CONTRACT OFF

#define FLOAT32 0
#define FLOAT16 1
#define QUANTISED 2

#if ENCODING == QUANTISED
#define CODES_PER_PIXEL 8.0f
typedef ushort Corner;
typedef uchar Delta;
#define load_box(index) (convert_float4(vload4(index, boxes)) / CODES_PER_PIXEL)
#define load_delta(index) (convert_float4(convert_int4(vload4(index, deltas)) - delta_offset) * delta_scale)
#define store_box(box, index) vstore4(convert_ushort4_sat_rte((box) * CODES_PER_PIXEL), index, output)
#elif ENCODING == FLOAT16
#define Corner half
#define Delta half
#define load_box(index) vload_half4(index, boxes)
#define load_delta(index) vload_half4(index, deltas)
#define store_box(box, index) vstore_half4_rte(box, index, output)
#else
typedef float Corner;
typedef float Delta;
#define load_box(index) vload4(index, boxes)
#define load_delta(index) vload4(index, deltas)
#define store_box(box, index) vstore4(box, index, output)
#endif

KERNEL void transform_boxes(__global const Corner *boxes, __global const Delta *deltas, __global Corner *output,
                            int rows, int classes, float2 last_pixel, float4 weights, float clip, float scale,
                            float output_scale, float far_corner_offset, float delta_scale, int delta_offset)
{
    if (get_global_id(0) >= rows * classes)
        return;
    size_t index = get_global_id(1) * rows * classes + get_global_id(0);
    float4 box = load_box(index / classes) / scale;
    float4 delta = load_delta(index) / weights;

    float2 size = box.hi - box.lo + 1.0f;
    float2 centre = box.lo + 0.5f * size + size * delta.lo;
    float2 reach = 0.5f * size * exp(fmin(delta.hi, clip));
    float4 moved = (float4)(centre - reach, centre + reach - far_corner_offset);
    store_box(fmin(fmax(moved, 0.0f), last_pixel.xyxy) * output_scale, index);
}
