// Moves between the lanes of vectors. Clang compiles the portable forms lane by lane, so x86 has its own.

#if LANES == 16 && defined(__clang__) && defined(__AVX512F__)
#define X86_PERMUTE __builtin_ia32_permvarsi512
#elif LANES == 8 && defined(__clang__) && defined(__AVX2__)
#define X86_PERMUTE __builtin_ia32_permvarsi256
#endif

// Only the low bits of `lanes` count.
INLINE intv permuted(intv values, intv lanes)
{
#ifdef X86_PERMUTE
    return X86_PERMUTE(values, lanes);
#else
    return shuffle(values, WIDE(as_uint)(lanes));
#endif
}

// Stops the compiler from merging cheap shuffles into dear ones.
INLINE floatv settled(floatv values)
{
#ifdef X86_PERMUTE
    __asm__("" : "+v"(values));
#endif
    return values;
}

INLINE floatv next_lanes(floatv values)
{
#if LANES == 16
    return values.s123456789abcdef0;
#elif LANES == 8
    return values.s12345670;
#else
    return values.s1230;
#endif
}

// Element x of STRIDE_X vectors goes to lane x / STRIDE_X of planes[x % STRIDE_X].
INLINE void deinterleave(floatv *planes, const floatv *vectors)
{
    if (STRIDE_X & (STRIDE_X - 1)) {
        for (int x = 0; x < LANES * STRIDE_X; x++)
            ((float *)(planes + x % STRIDE_X))[x / STRIDE_X] = ((const float *)vectors)[x];
        return;
    }
    UNROLLED (int u = 0; u < STRIDE_X; u++)
        planes[u] = vectors[u];
    UNROLLED (int round = 1; round < STRIDE_X; round *= 2) {
        floatv split[STRIDE_X];
        UNROLLED (int pair = 0; pair < STRIDE_X / 2; pair++) {
            const floatv first = planes[2 * pair], second = planes[2 * pair + 1];
            split[pair] = settled((floatv)(first.even, second.even));
            split[pair + STRIDE_X / 2] = settled((floatv)(first.odd, second.odd));
        }
        UNROLLED (int u = 0; u < STRIDE_X; u++)
            planes[u] = split[u];
    }
}
