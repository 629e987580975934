// y = a * x + y on the GPU. It starts, and says so, on a machine that has none.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <vector>

__global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}

static bool ok(hipError_t status) {
  if (status != hipSuccess) std::fprintf(stderr, "saxpy: %s\n", hipGetErrorString(status));
  return status == hipSuccess;
}

int main() {
  int gpus = 0;
  if (hipGetDeviceCount(&gpus) != hipSuccess || gpus == 0) {
    std::puts("saxpy: started; there is no GPU to run the kernel on");
    return 0;
  }
  const int n = 1 << 20;
  const size_t bytes = n * sizeof(float);
  std::vector<float> x(n), y(n, 1.0f);
  for (int i = 0; i < n; i++) x[i] = float(i);

  float *gpu_x, *gpu_y;
  if (!ok(hipMalloc(&gpu_x, bytes)) || !ok(hipMalloc(&gpu_y, bytes))) return 1;
  if (!ok(hipMemcpy(gpu_x, x.data(), bytes, hipMemcpyHostToDevice))) return 1;
  if (!ok(hipMemcpy(gpu_y, y.data(), bytes, hipMemcpyHostToDevice))) return 1;
  saxpy<<<n / 256, 256>>>(n, 2.0f, gpu_x, gpu_y);
  if (!ok(hipGetLastError()) || !ok(hipMemcpy(y.data(), gpu_y, bytes, hipMemcpyDeviceToHost))) return 1;

  int wrong = 0;
  for (int i = 0; i < n; i++) wrong += y[i] != 2.0f * float(i) + 1.0f;
  std::printf("saxpy: %d of %d results are wrong\n", wrong, n);
  return wrong != 0;
}
