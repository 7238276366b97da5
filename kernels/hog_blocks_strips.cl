// HOG blocks on a CPU. An item walks down a strip of LANES patches, one patch to a lane, and everything from
// the resize to the normalised block stays in its first-level cache. Each gradient is computed once.
//
// A resized row is de-interleaved, so that the same pixel of every patch is one vector:
//   [pixel 0] [right rim ... left rim] [pixel STRIDE_X - 1] ... [pixel 2] [pixel 1]
// With the rims there, a load shifted by one lane gives the neighbours of a patch's first and last pixel.
// Needs STRIDE_X > 1, and a pitch that holds a whole number of strips.

#define HISTOGRAM_SPACE __private
#include "hog_votes.h"

#define STRIP_BLOCKS (LANES - PARTS_X + 1)
#define ROW_LENGTH ((STRIDE_X + 1) * LANES)
#define START_OF(pixel) ((pixel) ? (STRIDE_X + 1 - (pixel)) * LANES : 0)
#define RIGHT_RIM LANES
#define LEFT_RIM (2 * LANES - 1)
#if LANES == 16
#define HALF_LANES 8
#elif LANES == 8
#define HALF_LANES 4
#else
#define HALF_LANES 2
#endif
#define CELLS (CELLS_X * CELLS_Y)
#define ALIGNED __attribute__((aligned(64)))

INLINE void fetch_ahead(__global const void *start, int bytes)
{
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
    for (size_t line = (size_t)start & ~63; line < (size_t)start + bytes; line += 64)
        __builtin_prefetch((const void *)line);
#endif
}

typedef struct {
    int weights[ROW_LENGTH] ALIGNED;
    ushort offsets[ROW_LENGTH];  // From `first`.
    int first, length;           // The source columns that the strip reads.
} Columns;

typedef union {
    uint taps;
    float intensity;
} Pixel;

typedef struct {
    Pixel pixels[CHANNELS][ROW_LENGTH];
} ALIGNED Row;

typedef struct {
    floatv magnitude, moment;  // The moment is magnitude times position.
} PatchVote;

static void find_columns(Columns *columns, const Level level, __global const Tap *taps, int left)
{
    int first = INT_MAX, last = 0;
    for (int x = -1; x <= LANES * STRIDE_X; x++) {
        first = min(first, COLUMN_TAP(level, left + x).index);
        last = max(last, COLUMN_TAP(level, left + x).index);
    }
    columns->first = first;
    columns->length = last + 2 - first;
    for (int place = RIGHT_RIM; place < LEFT_RIM; place++)
        columns->offsets[place] = columns->weights[place] = 0;
    for (int x = -1; x <= LANES * STRIDE_X; x++) {
        const int place = x < 0 ? LEFT_RIM : x == LANES * STRIDE_X ? RIGHT_RIM : START_OF(x % STRIDE_X) + x / STRIDE_X;
        const Tap tap = COLUMN_TAP(level, left + x);
        columns->offsets[place] = tap.index - first;
        columns->weights[place] = tap.weight;
    }
}

// Blends two source rows first, so that one 32-bit load fetches both taps of a column.
INLINE void gather_row(Pixel *pixels, __global const uchar *source, int width, const Columns *columns, Tap row)
{
    ushort blended[MAX_SOURCE_WIDTH + 32] ALIGNED;
    __global const uchar *upper = source + (row.index * width + columns->first);
    __global const uchar *lower = upper + (row.weight > 0 ? width : 0);
    for (int x = 0; x < columns->length; x += 16)
        *(ushort16 *)(blended + x) = convert_ushort16(load_vector(16, upper + x)) * (ushort)(256 - row.weight)
                                   + convert_ushort16(load_vector(16, lower + x)) * (ushort)row.weight;
    // Volatile keeps these plain moves, which are faster than gather instructions or lane inserts.
#pragma unroll
    for (int place = 0; place < ROW_LENGTH; place++)
        if (place <= RIGHT_RIM || place >= LEFT_RIM)
            ((volatile Pixel *)pixels)[place].taps = as_uint(load_vector(2, blended + columns->offsets[place]));
}

INLINE void blend_columns(Pixel *pixels, const Columns *columns, Tap row, int border_value)
{
#pragma unroll
    for (int place = 0; place < ROW_LENGTH; place += LANES) {
        const uintv taps = load_lanes(&pixels[place].taps);
        const intv left = convert_intv(taps & 0xffffu), right = convert_intv(taps >> 16);
        const intv weight = load_lanes(columns->weights + place);
        intv pixel = ((left << 8) + (right - left) * weight + 32768) >> 16;
        if (CONSTANT_BORDER)
            pixel = (weight | row.weight) < 0 ? (intv)border_value : pixel;
        store_lanes(intensity(pixel), &pixels[place].intensity);
    }
}

// `rows` points at the row in question, between its neighbours.
INLINE void vote_row(PatchVote *votes, const Row *rows, intv columns_to_tie, __global const uchar *phases)
{
#pragma unroll
    for (int u = 0; u < STRIDE_X; u++) {
        const int before = u ? START_OF(u - 1) : LEFT_RIM, after = u + 1 < STRIDE_X ? START_OF(u + 1) : 1;
        Gradient strongest;
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++) {
#define AT(row, place) load_lanes(&rows[row].pixels[channel][place].intensity)
            const Gradient gradient = {AT(0, after) - AT(0, before), AT(1, START_OF(u)) - AT(-1, START_OF(u))};
            strongest = channel ? stronger(strongest, gradient, u >= columns_to_tie) : gradient;
        }
        const Vote vote = vote_of(strongest, phases);
        votes[u].magnitude = vote.magnitude;
        votes[u].moment = vote.magnitude * vote.position;
    }
}

INLINE floatv positive(floatv value)
{
    return value > 0.0f ? value : (floatv)0.0f;
}

INLINE floatv share_of(floatv magnitude, floatv moment, int bin, bool wraps)
{
    if (wraps)
        return positive(magnitude - moment) + positive(moment - (BINS - 1.0f) * magnitude);
    return positive(magnitude - fabs(moment - (float)bin * magnitude));
}

// Adds a row of patches to one bin of each block that holds it. sums[py] are the blocks that began py rows ago.
// Once the loops are unrolled, the weights are constants and those of zero cost nothing.
// Volatile stops the compiler from copying all the votes out of the loop over bins, as if they fitted in registers.
INLINE void add_bin(floatv sums[PARTS_Y][PARTS_X][BLOCK_LENGTH], const volatile PatchVote votes[STRIDE_Y][STRIDE_X],
                    int bin, bool wraps)
{
    floatv totals[PARTS_Y * CELLS_Y][PARTS_X * CELLS_X];
#define FOR_EACH_TOTAL _Pragma("unroll") for (int j = 0; j < PARTS_Y * CELLS_Y; j++) \
                       _Pragma("unroll") for (int i = 0; i < PARTS_X * CELLS_X; i++)
#define SUM(py) sums[py][i / CELLS_X][(j % CELLS_Y * CELLS_X + i % CELLS_X) * BINS + bin]
    FOR_EACH_TOTAL totals[j][i] = j < CELLS_Y ? (floatv)0.0f : SUM(j / CELLS_Y - 1);
#pragma unroll
    for (int v = 0; v < STRIDE_Y; v++) {
        floatv across[PARTS_X * CELLS_X];
#pragma unroll
        for (int i = 0; i < PARTS_X * CELLS_X; i++)
            across[i] = 0.0f;
#pragma unroll
        for (int u = 0; u < STRIDE_X; u++) {
            const floatv share = share_of(votes[v][u].magnitude, votes[v][u].moment, bin, wraps);
#pragma unroll
            for (int i = 0; i < PARTS_X * CELLS_X; i++) {
                const float weight = column_weights[(i / CELLS_X * STRIDE_X + u) * CELLS_X + i % CELLS_X];
                if (weight != 0.0f)
                    across[i] += weight * share;
            }
        }
        FOR_EACH_TOTAL {
            const float weight = row_weights[(j / CELLS_Y * STRIDE_Y + v) * CELLS_Y + j % CELLS_Y];
            if (weight != 0.0f)
                totals[j][i] += weight * across[i];
        }
    }
    FOR_EACH_TOTAL SUM(j / CELLS_Y) = totals[j][i];
}

// A block's part px lies px lanes to its right, so the last lanes hold no whole block.
INLINE void write_blocks(__global float *target, int pitch, const floatv parts[PARTS_X][BLOCK_LENGTH])
{
    floatv histogram[BLOCK_LENGTH];
    for (int e = 0; e < BLOCK_LENGTH; e++) {
        histogram[e] = parts[0][e];
        for (int px = 1; px < PARTS_X; px++)
            histogram[e] += load_lanes((const float *)&parts[px][e] + px);
    }
    normalise(histogram, 1);
    for (int e = 0; e < BLOCK_LENGTH; e++) {
        const float *values = (const float *)&histogram[e];
        store_vector(HALF_LANES, load_vector(HALF_LANES, values), target + e * pitch);
        store_vector(HALF_LANES, load_vector(HALF_LANES, values + STRIP_BLOCKS - HALF_LANES),
                     target + e * pitch + STRIP_BLOCKS - HALF_LANES);
    }
}

KERNEL void hog_blocks_strips(BLOCK_PARAMETERS)
{
    const int frame = get_global_id(1);
    const BlockJob job = jobs[get_global_id(0)];
#define WANTED(first_row, last_row) any_block_wanted(foci + frame, probes, probe_count, levels + job.level, \
    (int2)(job.column, first_row), (int2)(job.column + STRIP_BLOCKS - 1, last_row))
    if (!WANTED(job.row, job.row + job.rows - 1))
        return;
    const Level level = levels[job.level];
    __global const uchar *source = SOURCE_OF(level, frame);
    features += (size_t)frame * features_per_frame + level.features + job.column;

    Columns columns;
    find_columns(&columns, level, taps, job.column * STRIDE_X);
    const int lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const intv columns_to_tie = level.tie_column - (job.column + load_lanes(lanes)) * STRIDE_X;

    Row rows[STRIDE_Y + 2] = {0};
    PatchVote votes[STRIDE_Y][STRIDE_X];
    floatv sums[PARTS_Y + 1][PARTS_X][BLOCK_LENGTH] = {{{0.0f}}};  // The spare part is for shifted loads.
    int unbroken = 0;  // Rows of patches since the last that was skipped.
    for (int patch = job.row; patch < job.row + job.rows + PARTS_Y - 1; patch++) {
        if (!WANTED(patch - PARTS_Y + 1, patch)) {
            unbroken = 0;
            continue;
        }
        if (unbroken) {
            rows[0] = rows[STRIDE_Y];
            rows[1] = rows[STRIDE_Y + 1];
        }
#define FOR_EACH_NEW_ROW for (int v = unbroken ? 2 : 0; v < STRIDE_Y + 2; v++) \
                         for (int channel = 0; channel < CHANNELS; channel++)
#define ROW_TAP_OF(v) ROW_TAP(level, patch * STRIDE_Y + (v) - 1)
        FOR_EACH_NEW_ROW gather_row(rows[v].pixels[channel], source + channel * level.source_plane_stride,
                                    level.source_width, &columns, ROW_TAP_OF(v));
        FOR_EACH_NEW_ROW blend_columns(rows[v].pixels[channel], &columns, ROW_TAP_OF(v), level.border_value);
        for (int v = 0; v < STRIDE_Y; v++)
            vote_row(votes[v], rows + v + 1, columns_to_tie, phases);
        __global float *target = features + (patch - PARTS_Y + 1) * BLOCK_LENGTH * level.pitch;
#pragma unroll 1
        for (int bin = 0; bin < BINS; bin++) {
            // A strip defeats the processor's own prefetching. This is spread over the bins, which need no memory.
            for (int e = bin; e < BLOCK_LENGTH; e += BINS)
                fetch_ahead(target + e * level.pitch, STRIP_BLOCKS * sizeof(float));
            for (int v = bin; v < STRIDE_Y; v += BINS)
                for (int row = 0; row < 2 * CHANNELS; row++)
                    fetch_ahead(source + row / 2 * level.source_plane_stride + columns.first
                                    + (ROW_TAP_OF(STRIDE_Y + 2 + v).index + row % 2) * level.source_width,
                                columns.length);
            bin ? add_bin(sums, votes, bin, false) : add_bin(sums, votes, 0, true);
        }
        if (++unbroken >= PARTS_Y)
            write_blocks(target, level.pitch, sums[PARTS_Y - 1]);
    }
}
