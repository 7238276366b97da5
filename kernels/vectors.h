// Types of LANES elements: vectors in the CPU form of a kernel, scalars in the GPU form.

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

// As vload and vstore, which PoCL compiles piece by piece where one unaligned move would do.
#if LANES > 1 && defined(__clang__)
#define load_vector(length, pointer) ({ \
    __typeof__(PASTE(vload, length)(0, pointer)) loaded_; __builtin_memcpy(&loaded_, pointer, sizeof loaded_); loaded_; })
#define store_vector(length, value, pointer) ({ \
    __typeof__(PASTE(vload, length)(0, pointer)) stored_ = (value); __builtin_memcpy(pointer, &stored_, sizeof stored_); })
#else
#define load_vector(length, pointer) PASTE(vload, length)(0, pointer)
#define store_vector(length, value, pointer) PASTE(vstore, length)(value, 0, pointer)
#endif

#if LANES == 1
#define WIDE(name) name
#define load_lanes(pointer) (*(pointer))
#define store_lanes(value, pointer) (*(pointer) = (value))
#else
#define WIDE(name) PASTE(name, LANES)
#define load_lanes(pointer) load_vector(LANES, pointer)
#define store_lanes(value, pointer) store_vector(LANES, value, pointer)
#endif

typedef WIDE(float) floatv;
typedef WIDE(int) intv;
typedef WIDE(uint) uintv;

#define convert_floatv WIDE(convert_float)
#define convert_intv WIDE(convert_int)

#define INLINE static inline __attribute__((always_inline))

// Asks a CPU to bring these bytes into its cache. OpenCL's own prefetch does nothing in PoCL.
INLINE void fetch_ahead(__global const void *start, int bytes)
{
#if defined(__clang__) && (defined(__x86_64__) || defined(__aarch64__))
    for (size_t line = (size_t)start & ~63; line < (size_t)start + bytes; line += 64)
        __builtin_prefetch((const void *)line);
#endif
}
