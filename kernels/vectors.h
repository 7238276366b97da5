// Types of LANES elements: vectors in the CPU form of a kernel, scalars in the GPU form.

#define PASTE_(a, b) a##b
#define PASTE(a, b) PASTE_(a, b)

#if LANES == 1
#define WIDE(name) name
#define load_lanes(pointer) (*(pointer))
#define store_lanes(value, pointer) (*(pointer) = (value))
#else
#define WIDE(name) PASTE(name, LANES)
#define load_lanes(pointer) WIDE(vload)(0, pointer)
#define store_lanes(value, pointer) WIDE(vstore)(value, 0, pointer)
#endif

typedef WIDE(float) floatv;
typedef WIDE(int) intv;
typedef WIDE(uint) uintv;

#define convert_floatv WIDE(convert_float)
#define convert_intv WIDE(convert_int)
