// Kernels made of many small template functions, as in a performance-portability layer.
#include <hip/hip_runtime.h>

#include <utility>

template <int N> struct Series {
  __device__ static double at(double x) { return Series<N - 1>::at(x) * x + 1.0 / N; }
};
template <> struct Series<0> {
  __device__ static double at(double) { return 1; }
};

template <int Id, typename Body, int... Steps> __device__ void unroll(Body body, std::integer_sequence<int, Steps...>) {
  (body(std::integral_constant<int, Id + Steps>{}), ...);
}

template <int Id> __global__ void stencil(double *cells) {
  double sum = 0;
  unroll<Id>([&](auto step) { sum += Series<step.value % 8>::at(cells[threadIdx.x + step.value]); },
             std::make_integer_sequence<int, 24>{});
  cells[threadIdx.x] = sum;
}

template <int... Ids> void launch(double *cells, std::integer_sequence<int, Ids...>) {
  ((stencil<Ids><<<1, 64>>>(cells)), ...);
}

void run(double *cells) { launch(cells, std::make_integer_sequence<int, 64>{}); }
