// A stand-in for libcuda: one card, which checks what it is given and computes nothing. `nvidia.rs` defines the capitals.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, NO_BINARY_FOR_GPU = 209 };

// Each of these succeeds.
#define IGNORED(name) int name() { return 0; }
IGNORED(cuCtxSetCurrent) IGNORED(cuCtxPushCurrent_v2) IGNORED(cuCtxPopCurrent_v2) IGNORED(cuCtxSynchronize)
IGNORED(cuStreamDestroy_v2) IGNORED(cuStreamSynchronize) IGNORED(cuStreamWaitEvent) IGNORED(cuPointerGetAttribute)
IGNORED(cuEventDestroy_v2) IGNORED(cuEventRecord) IGNORED(cuEventSynchronize) IGNORED(cuModuleUnload)

// Each of these gives a handle.
#define HANDLE(name) int name(void** handle) { *handle = (void*)8; return 0; }
HANDLE(cuDevicePrimaryCtxRetain) HANDLE(cuCtxGetCurrent) HANDLE(cuStreamCreate) HANDLE(cuEventCreate) HANDLE(cuModuleGetFunction)

int cuInit(unsigned flags) { return START_CODE; }
int cuGetErrorName(int code, const char** name) { *name = NULL; return INVALID_VALUE; }
// NVRTC 13 asks for the driver's cache.
int cuGetExportTable(const void** table, const void* id) { *table = NULL; return INVALID_VALUE; }
int cuDriverGetVersion(int* version) { *version = DRIVER; return 0; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
int cuDeviceGet(int* device, int index) { *device = index; return 0; }
int cuDeviceGetName(char* name, int room, int device) { snprintf(name, room, "Stand-in"); return 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { *bytes = (size_t)4 << 30; return 0; }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    static const int attributes[128] = {
        [1] = 1024, [10] = 32, [13] = 1500000, [16] = 40, [36] = 7000000, [37] = 256, [38] = 4 << 20, [39] = UNIT_THREADS,
        [75] = ARCHITECTURE / 10, [76] = ARCHITECTURE % 10, [81] = SHARED_BYTES, [82] = 65536, [87] = 32, [97] = SHARED_BYTES, [106] = 16,
    };
    *value = attributes[attribute];
    return 0;
}

int cuMemAlloc_v2(void** pointer, size_t bytes) { return posix_memalign(pointer, 256, bytes); }
int cuMemHostAlloc(void** pointer, size_t bytes) { return posix_memalign(pointer, 256, bytes); }
int cuMemFree_v2(void* pointer) { free(pointer); return 0; }
int cuMemFreeHost(void* pointer) { free(pointer); return 0; }
int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); return 0; }
int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); return 0; }

// It takes machine code for this card, or PTX for one that is no newer.
int cuModuleLoadData(void** module, const unsigned char* image) {
    *module = (void*)8;
    if (memcmp(image, "\177ELF", 4) == 0) {
        // The architecture is in the header's flags, and moved by a byte with version 8 of the ABI.
        printf("loaded machine code\n");
        return image[image[8] < 8 ? 48 : 49] == ARCHITECTURE ? 0 : NO_BINARY_FOR_GPU;
    }
    const char* target = strstr((const char*)image, ".target sm_");
    printf("loaded PTX\n");
    return target && atoi(target + strlen(".target sm_")) <= ARCHITECTURE ? 0 : NO_BINARY_FOR_GPU;
}

int cuFuncSetAttribute(void* function, int attribute, int bytes) { return bytes <= SHARED_BYTES ? 0 : INVALID_VALUE; }

int cuLaunchKernel(void* function, unsigned groups, unsigned y, unsigned z, unsigned threads, unsigned b, unsigned c, unsigned bytes) {
    return threads <= 1024 && bytes <= SHARED_BYTES ? 0 : INVALID_VALUE;
}
