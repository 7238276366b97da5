// The GPU form of pyramid.cl. A launch costs more than a level does, so one makes three Half levels: a group
// takes a tile of the third, and keeps in local memory the part of the two before it that the tile depends on.

#define FOOTPRINT(extent) (2 * (extent) + 3)
#define SECOND_WIDTH FOOTPRINT(TILE_WIDTH)
#define SECOND_HEIGHT FOOTPRINT(TILE_HEIGHT)
#define FIRST_WIDTH FOOTPRINT(SECOND_WIDTH)
#define FIRST_HEIGHT FOOTPRINT(SECOND_HEIGHT)
#define RUNS 3
#define RUN ((FIRST_HEIGHT + RUNS - 1) / RUNS)

// The blur along a row, in whichever address space. `row` starts at column `left` of an image `width` wide.
#define TAP(row, left, x, width) (is_filled(x, width, fill) ? fill : (row)[clamp(x, 0, (width) - 1) - (left)])
#define BLUR_ACROSS(row, left, x, width)                                                      \
    BLUR(TAP(row, left, (x) - 2, width), TAP(row, left, (x) - 1, width), TAP(row, left, x, width), \
         TAP(row, left, (x) + 1, width), TAP(row, left, (x) + 2, width))

static int blur_image_row(__global const uchar *image, int2 size, int x, int y, int fill)
{
    int sum = BLUR_ACROSS(image + clamp(y, 0, size.y - 1) * size.x, 0, x, size.x);
    return is_filled(y, size.y, fill) ? 16 * fill : sum;
}

static int2 halved(int2 size)
{
    return (size + 1) >> 1;
}

static int2 half_sample(int2 position, int2 source_size)
{
    return 2 * position + (~source_size & 1);
}

static bool is_within(int2 position, int2 corner, int2 end)
{
    return position.x >= corner.x && position.y >= corner.y && position.x < end.x && position.y < end.y;
}

// Blurs at `centre` of a level of `size`, of which `tile` holds the part from `corner` on.
static uchar blur_tile(__local const uchar *tile, int pitch, int2 corner, int2 size, int2 centre, int fill)
{
    int sums[5];
#pragma unroll
    for (int tap = 0; tap < 5; tap++) {
        int y = centre.y + tap - 2;
        int sum = BLUR_ACROSS(tile + (clamp(y, 0, size.y - 1) - corner.y) * pitch, corner.x, centre.x, size.x);
        sums[tap] = is_filled(y, size.y, fill) ? 16 * fill : sum;
    }
    return BLUR(sums[0], sums[1], sums[2], sums[3], sums[4]) >> 8;
}

// Footprints overlap. Of a level `depth` above the third, a group writes only what lies under its own tile.
static void store_if_owned(uchar value, __global uchar *level, int2 size, int2 position, int2 tile_corner, int depth)
{
    int2 end = min((tile_corner + (int2)(TILE_WIDTH, TILE_HEIGHT)) << depth, size);
    if (is_within(position, tile_corner << depth, end))
        level[position.y * size.x + position.x] = value;
}

// Makes `count` levels, 1 to 3, at `offsets` in `levels`.
KERNEL void halve_tiles(IMAGE_PARAMETERS(source), __global uchar *levels, int4 offsets, int stride, int count, int fill)
{
    __local uchar first[RUNS * RUN * FIRST_WIDTH], second[SECOND_HEIGHT * SECOND_WIDTH];
    __global const uchar *source = IMAGE(source, get_global_id(2));
    levels += get_global_id(2) * stride;
    fill = KNOWN(fill);
    int2 first_size = halved(source_size), second_size = halved(first_size), third_size = halved(second_size);
    int2 corner = (int2)(get_group_id(0) * TILE_WIDTH, get_group_id(1) * TILE_HEIGHT);
    int2 second_corner = half_sample(corner, second_size) - 2;
    int2 first_corner = half_sample(second_corner, first_size) - 2;

    // An item walks down a column, so that each pixel costs two row sums and not five.
    for (int job = get_local_id(0); job < RUNS * FIRST_WIDTH; job += GROUP) {
        int2 start = (int2)(job % FIRST_WIDTH, job / FIRST_WIDTH * RUN);
        int2 centre = half_sample(first_corner + start, source_size);
        int sums[FOOTPRINT(RUN)];
#pragma unroll
        for (int row = 0; row < FOOTPRINT(RUN); row++)
            sums[row] = blur_image_row(source, source_size, centre.x, centre.y + row - 2, fill);
#pragma unroll
        for (int row = 0; row < RUN; row++) {
            uchar value = BLUR(sums[2 * row], sums[2 * row + 1], sums[2 * row + 2], sums[2 * row + 3], sums[2 * row + 4]) >> 8;
            first[(start.y + row) * FIRST_WIDTH + start.x] = value;
            store_if_owned(value, levels + offsets.s0, first_size, first_corner + start + (int2)(0, row), corner, 2);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int job = get_local_id(0); count > 1 && job < SECOND_WIDTH * SECOND_HEIGHT; job += GROUP) {
        int2 position = second_corner + (int2)(job % SECOND_WIDTH, job / SECOND_WIDTH);
        if (is_within(position, (int2)0, second_size)) {
            second[job] = blur_tile(first, FIRST_WIDTH, first_corner, first_size, half_sample(position, first_size), fill);
            store_if_owned(second[job], levels + offsets.s1, second_size, position, corner, 1);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int job = get_local_id(0); count > 2 && job < TILE_WIDTH * TILE_HEIGHT; job += GROUP) {
        int2 position = corner + (int2)(job % TILE_WIDTH, job / TILE_WIDTH);
        if (is_within(position, corner, third_size))
            levels[offsets.s2 + position.y * third_size.x + position.x] =
                blur_tile(second, SECOND_WIDTH, second_corner, second_size, half_sample(position, second_size), fill);
    }
}

KERNEL void shrink_pixels(IMAGE_PARAMETERS(source), IMAGE_PARAMETERS(level), int fill, float2 ratio)
{
    int x = get_global_id(0), y = get_global_id(1), frame = get_global_id(2);
    if (x >= level_size.x || y >= level_size.y)
        return;
    int sums[5];
#pragma unroll
    for (int tap = 0; tap < 5; tap++)
        sums[tap] = blur_image_row(IMAGE(source, frame), source_size, orb_sample(x, ratio.x), orb_sample(y, ratio.y) + tap - 2, KNOWN(fill));
    IMAGE(level, frame)[y * level_size.x + x] = BLUR(sums[0], sums[1], sums[2], sums[3], sums[4]) >> 8;
}
