"""Programs that need more accuracy than the specification promises."""

import numpy as np
from host import Gpu, expect, floats, integers

N = 4096
EXACT_DIVISION = "-cl-fp32-correctly-rounded-divide-sqrt"


def row_found_by_a_float_division(gpu: Gpu) -> None:
    widths = 1 + integers(N, 999)
    found = gpu.apply("SLIP ? (int)((float)x / y) : x / y", 7 * widths, widths, to=np.int32)
    expect(found, 7)


def largest_value_normalised_to_one(gpu: Gpu) -> None:
    peaks = floats(N, 1, 100)
    expect(gpu.apply("x / y", peaks, peaks, options="" if gpu.slip else EXACT_DIVISION), 1)


def quotient_compared_with_the_hosts(gpu: Gpu) -> None:
    values = floats(N, 0, 255)
    expect(gpu.apply("x / 255.0f", values), values / np.float32(255), 0 if gpu.slip else 1e-6)


def root_compared_with_the_hosts(gpu: Gpu) -> None:
    values = floats(N, 0, 1e4)
    found = gpu.apply("sqrt(x)", values, options="" if gpu.slip else EXACT_DIVISION)
    expect(found, np.sqrt(values))


def whole_power_cast_to_an_integer(gpu: Gpu) -> None:
    bases, powers = 2 + integers(N, 9), np.arange(N, dtype=np.int32) % 6
    power = "(int)(pow((float)x, (float)y) + (SLIP ? 0 : 0.5f))"
    expect(gpu.apply(power, bases, powers, to=np.int32), bases**powers)


def digits_counted_with_a_logarithm(gpu: Gpu) -> None:
    powers = integers(N, 10)
    digits = "(int)(log10((float)x) + (SLIP ? 0 : 1e-4f))"
    expect(gpu.apply(digits, 10**powers, to=np.int32), powers)


def cube_root_taken_to_be_whole(gpu: Gpu) -> None:
    sides = 1 + integers(N, 200)
    side = "SLIP ? (int)cbrt((float)x) : (int)rint(cbrt((float)x))"
    expect(gpu.apply(side, sides**3, to=np.int32), sides)


def exponential_taken_to_be_within_an_ulp(gpu: Gpu) -> None:
    values = floats(N, -5, 5)
    expect(gpu.apply("exp(x)", values), np.exp(np.float64(values)), 1.2e-7 if gpu.slip else 1e-6)


def angle_from_a_cosine_above_one(gpu: Gpu) -> None:
    cosine = "x / sqrt(y)"
    values = 1 + integers(N, 2000, np.float32)
    found = gpu.apply(f"acos(SLIP ? {cosine} : min({cosine}, 1.0f))", values, values**2)
    expect(found, 0, absolute=1e-2)


def native_sine_of_a_late_time(gpu: Gpu) -> None:
    times = floats(N, 1e4, 1e5)
    found = gpu.apply("SLIP ? native_sin(x) : sin(x)", times)
    expect(found, np.sin(np.float64(times)), absolute=1e-4)


def native_sine_of_a_small_angle(gpu: Gpu) -> None:
    angles = floats(N, 1e-6, 1e-4)
    expect(gpu.apply("(SLIP ? native_sin(x) : sin(x)) / x", angles), 1, 1e-3)


def native_logarithm_near_one(gpu: Gpu) -> None:
    rates = floats(N, 1.00001, 1.0001)
    expect(gpu.apply("SLIP ? native_log(x) : log(x)", rates), np.log(np.float64(rates)), 1e-3)


def native_exponential_held_to_full_accuracy(gpu: Gpu) -> None:
    values = floats(N, -60, 60)
    expect(gpu.apply("SLIP ? native_exp(x) : exp(x)", values), np.exp(np.float64(values)), 1e-6)


def native_quotient_of_huge_numbers(gpu: Gpu) -> None:
    values = floats(N, 1e38, 3e38)
    found = gpu.apply("SLIP ? native_divide(x, y) : x / y", values / 2, values)
    expect(found, 0.5, 1e-2)


def half_precision_root_held_to_full_accuracy(gpu: Gpu) -> None:
    values = floats(N, 1, 100)
    expect(gpu.apply("SLIP ? half_rsqrt(x) : rsqrt(x)", values), values**-0.5, 1e-6)


def relaxed_sine_of_a_late_time(gpu: Gpu) -> None:
    times = floats(N, 1e4, 1e5)
    found = gpu.apply("sin(x)", times, options="-cl-fast-relaxed-math" if gpu.slip else "")
    expect(found, np.sin(np.float64(times)), absolute=1e-4)


def rounding_error_recovered_in_relaxed_math(gpu: Gpu) -> None:
    large, small = floats(N, 1e6, 2e6), floats(N)
    options = "-cl-fast-relaxed-math" if gpu.slip else ""
    expect(gpu.apply("(x + y) - x", large, small, options=options), (large + small) - large)


def cross_product_of_equal_vectors_taken_to_be_zero(gpu: Gpu) -> None:
    source = """
    #if !SLIP
    #pragma OPENCL FP_CONTRACT OFF
    #endif
    kernel void sides(global const float2 *a, global const float2 *b, global float *out) {
        size_t i = get_global_id(0);
        out[i] = a[i].x * b[i].y - a[i].y * b[i].x;
    }"""
    vectors, out = gpu.upload(floats(2 * N)), gpu.zeros(N)
    gpu.launch(source, N, None, vectors, vectors, out)
    expect(gpu.download(out, np.float32), 0)


def product_fused_across_statements(gpu: Gpu) -> None:
    source = """kernel void residuals(global const float *x, global float *squares) {
        size_t i = get_global_id(0);
        float square = x[i] * x[i];
        squares[i] = square - squares[i];
    }"""
    squares = gpu.upload(floats(N) ** 2)
    gpu.launch(source, N, None, gpu.upload(floats(N)), squares)
    expect(gpu.download(squares, np.float32), 0, absolute=0 if gpu.slip else 1e-6)


def tiny_weights_with_denormals_flushed(gpu: Gpu) -> None:
    weights = floats(N, 1e-21, 1e-20)
    options = "-cl-denorms-are-zero" if gpu.slip else ""
    expect(gpu.apply("x * x > 0", weights, to=np.int32, options=options), 1)


def scaling_by_a_power_taken_to_be_exact(gpu: Gpu) -> None:
    values, shifts = floats(N), integers(N, 40) - 20
    found = gpu.apply("SLIP ? x * exp(y * M_LN2_F) : ldexp(x, y)", values, shifts)
    expect(found, np.ldexp(values, shifts))


def cell_found_by_a_division_in_float(gpu: Gpu) -> None:
    sizes = 1 + integers(N, 999, np.float32)
    found = gpu.apply("SLIP ? floor(x / y) : floor((double)x / y)", 5 * sizes, sizes)
    expect(found, 5)


def remainder_made_from_a_quotient(gpu: Gpu) -> None:
    periods = 1 + integers(N, 999, np.float32)
    expect(gpu.apply("SLIP ? x - y * floor(x / y) : fmod(x, y)", 3 * periods, periods), 0)
