// Images as rows of bytes: pixel (x, y) of frame f is byte `offset + f * stride + y * width + x`.

#define IMAGE_PARAMETERS(name) __global uchar *name##_memory, int name##_offset, int name##_stride, int2 name##_size
#define IMAGE(name, frame) (name##_memory + name##_offset + (size_t)(frame) * name##_stride)

// A border is given as `fill`: the constant that lies outside the image, or REPLICATE.
#define REPLICATE (-1)

static bool is_filled(int position, int extent, int fill)
{
    return fill != REPLICATE && (uint)position >= (uint)extent;
}

#if LANES > 1

// Stores no more than `count` bytes: what follows a row belongs to another item.
static void store_bytes(uchar16 bytes, __global uchar *to, int count)
{
    if (count >= 16) {
        UNALIGNED(__global, uchar16, to) = bytes;
        return;
    }
    uchar spilled[16];
    vstore16(bytes, 0, spilled);
    for (int i = 0; i < count; i++)
        to[i] = spilled[i];
}

#endif
