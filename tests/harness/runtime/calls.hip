// One case for each family of HIP's calls, chosen by the first argument. Structs and enums are the real headers'.
#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <cstring>
#include <thread>

#define EXPECT(holds) \
    if (!(holds)) std::fprintf(stderr, "line %d: %s\n", __LINE__, #holds), std::exit(3)
#define OK(call) EXPECT((call) == hipSuccess)

struct node {
    int value;
    node* next;
};
struct mixed {
    char tag;
    double factor;
    int* out;
};

__device__ int counter = 40;
__constant__ int table[4];
__managed__ int shared_with_host = 5;

extern "C" __global__ void add(int* x, int amount) { x[blockIdx.x * blockDim.x + threadIdx.x] += amount; }  // add
__global__ void fill(int* x, int value) { x[threadIdx.x] = value; }
__global__ void by_value(char first, mixed m, short last) { *m.out = first + m.tag * m.factor + last; }
__global__ void use_variables() { counter += table[2], shared_with_host *= 2; }
__global__ void __launch_bounds__(64) narrow() {}
__global__ void walk(node* const* heads, int* sums) {
    int sum = 0;
    for (node* n = heads[threadIdx.x]; n; n = n->next) sum += n->value;
    sums[threadIdx.x] = sum;
}
__global__ void reverse(int* x) {
    extern __shared__ int dynamic[];
    __shared__ int fixed[256];
    dynamic[threadIdx.x] = fixed[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = dynamic[blockDim.x - 1 - threadIdx.x] + fixed[0];
}
__global__ void race(int* x) {
    __shared__ int s[256];
    s[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = s[255 - threadIdx.x];  // race
}
__global__ void speak(int limit) {
    printf("thread %d of %s\n", int(threadIdx.x), "two");
    assert(int(threadIdx.x) < limit);  // assertion
}

int* zeros(int count) {
    int* x;
    OK(hipMalloc(&x, count * sizeof(int)));  // allocation
    OK(hipMemset(x, 0, count * sizeof(int)));
    return x;
}

int fetch(const int* x) {
    int value;
    OK(hipMemcpy(&value, x, sizeof value, hipMemcpyDeviceToHost));
    return value;
}

int attribute(hipDeviceAttribute_t which) {
    int value;
    OK(hipDeviceGetAttribute(&value, which, 0));
    return value;
}

void device() {
    int count, major, minor;
    char name[5];
    hipDeviceProp_t p;
    OK(hipGetDeviceCount(&count));
    OK(hipGetDeviceProperties(&p, 0));
    OK(hipDeviceComputeCapability(&major, &minor, 0));
    OK(hipDeviceGetName(name, sizeof name, 0));
    EXPECT(count == 1 && major == p.major && minor == p.minor && !std::strncmp(name, p.name, 4) && !name[4]);
    EXPECT(attribute(hipDeviceAttributeWarpSize) == p.warpSize);
    EXPECT(attribute(hipDeviceAttributeMultiprocessorCount) == p.multiProcessorCount);
    EXPECT(attribute(hipDeviceAttributeMaxSharedMemoryPerBlock) == p.sharedMemPerBlock);
    EXPECT(attribute(hipDeviceAttributeMaxSharedMemoryPerMultiprocessor) == p.maxSharedMemoryPerMultiProcessor);
    EXPECT(attribute(hipDeviceAttributeMaxThreadsPerMultiProcessor) == p.maxThreadsPerMultiProcessor);
    EXPECT(attribute(hipDeviceAttributeMaxBlockDimZ) == 1024 && p.maxThreadsDim[2] == 1024);
    EXPECT(attribute(hipDeviceAttributeManagedMemory) && p.managedMemory && p.canMapHostMemory && p.arch.hasWarpShuffle);
    EXPECT(!attribute(hipDeviceAttributeImageSupport) && !p.arch.hasDynamicParallelism);
    std::printf("%s %d.%d %d %zu %d\n", p.gcnArchName, major, minor, p.warpSize, p.sharedMemPerBlock, p.multiProcessorCount);
}

void errors() {
    int *x = zeros(64), local;
    void* huge;
    EXPECT(hipSetDevice(1) == hipErrorInvalidDevice);
    OK(hipSetDevice(0));
    std::thread([] { OK(hipPeekAtLastError()); }).join();
    EXPECT(hipPeekAtLastError() == hipErrorInvalidDevice && hipGetLastError() == hipErrorInvalidDevice);
    OK(hipGetLastError());
    EXPECT(hipMalloc(&huge, size_t(1) << 60) == hipErrorOutOfMemory);
    EXPECT(hipMalloc(nullptr, 4) == hipErrorInvalidValue && hipFree(&local) == hipErrorInvalidValue);
    EXPECT(hipMemcpy(x, nullptr, 4, hipMemcpyHostToDevice) == hipErrorInvalidValue);
    EXPECT(hipMemcpy(x, &local, 4, hipMemcpyKind(9)) == hipErrorInvalidMemcpyDirection);
    EXPECT(hipMemcpy2D(x, 4, x + 32, 8, 8, 2, hipMemcpyDefault) == hipErrorInvalidPitchValue);
    EXPECT(hipMemcpyToSymbol(&local, &local, 4) == hipErrorInvalidSymbol);
    add<<<1, 2048>>>(x, 1);
    EXPECT(hipGetLastError() == hipErrorInvalidConfiguration);
    add<<<0, 64>>>(x, 1);
    EXPECT(hipGetLastError() == hipErrorInvalidConfiguration);
    add<<<1, 64, 1 << 20>>>(x, 1);
    EXPECT(hipGetLastError() == hipErrorInvalidValue && fetch(x) == 0);
    narrow<<<1, 128>>>();
    EXPECT(hipGetLastError() == hipErrorLaunchFailure);
    EXPECT(!std::strcmp(hipGetErrorName(hipErrorNotReady), "hipErrorNotReady"));
    EXPECT(!std::strcmp(hipGetErrorName(hipErrorIllegalState), "hipErrorIllegalState"));
    EXPECT(!std::strcmp(hipGetErrorString(hipErrorOutOfMemory), "out of memory"));
}

void host_memory() {
    int *pinned, *managed, *mapped, own[80] = {};
    size_t before, after, total;
    hipPointerAttribute_t about;
    OK(hipHostMalloc(&pinned, 256));
    OK(hipMallocManaged(&managed, 256));
    OK(hipHostRegister(own + 8, 256, 0));
    EXPECT(hipHostRegister(own + 9, 4, 0) == hipErrorHostMemoryAlreadyRegistered);
    OK(hipHostGetDevicePointer((void**)&mapped, own + 8, 0));
    OK(hipMemPrefetchAsync(managed, 256, 0));
    for (int* x : {pinned, managed, mapped}) {
        for (int i = 0; i < 64; ++i) x[i] = i;
        add<<<2, 32>>>(x, 100);
        OK(hipDeviceSynchronize());
        EXPECT(x[0] == 100 && x[63] == 163);
    }
    EXPECT(!own[7] && !own[72]);
    OK(hipMemGetInfo(&before, &total));
    int* x = zeros(1024);
    OK(hipMemGetInfo(&after, &total));
    EXPECT(before - after == 4096);
    const auto type_of = [&](void* address) {
        OK(hipPointerGetAttributes(&about, address));
        return *reinterpret_cast<hipMemoryType*>(&about);  // HIP 6 renamed this member
    };
    EXPECT(type_of(x + 5) == hipMemoryTypeDevice && type_of(pinned) == hipMemoryTypeHost && about.hostPointer == pinned);
    OK(hipPointerGetAttribute(&mapped, HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, x + 5));
    EXPECT(mapped == x);
    type_of(managed);
    EXPECT(about.isManaged);
    OK(hipHostUnregister(own + 8));
    OK(hipHostFree(pinned));
    OK(hipFree(managed));
}

void copies() {
    int source[2][3][4], back[2][3][4] = {}, *rows;
    for (int i = 0; i < 24; ++i) (&source[0][0][0])[i] = i;
    size_t pitch;
    OK(hipMallocPitch((void**)&rows, &pitch, 16, 6));
    OK(hipMemcpy2D(rows, pitch, source, 16, 16, 6, hipMemcpyHostToDevice));
    OK(hipMemset2D(rows + 1, pitch, 1, 4, 2));
    OK(hipMemcpy2DAsync(back, 16, rows + 1, pitch, 8, 3, hipMemcpyDeviceToHost));
    EXPECT(back[0][1][0] == 0x01010101 && back[0][1][1] == 6 && back[0][2][0] == 9 && !back[0][1][2]);

    hipPitchedPtr volume;
    OK(hipMalloc3D(&volume, {16, 3, 2}));
    OK(hipMemset3D(volume, 0xff, {16, 3, 2}));
    hipMemcpy3DParms in = {}, out = {};
    in.srcPtr = {source, 16, 16, 3}, in.srcPos = {4, 1, 0}, in.dstPtr = volume, in.extent = {8, 2, 2};
    out.srcPtr = volume, out.dstPtr = {back, 16, 16, 3}, out.extent = {16, 3, 2};
    in.kind = out.kind = hipMemcpyDefault;
    OK(hipMemcpy3D(&in));
    OK(hipMemcpy3DAsync(&out));
    EXPECT(back[0][0][0] == 5 && back[1][1][1] == 22 && back[1][1][2] == -1 && back[1][2][0] == -1);

    hip_Memcpy2D part = {};
    part.srcMemoryType = hipMemoryTypeHost, part.srcHost = source, part.srcPitch = 16, part.srcY = 4, part.srcXInBytes = 8;
    part.dstMemoryType = hipMemoryTypeDevice, part.dstDevice = rows, part.dstPitch = pitch;
    part.WidthInBytes = 4, part.Height = 2;
    OK(hipMemcpyParam2D(&part));
    EXPECT(fetch(rows) == 18 && fetch(rows + pitch / 4) == 22);

    HIP_MEMCPY3D block = {};
    block.srcMemoryType = hipMemoryTypeHost, block.srcHost = source, block.srcPitch = 16, block.srcHeight = 3;
    block.dstMemoryType = hipMemoryTypeDevice, block.dstDevice = rows, block.dstPitch = pitch, block.dstHeight = 1;
    block.srcY = 2, block.WidthInBytes = 4, block.Height = 1, block.Depth = 2;
    OK(hipDrvMemcpy3D(&block));
    EXPECT(fetch(rows) == 8 && fetch(rows + pitch / 4) == 20);

    int* x = zeros(8);
    OK(hipMemsetD32(x, 0x01020304, 2));
    OK(hipMemsetD16(x + 2, 0x0506, 1));
    OK(hipMemcpyDtoD(x + 4, x + 1, 8));
    EXPECT(fetch(x + 4) == 0x01020304 && fetch(x + 5) == 0x0506);
}

void launches() {
    int* x = zeros(256);
    by_value<<<1, 1>>>(1, mixed{2, 10.0, x}, 300);
    EXPECT(fetch(x) == 321);
    int amount = 9;
    void* arguments[] = {&x, &amount};
    OK(hipLaunchKernel((const void*)add, dim3(2), dim3(64), arguments, 0, hipStreamPerThread));
    hipLaunchKernelGGL(reverse, 1, 256, 1024, 0, x);
    EXPECT(fetch(x) == 330 && fetch(x + 255) == 660);

    node *heads[2] = {}, **on_device;
    for (int i = 1; i <= 6; ++i) {
        const node next = {i, heads[i % 2]};
        OK(hipMalloc(&heads[i % 2], sizeof next));
        OK(hipMemcpy(heads[i % 2], &next, sizeof next, hipMemcpyHostToDevice));
    }
    OK(hipMalloc(&on_device, sizeof heads));
    OK(hipMemcpy(on_device, heads, sizeof heads, hipMemcpyHostToDevice));
    walk<<<1, 2>>>(on_device, x);
    EXPECT(fetch(x) == 12 && fetch(x + 1) == 9);
}

void variables() {
    int value = 2, *address;
    size_t size;
    OK(hipMemcpyToSymbol(HIP_SYMBOL(table), &value, 4, 8));
    shared_with_host += 1;
    use_variables<<<1, 1>>>();
    OK(hipGetSymbolAddress((void**)&address, HIP_SYMBOL(counter)));
    OK(hipGetSymbolSize(&size, HIP_SYMBOL(table)));
    add<<<1, 1>>>(address, 100);
    OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), 4));
    EXPECT(value == 142 && size == 16 && shared_with_host == 12);
    OK(hipDeviceReset());
    OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(counter), 4));
    EXPECT(value == 40);
}

void streams() {
    hipStream_t stream;
    hipEvent_t start, stop, untimed;
    int *x, priority, called = 0;
    float milliseconds;
    OK(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, -1));
    OK(hipStreamGetPriority(stream, &priority));
    OK(hipEventCreate(&start));
    OK(hipEventCreate(&stop));
    OK(hipEventCreateWithFlags(&untimed, hipEventDisableTiming));
    EXPECT(hipEventElapsedTime(&milliseconds, start, stop) == hipErrorInvalidHandle);
    OK(hipMallocAsync((void**)&x, 256, stream));
    OK(hipEventRecord(start, stream));
    fill<<<1, 64, 0, stream>>>(x, 7);
    OK(hipEventRecord(stop, stream));
    OK(hipEventRecord(untimed, stream));
    OK(hipStreamWaitEvent(nullptr, stop, 0));
    OK(hipStreamAddCallback(stream, [](hipStream_t, hipError_t, void* data) { ++*(int*)data; }, &called, 0));
    OK(hipStreamSynchronize(stream));
    for (int twice = 0; twice < 2; ++twice) OK(hipEventElapsedTime(&milliseconds, start, stop));
    EXPECT(milliseconds > 0 && called == 1 && priority == -1 && fetch(x + 63) == 7);
    EXPECT(hipEventElapsedTime(&milliseconds, start, untimed) == hipErrorInvalidHandle);
    OK(hipFreeAsync(x, stream));
    OK(hipStreamDestroy(stream));
    EXPECT(hipStreamQuery(stream) != hipSuccess);
}

void functions() {
    hipFuncAttributes about;
    int blocks, grid, block;
    OK(hipFuncGetAttributes(&about, (const void*)reverse));
    EXPECT(about.sharedSizeBytes == 1024 && about.maxThreadsPerBlock == 1024 && about.numRegs > 0);
    OK(hipFuncSetAttribute((const void*)reverse, hipFuncAttributeMaxDynamicSharedMemorySize, 4096));
    EXPECT(hipFuncSetAttribute((const void*)reverse, hipFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, fill, 256, 0));
    EXPECT(blocks * 256 == attribute(hipDeviceAttributeMaxThreadsPerMultiProcessor));
    const int third = attribute(hipDeviceAttributeMaxSharedMemoryPerBlock) / 3;
    OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 256, third));
    EXPECT(blocks == 2);
    OK(hipOccupancyMaxPotentialBlockSize(&grid, &block, narrow, 0, 0));
    EXPECT(block == 64 && grid == 32 * attribute(hipDeviceAttributeMultiprocessorCount));
}

void module(const char* file) {
    hipModule_t module;
    hipFunction_t function;
    hipDeviceptr_t bias;
    size_t size;
    EXPECT(hipModuleLoad(&module, "absent.co") == hipErrorFileNotFound);
    OK(hipModuleLoad(&module, file));
    EXPECT(hipModuleGetFunction(&function, module, "absent") == hipErrorNotFound);
    OK(hipModuleGetFunction(&function, module, "k"));
    OK(hipModuleGetGlobal(&bias, &size, module, "bias"));
    fill<<<1, 1>>>((int*)bias, 1000);
    struct {
        int* x;
        int amount;
    } block = {zeros(1), 1};
    void *pointers[] = {&block.x, &block.amount}, *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &block,
                                                               HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_END};
    size = sizeof block;
    OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
    OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
    EXPECT(fetch(block.x) == 2002);
    OK(hipModuleUnload(module));
}

void threads_and_children() {
    if (!fork()) launches(), std::exit(0);
    int status;
    wait(&status);
    EXPECT(status == 0);
    std::thread workers[4];
    for (auto& worker : workers) worker = std::thread(launches);
    for (auto& worker : workers) worker.join();
}

void benchmark() {
    int *same = zeros(64), *growing = zeros(64);
    for (int turn = 0; turn < 50; ++turn) fill<<<1, 64>>>(same, 3);
    for (int turn = 0; turn < 50; ++turn) {
        OK(hipMemset(growing, 0, 256));
        add<<<1, 64>>>(growing, 4);
    }
    std::printf("%d %d\n", fetch(same), fetch(growing));
}

void accumulate() {
    int* x = zeros(64);
    for (int turn = 0; turn < 10; ++turn) add<<<1, 64>>>(x, 1);
    std::printf("%d\n", fetch(x));
}

void faults(const char* name) {
    const auto is = [&](const char* other) { return !std::strcmp(name, other) || !std::strcmp(name, "all"); };
    int *x = zeros(256), *freed = zeros(64), host[512] = {};
    OK(hipFree(freed));  // free
    std::puts("before");
    if (is("race")) race<<<1, 256>>>(x);                                               // race launch
    if (is("past_the_end")) add<<<5, 64>>>(x, 1);                                      // past_the_end
    if (is("long_copy")) (void)hipMemcpy(x + 1, host, 1024, hipMemcpyHostToDevice);    // long_copy
    if (is("long_set")) (void)hipMemset(x, 0, 1025);                                   // long_set
    if (is("long_symbol")) (void)hipMemcpyToSymbol(HIP_SYMBOL(table), host, 20);       // long_symbol
    if (is("wild_host")) (void)hipMemcpy((void*)4096, x, 4, hipMemcpyDeviceToHost);    // wild_host
    if (is("host_pointer")) add<<<1, 1>>>(host, 1);                                    // host_pointer
    if (is("freed_in_kernel")) add<<<1, 64>>>(freed, 1);                               // freed_in_kernel
    if (is("freed_in_copy")) (void)hipMemcpy(host, freed, 4, hipMemcpyDeviceToHost);   // freed_in_copy
    if (is("freed_twice")) (void)hipFree(freed);                                       // freed_twice
    std::puts("after");
}

int main(int, char** words) {
    const auto is = [&](const char* name) { return !std::strcmp(words[1], name); };
    hipGraph_t graph;
    if (is("device")) device();
    else if (is("calls")) errors(), host_memory(), copies(), launches(), streams(), functions(), variables();
    else if (is("module")) module(words[2]);
    else if (is("threads")) threads_and_children();
    else if (is("benchmark")) benchmark();
    else if (is("accumulate")) accumulate();
    else if (is("fault")) faults(words[2]);
    else if (is("speak")) std::puts("host"), speak<<<1, 2>>>(std::atoi(words[2])), std::puts("host again");
    else if (is("graph")) (void)hipGraphCreate(&graph, 0);  // graph
    else if (is("crash")) *zeros(1) = 1;
    else return std::atoi(words[1]);
}
