#include <stdbool.h>

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef struct { u16 x, y; } ushort2;
typedef struct { u32 x, y; } uint2;
typedef struct { u32 x, y, z, w; } uint4;
typedef struct { float x, y; } float2;
typedef struct { double x, y; } double2;

// Reading <math.h> would take as long as compiling a kernel.
#define ONE(f) double f(double); float f##f(float);
#define TWO(f) double f(double, double); float f##f(float, float);
ONE(fabs) ONE(sqrt) ONE(cbrt) ONE(floor) ONE(ceil) ONE(trunc) ONE(rint) ONE(erf) ONE(erfc) ONE(tgamma) ONE(lgamma)
ONE(exp) ONE(exp2) ONE(exp10) ONE(expm1) ONE(log) ONE(log2) ONE(log10) ONE(log1p)
ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan) ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh)
TWO(fmod) TWO(hypot) TWO(atan2) TWO(pow) TWO(remainder) TWO(copysign)
double fma(double, double, double);
float fmaf(float, float, float);

#define PUN(from, to, x) ((union { from a; to b; }){.a = (x)}.b)

static const struct thread* self;

// The angle is brought within a quarter turn exactly, before it is multiplied by pi.
static inline double sin_pi(double x) {
  double r = remainder(x, 2);
  r = fabs(r) > 0.5 ? copysign(1, r) - r : r;
  return r == 0 ? copysign(0, x) : sin(3.14159265358979323846 * r);
}

static inline double cos_pi(double x) { return sin_pi(0.5 - fabs(remainder(x, 2))); }
