// A hit is one number that sorts as hits rank: by score, and then the earlier window first.

typedef ulong Hit;

static Hit hit_of(float score, int window)
{
    const uint bits = as_uint(score + 0.0f);  // The sum turns -0 into 0.
    return upsample(bits >> 31 ? ~bits : bits | 0x80000000u, ~(uint)window);
}

static float score_of(Hit hit)
{
    const uint bits = (uint)(hit >> 32);
    return as_float(bits >> 31 ? bits & 0x7fffffffu : ~bits);
}

static int window_of(Hit hit)
{
    return (int)~(uint)hit;
}
