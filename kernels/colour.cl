// Interleaved blue, green and red bytes to grey, or to three planes. An item converts RUN pixels.

KERNEL void convert_colour(__global const uchar *restrict source, int source_offset, int pixels,
                           __global uchar *restrict target)
{
    const size_t frame = get_global_id(1);
    source += source_offset + frame * pixels * 3;
    target += frame * pixels * PLANES;
    const int first = get_global_id(0) * RUN, end = min(first + RUN, pixels);
    for (long pixel = first; pixel < end; pixel++) {
        const uchar blue = source[3 * pixel], green = source[3 * pixel + 1], red = source[3 * pixel + 2];
#if PLANES == 1
        target[pixel] = (3735 * blue + 19235 * green + 9798 * red + 16384) >> 15;  // As cv2.cvtColor rounds.
#else
        target[pixel] = blue;
        target[pixel + pixels] = green;
        target[pixel + 2L * pixels] = red;
#endif
    }
}
