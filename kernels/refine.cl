// Runs a small convolutional network on the pixels of each candidate window. One group takes one window
// through every layer, so a batch of frames needs one launch.
//
// Activations alternate between two areas of EVEN_FLOATS and ODD_FLOATS: private on a CPU, where they stay
// in the cache, and a slice of `scratch` on a GPU. They are [row][column][channel], inside a border of zeros
// as wide as the next layer's padding, so the inputs under one row of a kernel are contiguous.
// A layer's parameters are its biases, then weights[kernel row][kernel column][input][output].
//
// LAYERS is a list of RUN(a Layer literal). Outputs are a multiple of a tile's channels.
// Windows are left, top, right, bottom, and may reach past the frame. The frames' buffer has slack at its end.

#include "vectors.h"
#include "box_list.h"

#if LANES > 1
#define SCRATCH __private
#define SYNCHRONISE()
#define CHANNELS LANES
typedef floatv Channels;
#else
#define SCRATCH __global
#define SYNCHRONISE() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define CHANNELS 4
typedef float4 Channels;
#endif

#include "window_crop.h"

// Inlining makes every field of a layer a constant, and a tile's sums then live in registers.
#define UNROLL _Pragma("unroll")
#define EACH_PIXEL(p) UNROLL for (int p = 0; p < MAX_TILE_PIXELS; p++) if (p < layer.tile_pixels)
#define EACH_VECTOR(v) UNROLL for (int v = 0; v < MAX_TILE_VECTORS; v++) if (v < layer.tile_vectors)

typedef struct {
    int number, parameters_at;
    int inputs, input_pitch;  // In pixels, the border included.
    int kernel_width, kernel_height, stride;
    int outputs, width, height, border;
    int tile_pixels, tile_vectors;
    int rectified;
} Layer;

INLINE void clear_border(SCRATCH float *area, int width, int height, int channels, int border)
{
    int pitch = (width + 2 * border) * channels, side = border * channels;
    for (int i = get_local_id(0); i < border * pitch; i += GROUP)
        area[i] = area[(height + border) * pitch + i] = 0.0f;
    for (int i = get_local_id(0); i < height * side; i += GROUP) {
        SCRATCH float *row = area + (border + i / max(side, 1)) * pitch;
        row[i % max(side, 1)] = row[pitch - side + i % max(side, 1)] = 0.0f;
    }
}

// A tile that runs past the last pixel repeats it.
INLINE int2 pixel_at(const Layer layer, int number)
{
    number = min(number, layer.width * layer.height - 1);
    return (int2)(number % layer.width, number / layer.width);
}

INLINE void convolve_tile(const Layer layer, __global const Channels *parameters, SCRATCH const float *input,
                          SCRATCH Channels *output, int first_pixel)
{
    const int vectors = layer.outputs / CHANNELS, span = layer.kernel_width * layer.inputs;
    Channels sums[MAX_TILE_PIXELS][MAX_TILE_VECTORS];
    int corners[MAX_TILE_PIXELS];
    EACH_PIXEL(p) {
        int2 at = pixel_at(layer, first_pixel + p) * layer.stride;
        corners[p] = (at.y * layer.input_pitch + at.x) * layer.inputs;
        EACH_VECTOR(v) sums[p][v] = parameters[v];
    }
#pragma unroll 1
    for (int y = 0; y < layer.kernel_height; y++) {
        SCRATCH const float *row = input + y * layer.input_pitch * layer.inputs;
        __global const Channels *weights = parameters + (1 + y * span) * vectors;
#if LANES == 1
        if (layer.inputs % 4 == 0) {
#pragma unroll 4
            for (int i = 0; i < span; i += 4, weights += 4 * vectors)
                EACH_PIXEL(p) {
                    float4 values = *(SCRATCH const float4 *)(row + corners[p] + i);
                    EACH_VECTOR(v) {
                        sums[p][v] += values.x * weights[v];
                        sums[p][v] += values.y * weights[v + vectors];
                        sums[p][v] += values.z * weights[v + 2 * vectors];
                        sums[p][v] += values.w * weights[v + 3 * vectors];
                    }
                }
            continue;
        }
#endif
        for (int i = 0; i < span; i++, weights += vectors)
            EACH_PIXEL(p) EACH_VECTOR(v) sums[p][v] += (row + corners[p])[i] * weights[v];
    }
    EACH_PIXEL(p) {
        int2 at = pixel_at(layer, first_pixel + p) + layer.border;
        SCRATCH Channels *pixel = output + (at.y * (layer.width + 2 * layer.border) + at.x) * vectors;
        EACH_VECTOR(v) pixel[v] = layer.rectified ? max(sums[p][v], 0.0f) : sums[p][v];
    }
}

INLINE void convolve(const Layer layer, __global const float *parameters, SCRATCH float *even, SCRATCH float *odd)
{
    SCRATCH float *input = layer.number % 2 ? odd : even, *output = layer.number % 2 ? even : odd;
    const int across = layer.outputs / (CHANNELS * layer.tile_vectors);
    const int down = (layer.width * layer.height + layer.tile_pixels - 1) / layer.tile_pixels;
    clear_border(output, layer.width, layer.height, layer.outputs, layer.border);
#pragma unroll 1
    for (int tile = get_local_id(0); tile < across * down; tile += GROUP) {
        int vector = tile % across * layer.tile_vectors;
        convolve_tile(layer, (__global const Channels *)(parameters + layer.parameters_at) + vector, input,
                      (SCRATCH Channels *)output + vector, tile / across * layer.tile_pixels);
    }
}

KERNEL __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void refine(__global const uchar *restrict frames, int offset, int frame_stride, int width, int height,
            BOX_LIST_PARAMETERS(candidates), __global const float *restrict parameters, float linear_gain,
            __global float *scratch, __global float4 *deltas)
{
    __local Taps columns[CROP_WIDTH], rows[CROP_HEIGHT];
    __local float2 moments[CROP_WIDTH];
    int row = get_group_id(0), frame = get_group_id(1);
    BoxList list = BOX_LIST(candidates, frame);
    if (row >= list.tally->count)
        return;
    size_t slot = (size_t)frame * list.capacity + row;
#if LANES > 1
    Channels activations[(EVEN_FLOATS + ODD_FLOATS) / CHANNELS];
    float *even = (float *)activations;
#else
    __global float *even = scratch + slot * (EVEN_FLOATS + ODD_FLOATS);
#endif
    SCRATCH float *odd = even + EVEN_FLOATS;

    float4 window = list.boxes[row];
    int column_taps = find_taps(columns, CROP_WIDTH, window.x, (window.z - window.x) * PER_COLUMN, width);
    int row_taps = find_taps(rows, CROP_HEIGHT, window.y, (window.w - window.y) * PER_ROW, height);
    clear_border(even, CROP_WIDTH, CROP_HEIGHT, 1, CROP_BORDER);
    SYNCHRONISE();
    const int pitch = CROP_WIDTH + 2 * CROP_BORDER;
    SCRATCH float *crop = even + CROP_BORDER * (pitch + 1);
    resample(frames + offset + (size_t)frame * frame_stride, width, columns, column_taps, rows, row_taps, crop, pitch);
    SYNCHRONISE();
    normalise(crop, pitch, moments);
    SYNCHRONISE();

#define RUN(layer) convolve(layer, parameters, even, odd); SYNCHRONISE();
    LAYERS

    if (get_local_id(0) == 0) {
        SCRATCH const float *result = LAYER_COUNT % 2 ? odd : even;
        list.scores[row] = result[0] + linear_gain * list.scores[row];
        deltas[slot] = vload4(0, result + 1);
    }
}
