// Resizes the rows of one strip of a level on a CPU, exactly as resized_pixel does.
// Two source rows are blended first, so that both taps of a column are one 32-bit pair. Pairs then reach
// their lanes by permutation, which is several times faster than a gather.
// Define ROW_VECTORS, the strip's width in vectors, before including this.

#define MOST_ROWS (STRIDE_Y < 2 ? 2 : STRIDE_Y)

typedef struct {
    intv offsets[ROW_VECTORS];  // Of each lane's first tap, from its vector's start.
    intv weights[ROW_VECTORS];
    int starts[ROW_VECTORS];    // From `first`.
    int vectors;
    int first, length;          // The source columns that the strip reads.
    int reach;                  // The largest offset.
} Columns;

typedef struct {
    ushort sums[MAX_SOURCE_WIDTH + 320];  // Room to overshoot, and keeps the rows in different cache sets.
} __attribute__((aligned(64))) BlendedRow;

// `left` is the first column of the level that the strip needs.
static void find_columns(Columns *columns, const Level level, __global const Tap *taps, int left, int vectors)
{
    int first = INT_MAX, last = 0, reach = 0;
    for (int vector = 0; vector < vectors; vector++) {
        int indices[LANES], weights[LANES], start = INT_MAX, end = 0;
        for (int lane = 0; lane < LANES; lane++) {
            const Tap tap = COLUMN_TAP(level, left + vector * LANES + lane);
            indices[lane] = tap.index;
            weights[lane] = tap.weight;
            start = min(start, tap.index);
            end = max(end, tap.index);
        }
        columns->offsets[vector] = load_lanes(indices) - start;
        columns->weights[vector] = load_lanes(weights);
        columns->starts[vector] = start;
        first = min(first, start);
        last = max(last, end);
        reach = max(reach, end - start);
    }
    for (int vector = 0; vector < vectors; vector++)
        columns->starts[vector] -= first;
    columns->vectors = vectors;
    columns->first = first;
    columns->length = last + 2 - first;
    columns->reach = reach;
}

INLINE void blend_rows(BlendedRow *blended, __global const uchar *source, int width, const Columns *columns, Tap row)
{
    __global const uchar *upper = source + (row.index * width + columns->first);
    __global const uchar *lower = upper + (row.weight > 0 ? width : 0);
    const long length = columns->length;
    for (long x = 0; x < length; x += 32)
#pragma unroll
        for (int part = 0; part < 32; part += 16)
            store_vector(16, convert_ushort16(load_vector(16, upper + x + part)) * (ushort)(256 - row.weight)
                                 + convert_ushort16(load_vector(16, lower + x + part)) * (ushort)row.weight,
                         blended->sums + x + part);
}

INLINE intv load_pairs(const ushort *sums)
{
    return UNALIGNED(const, intv, sums);
}

// For offsets below 2 * LANES. Other lanes get some pair.
INLINE intv nearby_pairs(const ushort *sums, intv offsets)
{
    const intv even = load_pairs(sums), odd = load_pairs(sums + 1);
    const intv lanes = offsets >> 1;
    return (offsets & 1) != 0 ? permuted(odd, lanes) : permuted(even, lanes);
}

// Makes `count` rows, at most MOST_ROWS, which lie CHANNELS rows apart in `pixels`.
INLINE void resize_rows(floatv *pixels, __global const uchar *source, const Level level, const Columns *columns,
                        __global const Tap *rows, int count)
{
    BlendedRow blended[MOST_ROWS];
    for (int row = 0; row < count; row++)
        blend_rows(blended + row, source, level.source_width, columns, rows[row]);

#define FOR_EACH_ROW UNROLLED (int row = 0; row < MOST_ROWS; row++) if (row < count)
    for (int vector = 0; vector < columns->vectors; vector++) {
        const intv offsets = columns->offsets[vector], weight = columns->weights[vector];
        const long start = columns->starts[vector];
        intv pairs[MOST_ROWS];
        FOR_EACH_ROW pairs[row] = nearby_pairs(blended[row].sums + start, offsets);
        for (int skipped = 2 * LANES; skipped <= columns->reach; skipped += 2 * LANES)
            FOR_EACH_ROW
                pairs[row] = offsets >= skipped ? nearby_pairs(blended[row].sums + start + skipped, offsets) : pairs[row];
        FOR_EACH_ROW {
            const intv left = pairs[row] & 0xffff, right = WIDE(as_int)(WIDE(as_uint)(pairs[row]) >> 16);
            intv pixel = ((left << 8) + (right - left) * weight + 32768) >> 16;
            if (CONSTANT_BORDER)
                pixel = (weight | rows[row].weight) < 0 ? (intv)level.border_value : pixel;
            pixels[row * CHANNELS * ROW_VECTORS + vector] = intensity(pixel);
        }
    }
}
