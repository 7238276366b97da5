// Gaussian pyramid levels: a 5x5 blur with the taps 1 4 6 4 1 and one truncating division, then sampling.
//
//   Half   out(x, y) = blur(2x + px, 2y + py), where p is 1 along an even side of the source, else 0
//   Orb    out(x, y) = blur(floor((x + 0.5) * ratio.x), floor((y + 0.5) * ratio.y))
//
// Images lie as byte_rows.h says, with sides of at most MAX_SIDE. The CPU form reads up to 31 bytes past a row's end.

#include "vectors.h"
#include "byte_rows.h"

#define BLUR(a, b, c, d, e) ((a) + (e) + (ushort)4 * ((b) + (d)) + (ushort)6 * (c))

// Tells the compiler when there is no constant border, which saves a select for each tap.
#define KNOWN(fill) (FILLED ? (fill) : REPLICATE)

static int orb_sample(int position, float ratio)
{
    return (int)((position + 0.5f) * ratio);
}

#if LANES > 1
#include "pyramid_rows.h"
#else
#include "pyramid_pixels.h"
#endif
