// Stretches video's limited range, 16 to 235, over 0 to 255, in place, in the frames that `limited` flags.
// HOG takes a square root of the brightness, so a raised black would change the scores.
// A group takes RUN pixels. The flags, one int a frame, lie in the frames' own buffer.

KERNEL void stretch_range(__global uchar *upload, int flags_offset, int frames_offset, int pixels)
{
    const size_t frame = get_global_id(1);
    if (!((__global const int *)(upload + flags_offset))[frame])
        return;
    __global uchar *image = upload + frames_offset + frame * pixels;
    const int first = get_group_id(0) * RUN, end = min(first + RUN, pixels);
    for (long pixel = first + get_local_id(0); pixel < end; pixel += GROUP) {
        const uchar value = image[pixel];
        const ushort above_black = value < 16 ? 0 : value > 235 ? 219 : value - 16;
        image[pixel] = (ushort)(above_black * 85 + 36) / (ushort)73;
    }
}
