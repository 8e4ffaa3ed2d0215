// Five SYCL workloads that check their own results. docs/using/sycl.md says how to build them.
//
// Usage: workloads [SECONDS [NAME...]]. Each workload warms up for SECONDS, and is then timed for
// as long again. A line gives its name, and the least wall time and CPU time of a run in ms.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <vector>

using Timer = std::function<void(const std::function<void()> &)>;

static std::vector<float> small_numbers(size_t count, unsigned seed) {
    std::minstd_rand random(seed);
    std::vector<float> numbers(count);
    for (float &number : numbers) number = float(int(random() % 9) - 4);
    return numbers;
}

// The triad of STREAM, on buffers of a length that the runtime has to round up.
static bool stream(sycl::queue &queue, const Timer &time) {
    const size_t n = 5'000'011;
    const float scale = 3;
    const std::vector<float> b = small_numbers(n, 1), c = small_numbers(n, 2);
    sycl::buffer<float> as{n}, bs{b.begin(), b.end()}, cs{c.begin(), c.end()};
    time([&] {
        queue.submit([&](sycl::handler &h) {
            sycl::accessor x{as, h, sycl::write_only, sycl::no_init};
            sycl::accessor y{bs, h, sycl::read_only}, z{cs, h, sycl::read_only};
            h.parallel_for<class Triad>(n, [=](sycl::id<1> i) { x[i] = y[i] + scale * z[i]; });
        });
    });
    sycl::host_accessor a{as, sycl::read_only};
    for (size_t i = 0; i < n; i++)
        if (a[i] != b[i] + scale * c[i]) return false;
    return true;
}

// A dot product with the reduction library. The terms are small integers, so every order is exact.
static bool reduction(sycl::queue &queue, const Timer &time) {
    const size_t n = 1 << 22;
    const std::vector<float> a = small_numbers(n, 3), b = small_numbers(n, 4);
    float *x = sycl::malloc_device<float>(n, queue), *y = sycl::malloc_device<float>(n, queue);
    float *sum = sycl::malloc_shared<float>(1, queue);
    queue.copy(a.data(), x, n);
    queue.copy(b.data(), y, n);
    time([&] {
        *sum = 0;
        queue.parallel_for<class Dot>(
            sycl::range{n}, sycl::reduction(sum, sycl::plus<>()),
            [=](sycl::id<1> i, auto &partial) { partial += x[i] * y[i]; });
    });
    const bool is_right = *sum == std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    for (float *memory : {x, y, sum}) sycl::free(memory, queue);
    return is_right;
}

// A matrix product in tiles of local memory.
static bool product(sycl::queue &queue, const Timer &time) {
    constexpr size_t tile = 16;
    const size_t n = 512;
    const std::vector<float> a = small_numbers(n * n, 5), b = small_numbers(n * n, 6);
    const sycl::range square{n, n};
    sycl::buffer<float, 2> as{a.data(), square}, bs{b.data(), square}, cs{square};
    time([&] {
        queue.submit([&](sycl::handler &h) {
            sycl::accessor left{as, h, sycl::read_only}, right{bs, h, sycl::read_only};
            sycl::accessor out{cs, h, sycl::write_only, sycl::no_init};
            sycl::local_accessor<float, 2> rows{{tile, tile}, h}, columns{{tile, tile}, h};
            const sycl::nd_range<2> range{square, {tile, tile}};
            h.parallel_for<class Product>(range, [=](sycl::nd_item<2> item) {
                const size_t row = item.get_global_id(0), column = item.get_global_id(1);
                const size_t y = item.get_local_id(0), x = item.get_local_id(1);
                float sum = 0;
                for (size_t start = 0; start < n; start += tile) {
                    rows[y][x] = left[row][start + x];
                    columns[y][x] = right[start + y][column];
                    sycl::group_barrier(item.get_group());
                    for (size_t k = 0; k < tile; k++) sum += rows[y][k] * columns[k][x];
                    sycl::group_barrier(item.get_group());
                }
                out[row][column] = sum;
            });
        });
    });
    sycl::host_accessor c{cs, sycl::read_only};
    for (size_t row = 0; row < n; row++) {
        std::vector<float> sums(n);
        for (size_t k = 0; k < n; k++)
            for (size_t x = 0; x < n; x++) sums[x] += a[row * n + k] * b[k * n + x];
        if (!std::equal(sums.begin(), sums.end(), &c[row][0])) return false;
    }
    return true;
}

// A bitonic sort. The steps that stay within a work-group run in local memory.
static bool sort(sycl::queue &queue, const Timer &time) {
    const size_t n = 1 << 18, group = 256;
    std::vector<unsigned> input(n), output(n);
    std::generate(input.begin(), input.end(), std::minstd_rand(7));
    unsigned *keys = sycl::malloc_device<unsigned>(n, queue);
    auto far_step = [&](size_t run, size_t distance) {
        queue.parallel_for<class FarStep>(n / 2, [=](sycl::id<1> id) {
            const size_t i = id[0], low = 2 * i - (i & (distance - 1)), high = low + distance;
            const unsigned a = keys[low], b = keys[high];
            if ((a > b) == ((low & run) == 0)) keys[low] = b, keys[high] = a;
        });
    };
    auto near_steps = [&](size_t run, size_t first) {
        queue.submit([&](sycl::handler &h) {
            sycl::local_accessor<unsigned> held{group, h};
            h.parallel_for<class NearSteps>(sycl::nd_range<1>{n, group}, [=](sycl::nd_item<1> item) {
                const size_t i = item.get_global_id(0), own = item.get_local_id(0);
                unsigned key = keys[i];
                for (size_t distance = first; distance > 0; distance /= 2) {
                    held[own] = key;
                    sycl::group_barrier(item.get_group());
                    const unsigned other = held[own ^ distance];
                    const bool keeps_less = ((i & distance) == 0) == ((i & run) == 0);
                    key = keeps_less ? sycl::min(key, other) : sycl::max(key, other);
                    sycl::group_barrier(item.get_group());
                }
                keys[i] = key;
            });
        });
    };
    time([&] {
        queue.copy(input.data(), keys, n);
        for (size_t run = 2; run <= n; run *= 2) {
            size_t distance = run / 2;
            for (; distance >= group; distance /= 2) far_step(run, distance);
            near_steps(run, distance);
        }
    });
    queue.copy(keys, output.data(), n).wait();
    sycl::free(keys, queue);
    std::sort(input.begin(), input.end());
    return input == output;
}

// One sweep of a five-point stencil over the inside of a grid.
static bool stencil(sycl::queue &queue, const Timer &time) {
    const size_t n = 1500;
    const std::vector<float> grid = small_numbers(n * n, 8);
    sycl::buffer<float, 2> before{grid.data(), {n, n}}, after{{n, n}};
    time([&] {
        queue.submit([&](sycl::handler &h) {
            sycl::accessor in{before, h, sycl::read_only};
            sycl::accessor out{after, h, sycl::write_only};
            h.parallel_for<class Sweep>(sycl::range{n - 2, n - 2}, [=](sycl::id<2> at) {
                const size_t y = at[0] + 1, x = at[1] + 1;
                const float around = in[y - 1][x] + in[y + 1][x] + in[y][x - 1] + in[y][x + 1];
                out[y][x] = 0.5f * in[y][x] + 0.125f * around;
            });
        });
    });
    sycl::host_accessor result{after, sycl::read_only};
    for (size_t y = 1; y < n - 1; y++)
        for (size_t x = 1; x < n - 1; x++) {
            const float *at = &grid[y * n + x];
            const float around = *(at - n) + at[n] + at[-1] + at[1];
            if (result[y][x] != 0.5f * *at + 0.125f * around) return false;
        }
    return true;
}

static double seconds(clockid_t clock) {
    timespec now;
    clock_gettime(clock, &now);
    return double(now.tv_sec) + 1e-9 * double(now.tv_nsec);
}

int main(int count, char **arguments) {
    const double period = count > 1 ? std::stod(arguments[1]) : 2;
    const std::vector<std::string> chosen(arguments + std::min(count, 2), arguments + count);
    const std::pair<std::string, bool (*)(sycl::queue &, const Timer &)> workloads[] = {
        {"stream", stream}, {"reduction", reduction}, {"product", product},
        {"sort", sort},     {"stencil", stencil},
    };
    for (const std::string &name : chosen)
        if (std::none_of(std::begin(workloads), std::end(workloads),
                         [&](auto &workload) { return workload.first == name; }))
            return std::fprintf(stderr, "there is no workload '%s'\n", name.c_str()), 2;

    sycl::queue queue{sycl::cpu_selector_v, sycl::property::queue::in_order{}};
    std::printf("%s\n", queue.get_device().get_platform().get_info<sycl::info::platform::name>().c_str());
    bool has_failed = false;
    for (auto &[name, workload] : workloads) {
        if (!chosen.empty() && !std::count(chosen.begin(), chosen.end(), name)) continue;
        double wall = 0, cpu = 0;
        const bool is_right = workload(queue, [&](const std::function<void()> &run) {
            queue.wait();
            // The first run builds the kernels, the second round warms up, and the third counts.
            for (double length : {0.0, period, period}) {
                const double end = seconds(CLOCK_MONOTONIC) + length;
                wall = cpu = std::numeric_limits<double>::max();
                do {
                    const double start = seconds(CLOCK_MONOTONIC);
                    const double used = seconds(CLOCK_PROCESS_CPUTIME_ID);
                    run();
                    queue.wait_and_throw();
                    cpu = std::min(cpu, seconds(CLOCK_PROCESS_CPUTIME_ID) - used);
                    wall = std::min(wall, seconds(CLOCK_MONOTONIC) - start);
                } while (seconds(CLOCK_MONOTONIC) < end);
            }
        });
        std::printf("%-10s %9.3f %9.3f %s\n", name.c_str(), 1e3 * wall, 1e3 * cpu,
                    is_right ? "ok" : "WRONG");
        has_failed |= !is_right;
    }
    return has_failed;
}
