#include "gpu.h"

#define GLOBAL
#define THREAD ((u64)blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS ((u64)gridDim.x * blockDim.x)

#include "transfers.h"
