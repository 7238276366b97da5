// The forms in which a CPU's blocks kernel hands the features to the scorer. Include x86.h first.

// A block's rough copy: its values as bytes, in ROUGH_SCALE-ths, four to an int. They lie as the floats do.
#if defined(X86) && ROUGH_SCALE
#define ROUGH_LENGTH (BLOCK_LENGTH / 4)
#endif

// Beside a rough copy few floats are ever read. So where a vector fills a cache line, they are streamed past the
// cache. That takes whole lines, and leaves a gap after each strip's blocks.
#define NO_FLOATS 0
#define CACHED_FLOATS 1
#define STREAMED_FLOATS 2
#ifdef ROUGH_LENGTH
#define FLOATS (ROUGH_ONLY ? NO_FLOATS : LANES == 16 ? STREAMED_FLOATS : CACHED_FLOATS)
#else
#define FLOATS CACHED_FLOATS
#endif

#if FLOATS == STREAMED_FLOATS
#define PAST_GAPS(column) ((column) + (column) / STRIP_BLOCKS * (PARTS_X - 1))
#else
#define PAST_GAPS(column) (column)
#endif
