// The motion gate: marks the tiles in which a frame differs from the stream's reference picture.
// A marked tile is copied to the reference and the others are not, so that slow change adds up until it shows.
// One item a tile. `tile` is a multiple of 16, and only 16 of its rows are looked at, as memory is the limit.
// `active` is a row of 64 bits for each row of tiles. Without `compare`, every tile is copied.

#include "vectors.h"

#define DIFFERENCE 14  // Grey levels; more than sensor noise and compression cause.
#define RARITY 32      // A tile has changed if more than one pixel in this many differs.

KERNEL void changed_tiles(__global uchar *upload, int4 request, __global uchar *restrict reference, int width,
                          int height, int tile)
{
    __global const uchar *image = upload + request.s0;
    __global uint *active = (__global uint *)(upload + request.s1);
    const bool compare = request.s2;
    const int column = get_global_id(0), row = get_global_id(1), left = column * tile, top = row * tile;
    const int right = min(left + tile, width), bottom = min(top + tile, height);
    const int step = tile / 16, rows = (bottom - top + step - 1) / step;
    if (left >= width)
        return;
    const int whole = left + ((right - left) & ~15);

    if (compare) {
        short16 counts = 0;
        int count = 0;
        for (int y = top; y < bottom; y += step) {
            for (int x = left; x < whole; x += 16) {
                const uchar16 now = load_vector(16, image + y * width + x);
                const uchar16 then = load_vector(16, reference + y * width + x);
                counts -= convert_short16((now > then ? now - then : then - now) > (uchar)DIFFERENCE);
            }
            for (int x = whole; x < right; x++)
                count += abs_diff(image[y * width + x], reference[y * width + x]) > DIFFERENCE;
        }
        const short8 eight = counts.lo + counts.hi;
        const short4 four = eight.lo + eight.hi;
        if ((count + four.x + four.y + four.z + four.w) * RARITY <= (right - left) * rows)
            return;
        atomic_or(active + 2 * row + column / 32, 1u << (column % 32));
    }
    for (int y = top; y < bottom; y += step) {
        for (int x = left; x < whole; x += 16)
            store_vector(16, load_vector(16, image + y * width + x), reference + y * width + x);
        for (int x = whole; x < right; x++)
            reference[y * width + x] = image[y * width + x];
    }
}
