typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
// NVIDIA's compiler ignores a limit on registers if it is told the size of the work group.
#ifdef LIMITED_REGISTERS
#undef KERNEL
#define KERNEL(threads, groups) __kernel void
#endif
