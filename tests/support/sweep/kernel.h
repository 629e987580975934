// The sweep sees that a speed-up has lost an option only if the option changes this code. So it uses much of the language.
#pragma once
#ifdef __HIP_DEVICE_COMPILE__
#include "gpu.h"
#else
#define FACTOR 1
#endif

enum Colour { RED, GREEN };
struct Mixed { char letter; double number; wchar_t wide; Colour colour; int tail[1]; };

template <class T> __attribute__((host)) __device__ T arithmetic(T a, T b) { return a * FACTOR / 3 + a * b - b + 0; }

__attribute__((host)) __device__ inline int logic(Mixed *mixed, int *number, float *other, int count) {
  int sum = sizeof(Mixed) + mixed->letter + mixed->wide + mixed->colour;
  *number = 1;
  *other = 2;
  for (int i = 0; i < count; ++i) sum += mixed->tail[i] * i;
  return sum + *number + (count + 1 > count) + (mixed == 0);
}

extern "C" __global__ void scale(float *x, Mixed *mixed, int *number, _Float16 *half) {
  *x = arithmetic(x[1], x[2]) + __builtin_sqrtf(x[3]) + logic(mixed, number, x + 4, number[1]);
  *half = half[1] * half[2] + half[3];
  __atomic_fetch_add(x + 5, 1.0f, __ATOMIC_RELAXED);
}
void run() { scale<<<1, 1>>>(0, 0, 0, 0); }

int count();
void use(void *);
extern "C" size_t strlen(const char *);
namespace inner { static int first = count(); }
static int second = count();
int zero;
thread_local int of_thread;

struct Shape {
  virtual ~Shape();
  virtual int sides() { return inner::first + second; }
};
Shape::~Shape() { use(this); }

double numbers(float a, double b, long double c, _Complex double z, _Float16 half) {
  return arithmetic(a, a + 1) + arithmetic(b, b + 1) + c * c + __real__(z * z / (z + 1)) + half * half * half + __builtin_sqrt(b);
}

int objects(Mixed *mixed, int *number, float *other) {
  static Shape kept;
  char buffer[64];
  use(buffer);
  Shape *made = new Shape(Shape());
  use(made);
  int sides = made->sides() + kept.sides();
  delete made;
  switch (count()) {
    case 0: return strlen("text");
    case 1: return of_thread;
    case 2: return logic(mixed, number, other, sides);
    case 3: return count();
    default: break;
  }
#ifdef __cpp_exceptions
  if (zero) throw sides;
#endif
  return sides;
}
