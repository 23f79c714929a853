// A stand-in for libOpenCL: the real one, but its devices are GPUs that allow a kernel KERNEL_THREADS, and have f64 if HAS_DOUBLE.

#include <dlfcn.h>
#include <stddef.h>

enum { DEVICE_TYPE = 0x1000, DOUBLE_FP_CONFIG = 0x1032, KERNEL_WORK_GROUP_SIZE = 0x11B0, GPU = 4, INVALID_WORK_GROUP_SIZE = -54 };

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

int clGetDeviceInfo(void* device, unsigned name, size_t size, unsigned long* value, size_t* written) {
    int code = REAL(clGetDeviceInfo)(device, name, size, value, written);
    if (value && name == DEVICE_TYPE) *value = GPU;
    if (value && name == DOUBLE_FP_CONFIG && !HAS_DOUBLE) *value = 0;
    return code;
}

int clGetKernelWorkGroupInfo(void* kernel, void* device, unsigned name, size_t size, size_t* value, size_t* written) {
    int code = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, written);
    if (value && name == KERNEL_WORK_GROUP_SIZE) *value = KERNEL_THREADS;
    return code;
}

int clEnqueueNDRangeKernel(void* queue, void* kernel, unsigned rank, const size_t* offset, const size_t* all, const size_t* group,
                           unsigned waits, const void* events, void* event) {
    if (group[0] > KERNEL_THREADS) return INVALID_WORK_GROUP_SIZE;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, all, group, waits, events, event);
}
