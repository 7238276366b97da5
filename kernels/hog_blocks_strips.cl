// HOG blocks on a CPU. An item walks down a strip that is LANES patches wide, and everything from the resize
// to the normalised block stays in its first-level cache. Each gradient is computed once.
//
// Votes are first summed downwards, with a column of pixels in each lane. When a row of blocks is complete,
// those sums are de-interleaved to a patch in each lane, and summed across.
//
// A bin's triangular share of a vote is the second difference, over k, of max(position, k). So the kernel sums
// these ramps, at one instruction each, and takes the differences only of a finished block. The L1 norm would
// magnify the rounding error of that, so it gets the triangles themselves.
//
// Needs a pitch that holds a whole number of strips.

#define HISTOGRAM_SPACE __private
#define ROW_VECTORS (STRIDE_X + 1)  // The last holds what the rims push out.
#include "hog_votes.h"
#include "permutations.h"
#include "strip_resize.h"

#define STRIP_BLOCKS (LANES - PARTS_X + 1)
#define RAMPS (NORM != NORM_L1)
#define TERMS (BINS + RAMPS)
#define MIDDLE (RAMPS * 0.5f * BINS)  // Positions are taken from here, to keep the sums small.

typedef struct {
    floatv pixels[CHANNELS][ROW_VECTORS];
} Row;

// [py][cy] is that row of cells in the blocks that began py patches ago.
typedef floatv ColumnSums[PARTS_Y * CELLS_Y][TERMS][STRIDE_X];

// `rows` points at the row in question, between its neighbours. Pixel 0 of a row is its rim.
INLINE Vote vote_at(const Row *rows, int vector, intv later_wins_ties, __global const uchar *phases)
{
#define AT(row, x) load_lanes((const float *)(rows[row].pixels[channel] + vector) + (x))
    Gradient strongest;
    UNROLLED (int channel = 0; channel < CHANNELS; channel++) {
        const Gradient gradient = {AT(0, 2) - AT(0, 0), AT(1, 1) - AT(-1, 1)};
        strongest = channel ? stronger(strongest, gradient, later_wins_ties) : gradient;
    }
    return vote_of(strongest, phases);
}

INLINE floatv larger(floatv a, floatv b)
{
    return a > b ? a : b;
}

INLINE floatv term_of(floatv position, int k)
{
    if (RAMPS)
        return larger(position, k - MIDDLE);
    const floatv share = larger(1.0f - fabs(position - (float)k), 0.0f);
    return k ? share : share + larger(position - (BINS - 1.0f), 0.0f);
}

// Once the loops are unrolled, the weights are constants, and those of zero cost nothing.
INLINE void sum_down(ColumnSums sums, const Row *rows, int vector, intv later_wins_ties, __global const uchar *phases)
{
    floatv positions[STRIDE_Y], magnitudes[STRIDE_Y][PARTS_Y * CELLS_Y];
    UNROLLED (int v = 0; v < STRIDE_Y; v++) {
        const Vote vote = vote_at(rows + v + 1, vector, later_wins_ties, phases);
        positions[v] = vote.position - MIDDLE;
        UNROLLED (int j = 0; j < PARTS_Y * CELLS_Y; j++)
            magnitudes[v][j] = vote.magnitude * ROW_WEIGHT(j, v);
    }
#pragma unroll 1
    for (int k = 0; k < TERMS; k++) {
        floatv totals[PARTS_Y * CELLS_Y];
        UNROLLED (int j = 0; j < PARTS_Y * CELLS_Y; j++)
            totals[j] = j < CELLS_Y ? (floatv)0.0f : sums[j - CELLS_Y][k][vector];
        UNROLLED (int v = 0; v < STRIDE_Y; v++) {
            const floatv term = term_of(positions[v], k);
            UNROLLED (int j = 0; j < PARTS_Y * CELLS_Y; j++)
                if (ROW_WEIGHT(j, v) != 0.0f)
                    totals[j] += magnitudes[v][j] * term;
        }
        UNROLLED (int j = 0; j < PARTS_Y * CELLS_Y; j++)
            sums[j][k][vector] = totals[j];
    }
}

// A block's later parts lie in the lanes to its right, so the last lanes hold no whole block.
INLINE void sum_across(floatv cells[CELLS_X][TERMS], const floatv *columns, int k)
{
    floatv planes[STRIDE_X];
    deinterleave(planes, columns);
    UNROLLED (int cx = 0; cx < CELLS_X; cx++) {
        floatv total = 0.0f;
        UNROLLED (int px = PARTS_X - 1; px >= 0; px--) {
            floatv part = 0.0f;
            UNROLLED (int u = 0; u < STRIDE_X; u++)
                if (COLUMN_WEIGHT(px * CELLS_X + cx, u) != 0.0f)
                    part += COLUMN_WEIGHT(px * CELLS_X + cx, u) * planes[u];
            total = px == PARTS_X - 1 ? part : part + next_lanes(total);
        }
        cells[cx][k] = total;
    }
}

INLINE void terms_to_bins(floatv *bins, const floatv *terms)
{
#if RAMPS
    // The last ramp is flat, so it tells the total magnitude. Bin 0 is the two half triangles at the ends.
    const floatv total = terms[BINS] * (1.0f / MIDDLE);
    bins[0] = larger((terms[1] - terms[0]) + (total - (terms[BINS] - terms[BINS - 1])), 0.0f);
    UNROLLED (int bin = 1; bin < BINS; bin++)
        bins[bin] = larger((terms[bin + 1] - terms[bin]) - (terms[bin] - terms[bin - 1]), 0.0f);
#else
    UNROLLED (int bin = 0; bin < BINS; bin++)
        bins[bin] = terms[bin];
#endif
}

INLINE void write_blocks(__global float *target, int pitch, const ColumnSums sums)
{
    floatv histogram[BLOCK_LENGTH];
    for (int cy = 0; cy < CELLS_Y; cy++) {
        floatv cells[CELLS_X][TERMS];
#pragma unroll 1
        for (int k = 0; k < TERMS; k++)
            sum_across(cells, sums[(PARTS_Y - 1) * CELLS_Y + cy][k], k);
        for (int cx = 0; cx < CELLS_X; cx++)
            terms_to_bins(histogram + (cy * CELLS_X + cx) * BINS, cells[cx]);
    }
    const floatv gain = normalise(histogram, 1);
    for (int e = 0; e < BLOCK_LENGTH; e++, target += pitch) {
        // Two overlapping halves, which leave the next strip's blocks alone.
        floatv values = histogram[e] * gain;
        store_vector(HALF_LANES, values.lo, target);
        UNROLLED (int lane = HALF_LANES; lane < STRIP_BLOCKS; lane++)
            values = next_lanes(values);
        store_vector(HALF_LANES, values.lo, target + STRIP_BLOCKS - HALF_LANES);
    }
}

KERNEL void hog_blocks_strips(BLOCK_PARAMETERS)
{
    const int frame = get_global_id(1);
    const BlockJob job = jobs[get_global_id(0)];
    const int last_row = job.row + job.rows - 1;
    int first = 0, last = STRIP_BLOCKS - 1;  // The strip's blocks that a narrowed scan wants.
#define WANTED(left, right, top, bottom) any_block_wanted(foci + frame, probes, probe_count, levels + job.level, \
    (int2)(job.column + (left), top), (int2)(job.column + (right), bottom))
    if (!WANTED(first, last, job.row, last_row))
        return;
    while (first < last && !WANTED(first, first, job.row, last_row))
        first++;
    while (first < last && !WANTED(last, last, job.row, last_row))
        last--;
    const Level level = levels[job.level];
    __global const uchar *source = SOURCE_OF(level, frame);
    features += (size_t)frame * features_per_frame + level.features + job.column;

    const int left = job.column * STRIDE_X, patches = min(last + 1, level.blocks.x - job.column) + PARTS_X - 1;
    const int skipped = min(first, patches - 1) * STRIDE_X / LANES;
    const int vectors = (patches * STRIDE_X + LANES - 1) / LANES - skipped;
    Columns columns;
    find_columns(&columns, level, taps, left + skipped * LANES - 1, vectors + 1);
    const int lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

    floatv pixels[(STRIDE_Y + 2) * CHANNELS * ROW_VECTORS];  // Flat, as resize_rows runs on from row to row.
    Row *rows = (Row *)pixels;
    ColumnSums sums = {{{0.0f}}};
    int unbroken = 0;  // Rows of patches since the last that was skipped.
    for (int patch = job.row; patch < last_row + PARTS_Y; patch++) {
        if (!WANTED(first, last, patch - PARTS_Y + 1, patch)) {
            unbroken = 0;
            continue;
        }
#define ROW_TAP_OF(v) ROW_TAP(level, patch * STRIDE_Y + (v) - 1)
#define PLANE(channel) (source + (channel) * level.source_plane_stride)
        if (unbroken) {
            rows[0] = rows[STRIDE_Y];
            rows[1] = rows[STRIDE_Y + 1];
        }
        for (int channel = 0; channel < CHANNELS; channel++) {
            floatv *start = pixels + channel * ROW_VECTORS + skipped;
            if (!unbroken)
                resize_rows(start, PLANE(channel), level, &columns, &ROW_TAP_OF(0), 2);
            resize_rows(start + 2 * CHANNELS * ROW_VECTORS, PLANE(channel), level, &columns, &ROW_TAP_OF(2), STRIDE_Y);
        }

        __global float *target = features + (patch - PARTS_Y + 1) * BLOCK_LENGTH * level.pitch;
        for (int vector = 0; vector < vectors; vector++) {
            // A strip defeats the processor's own prefetching. This is spread over work that needs no memory.
            for (int e = vector; e < BLOCK_LENGTH; e += vectors)
                fetch_ahead(target + e * level.pitch, STRIP_BLOCKS * sizeof(float));
            for (int v = vector; v < STRIDE_Y; v += vectors)
                for (int row = 0; row < 2 * CHANNELS; row++)
                    fetch_ahead(PLANE(row / 2) + (ROW_TAP_OF(STRIDE_Y + 2 + v).index + row % 2) * level.source_width
                                    + columns.first, columns.length);
            const int place = skipped + vector;
            sum_down(sums, rows, place, left + place * LANES + load_lanes(lanes) >= level.tie_column, phases);
        }
        if (++unbroken >= PARTS_Y)
            write_blocks(target, level.pitch, sums);
    }
}
