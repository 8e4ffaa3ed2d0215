// Counts the primes below two million on the first OpenCL device, and checks the count with a sieve.
// Nothing here is particular to Ferrocl. Build with: cc count-primes.c -lOpenCL

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { LIMIT = 2000000, GROUP = 128 };

static const char *source =
    "kernel void count_primes(global uint *total, local uint *counts) {\n"
    "    uint n = get_global_id(0), me = get_local_id(0);\n"
    "    bool prime = n == 2 || (n > 2 && n % 2 == 1);\n"
    "    for (uint divisor = 3; prime && divisor * divisor <= n; divisor += 2)\n"
    "        prime = n % divisor != 0;\n"
    "    counts[me] = prime;\n"
    "    for (uint reach = get_local_size(0) / 2; reach > 0; reach /= 2) {\n"
    "        barrier(CLK_LOCAL_MEM_FENCE);\n"
    "        if (me < reach)\n"
    "            counts[me] += counts[me + reach];\n"
    "    }\n"
    "    if (me == 0)\n"
    "        atomic_add(total, counts[0]);\n"
    "}\n";

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with OpenCL error %d\n", what, status);
        exit(EXIT_FAILURE);
    }
}

static cl_uint sieve(void) {
    static char composite[LIMIT];
    cl_uint count = 0;
    for (long n = 2; n < LIMIT; n++) {
        if (composite[n])
            continue;
        count++;
        for (long multiple = n * n; multiple < LIMIT; multiple += n)
            composite[multiple] = 1;
    }
    return count;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    check(clGetPlatformIDs(1, &platform, NULL), "Finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "Finding a device");
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "Naming the device");
    printf("Device: %s\n", name);

    cl_int status;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "Creating a context");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "Creating a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "Creating the program");
    status = clBuildProgram(program, 1, &device, NULL, NULL, NULL);
    if (status != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fprintf(stderr, "%s\n", log);
    }
    check(status, "Building the program");
    cl_kernel kernel = clCreateKernel(program, "count_primes", &status);
    check(status, "Creating the kernel");

    cl_uint count = 0;
    cl_mem total = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof count, &count, &status);
    check(status, "Creating a buffer");
    check(clSetKernelArg(kernel, 0, sizeof total, &total), "Passing the buffer");
    check(clSetKernelArg(kernel, 1, GROUP * sizeof count, NULL), "Passing local memory");
    size_t items = LIMIT, group = GROUP;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL),
          "Launching the kernel");
    check(clEnqueueReadBuffer(queue, total, CL_TRUE, 0, sizeof count, &count, 0, NULL, NULL),
          "Reading the count");

    clReleaseMemObject(total);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);

    cl_uint expected = sieve();
    printf("%u primes below %d; the host's sieve finds %u: %s\n", count, LIMIT, expected,
           count == expected ? "right" : "WRONG");
    return count == expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
