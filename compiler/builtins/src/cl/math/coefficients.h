// Written by fit_polynomials.py. Coefficients start with the constant term, and errors
// are relative, in units of half the type's epsilon.
#pragma once

#define POWER_2(x) ((x) * (x))
#define POWER_4(x) POWER_2(POWER_2(x))
#define POWER_8(x) POWER_2(POWER_4(x))
#define HORNER_1(x, c) (c)
#define HORNER_2(x, c, ...) MAD(HORNER_1(x, __VA_ARGS__), x, c)
#define HORNER_3(x, c, ...) MAD(HORNER_2(x, __VA_ARGS__), x, c)
#define HORNER_4(x, c, ...) MAD(HORNER_3(x, __VA_ARGS__), x, c)
#define HORNER_5(x, c, ...) MAD(HORNER_4(x, __VA_ARGS__), x, c)
#define HORNER_6(x, c, ...) MAD(HORNER_5(x, __VA_ARGS__), x, c)
#define HORNER_7(x, c, ...) MAD(HORNER_6(x, __VA_ARGS__), x, c)
#define HORNER_8(x, c, ...) MAD(HORNER_7(x, __VA_ARGS__), x, c)
#define HORNER_9(x, c, ...) MAD(HORNER_8(x, __VA_ARGS__), x, c)
#define HORNER_10(x, c, ...) MAD(HORNER_9(x, __VA_ARGS__), x, c)
#define HORNER_11(x, c, ...) MAD(HORNER_10(x, __VA_ARGS__), x, c)
#define HORNER_12(x, c, ...) MAD(HORNER_11(x, __VA_ARGS__), x, c)
#define HORNER_13(x, c, ...) MAD(HORNER_12(x, __VA_ARGS__), x, c)
#define HORNER_14(x, c, ...) MAD(HORNER_13(x, __VA_ARGS__), x, c)
#define HORNER_15(x, c, ...) MAD(HORNER_14(x, __VA_ARGS__), x, c)
#define HORNER_16(x, c, ...) MAD(HORNER_15(x, __VA_ARGS__), x, c)
#define HORNER_17(x, c, ...) MAD(HORNER_16(x, __VA_ARGS__), x, c)
#define HORNER_18(x, c, ...) MAD(HORNER_17(x, __VA_ARGS__), x, c)
#define HORNER_19(x, c, ...) MAD(HORNER_18(x, __VA_ARGS__), x, c)

#if REAL_BITS == 32
#define LN2_SHORT (0x1.62e4p-1f)
#define LN2_SHORT_REST (0x1.7f7d1cp-20f)
#define LOG10_2_SHORT (0x1.344p-2f)
#define LOG10_2_SHORT_REST (0x1.3509f8p-18f)
#define LOG2_E (0x1.715476p+0f)
#define LOG2_E_REST (0x1.4ae0cp-26f)
#define LOG10_E (0x1.bcb7b2p-2f)
#define LOG10_E_REST (-0x1.5b235ep-27f)
#define TWO_THIRDS (0x1.555556p-1f)
#define TWO_THIRDS_REST (-0x1.555556p-26f)
#define PI_PART_0 (0x1.921fb4p+1f)
#define PI_PART_1 (0x1.4442dp-23f)
#define PI_PART_2 (0x1.846988p-47f)
// e^x = P(x); [-0.3467, 0.3467], error 1.55
#define EXP(x) HORNER_6(x, 0x1p+0f, 0x1.fffff6p-1f, 0x1.fffdc6p-2f, 0x1.555a72p-3f, \
    0x1.573a28p-5f, 0x1.0fa75p-7f)
// 2^x = P(x); [-0.5001, 0.5001], error 1.57
#define EXP2(x) HORNER_6(x, 0x1p+0f, 0x1.62e42ap-1f, 0x1.ebf9c2p-3f, 0x1.c6b6dcp-5f, \
    0x1.3ce8d4p-7f, 0x1.5bda54p-10f)
// 2^x = P(x); [-0.5001, 0.5001], error 0.0508
#define POW_EXP2(x) HORNER_7(x, 0x1p+0f, 0x1.62e43p-1f, 0x1.ebfbdcp-3f, 0x1.c6af7ap-5f, \
    0x1.3b2dd2p-7f, 0x1.5f093ep-10f, 0x1.417a9ap-13f)
// 10^x = P(x); [-0.1506, 0.1506], error 0.0441
#define EXP10(x) HORNER_7(x, 0x1p+0f, 0x1.26bb1cp+1f, 0x1.53524ap+1f, 0x1.046f9cp+1f, \
    0x1.2bdap+0f, 0x1.156a38p-1f, 0x1.a63b18p-3f)
// e^x - 1 = x + x^2 P(x); [-0.3467, 0.3467], error 0.229
#define EXPM1_TAIL(x) HORNER_5(x, 0x1.fffffep-2f, 0x1.5554b4p-3f, 0x1.5556f2p-5f, 0x1.122546p-7f, \
    0x1.6b9c64p-10f)
// sinh(x) = x + x^3 P(x^2); [0, 0.1202], error 0.000777
#define SINH_TAIL(x) HORNER_3(x, 0x1.555556p-3f, 0x1.110fbep-7f, 0x1.a2e30ep-13f)
// cosh(x) = 1 + x^2 P(x^2); [0, 0.1202], error 0.00161
#define COSH_TAIL(x) HORNER_3(x, 0x1p-1f, 0x1.5554e6p-5f, 0x1.6d4f3cp-10f)
// erfc(x) = e^(x P(x)); [0, 4], error 3.35
#define ERF_EXPONENT(x) HORNER_7(x, -0x1.20dd78p+0f, -0x1.45f112p-1f, -0x1.a5a646p-4f, \
    0x1.447a62p-6f, -0x1.0dbb26p-10f, -0x1.285c86p-11f, 0x1.c96494p-14f)
// log(1 + x) = x + x^2 P(x); [-0.2929, 0.4143], error 0.507
#define LOG_TAIL(x) HORNER_8(x, -0x1.fffffap-2f, 0x1.5556fp-2f, -0x1.0004a6p-2f, 0x1.98d392p-3f, \
    -0x1.535cbp-3f, 0x1.317e36p-3f, -0x1.2501b4p-3f, 0x1.65db06p-4f)
// log(1 + x) = x + x^2 P(x); [-0.25, 0.5], error 0.0847
#define LOG1P_TAIL(x) HORNER_9(x, -0x1p-1f, 0x1.5555a2p-2f, -0x1.00004p-2f, 0x1.996a04p-3f, \
    -0x1.54f05p-3f, 0x1.28812p-3f, -0x1.0d8322p-3f, 0x1.ac95bp-4f, -0x1.716954p-5f)
// log(1 + x) = x + x^2 P(x); [-0.2929, 0.4143], error 22
#define NATIVE_LOG_TAIL(x) HORNER_6(x, -0x1.00011cp-1f, 0x1.55304ap-2f, -0x1.fe586ap-3f, \
    0x1.a2cfe8p-3f, -0x1.7ca40ap-3f, 0x1.e9356cp-4f)
// log((1 + x) / (1 - x)) = 2x + x^3 P(x^2); [0, 0.02945], error 0.0136
#define POW_LOG_TAIL(x) HORNER_3(x, 0x1.55557ap-1f, 0x1.995ed2p-2f, 0x1.31e132p-2f)
// (1 - x)^(-1/2) = 1 + x P(x); [-0.0692, 0.0676], error 0.391
#define RSQRT_STEP(x) HORNER_4(x, 0x1.ffff8ep-2f, 0x1.7fffecp-2f, 0x1.417b6cp-2f, 0x1.18cf3p-2f)
// (1 - x)^(-1/3) = 1 + x P(x); [-0.107, 0.101], error 48.7
#define CBRT_STEP(x) HORNER_3(x, 0x1.5555c8p-2f, 0x1.c9c266p-3f, 0x1.6250cp-3f)
// (1 - x)^(-1/2) = 1 + x P(x); [-0.0692, 0.0676], error 17.4
#define NATIVE_RSQRT_STEP(x) HORNER_3(x, 0x1.ffffdcp-2f, 0x1.8116cap-2f, 0x1.40bfe6p-2f)
// sin(pi x) = x P(x^2); [0, 0.25], error 0.482
#define SINPI_FACTOR(x) HORNER_5(x, 0x1.921fb6p+1f, -0x1.4abbfp+2f, 0x1.466f3ep+1f, \
    -0x1.32e974p-1f, 0x1.4701eap-4f)
// sin(x) = x P(x^2); [0, 0.64], error 0.0765
#define QUADRANT_SIN(x) HORNER_4(x, 0x1p+0f, -0x1.555544p-3f, 0x1.1106aep-7f, -0x1.990f94p-13f)
// cos(x) = P(x^2); [0, 0.64], error 0.757
#define QUADRANT_COS(x) HORNER_4(x, 0x1p+0f, -0x1.ffffaap-2f, 0x1.553cccp-5f, -0x1.640436p-10f)
// atan(x) = x + x^3 P(x^2); [0, 1], error 0.377
#define ATAN_TAIL(x) HORNER_8(x, -0x1.5554dcp-2f, 0x1.9978ecp-3f, -0x1.230a96p-3f, 0x1.b4dee6p-4f, \
    -0x1.3551c8p-4f, 0x1.61f264p-5f, -0x1.0c1e8cp-6f, 0x1.7eb8bcp-9f)
// asin(x) = x + x^3 P(x^2); [0, 0.25], error 0.0815
#define ASIN_TAIL(x) HORNER_5(x, 0x1.5555c8p-3f, 0x1.330204p-4f, 0x1.747bb6p-5f, 0x1.8c3e9p-6f, \
    0x1.595cp-5f)
// sin(x) = x P(x^2); [0, 2.512], error 20.1
#define NATIVE_SIN_FACTOR(x) HORNER_4(x, 0x1p+0f, -0x1.5550d4p-3f, 0x1.106b4ap-7f, \
    -0x1.845dfep-13f)
// lgamma(2 + x) = x P(x); [-0.5, 0.5], error 0.489
#define LGAMMA_FACTOR(x) HORNER_8(x, 0x1.b0ee6p-2f, 0x1.4a34cap-2f, -0x1.13e06ep-4f, 0x1.513bp-6f, \
    -0x1.e31662p-8f, 0x1.77ab74p-9f, -0x1.54fcf2p-10f, 0x1.3bdedap-11f)
// lgamma(x) = (x - 1/2) (log(x) - 1) + (log(2 pi) - 1) / 2 + P(1 / x^2) / x; [0, 0.04938], error 0.0676
#define LGAMMA_SERIES(x) HORNER_2(x, 0x1.555456p-4f, -0x1.64b934p-9f)
// erfc(x) = e^(-x^2) P(x) / Q(x); [0, 10.1], error 0.276
#define ERFC_QUOTIENT(x) (HORNER_5(x, 0x1p+0f, 0x1.3c9356p+0f, 0x1.75924ap-1f, 0x1.d36e0cp-3f, \
    0x1.0ad692p-5f) / HORNER_6(x, 0x1p+0f, 0x1.2eb868p+1f, 0x1.32f9a8p+1f, 0x1.5258d6p+0f, \
    0x1.9e46c6p-2f, 0x1.d8f3d6p-5f))
#endif

#if REAL_BITS == 64
#define LN2_SHORT (0x1.62e42fefa4p-1)
#define LN2_SHORT_REST (-0x1.8432a1b0e2634p-43)
#define LOG10_2_SHORT (0x1.34413509f8p-2)
#define LOG10_2_SHORT_REST (-0x1.80433b83b532ap-44)
#define LOG2_E (0x1.71547652b82fep+0)
#define LOG2_E_REST (0x1.777d0ffda0d24p-56)
#define LOG10_E (0x1.bcb7b1526e50ep-2)
#define LOG10_E_REST (0x1.95355baaafad3p-57)
#define TWO_THIRDS (0x1.5555555555555p-1)
#define TWO_THIRDS_REST (0x1.5555555555555p-55)
#define PI_PART_0 (0x1.921fb54442d18p+1)
#define PI_PART_1 (0x1.1a62633145c06p-53)
#define PI_PART_2 (0x1.c1cd129024e08p-106)
// e^x = P(x); [-0.3467, 0.3467], error 0.0334
#define EXP(x) HORNER_12(x, 0x1p+0, 0x1p+0, 0x1.000000000000ap-1, 0x1.555555555550bp-3, \
    0x1.555555555078dp-5, 0x1.1111111124aadp-7, 0x1.6c16c1843f278p-10, 0x1.a01a013701fb3p-13, \
    0x1.a01999f820df7p-16, 0x1.71df0ed96ab5p-19, 0x1.28ad7551782f4p-22, 0x1.ad9c9fc97df6dp-26)
// 2^x = P(x); [-0.5001, 0.5001], error 0.0373
#define EXP2(x) HORNER_12(x, 0x1p+0, 0x1.62e42fefa39efp-1, 0x1.ebfbdff82c59cp-3, \
    0x1.c6b08d704a0d4p-5, 0x1.3b2ab6fba11efp-7, 0x1.5d87fe78b3ad1p-10, 0x1.4309130c03a03p-13, \
    0x1.ffcbfbf92e63dp-17, 0x1.62bfcdd521d4dp-20, 0x1.b5260c8d4308fp-24, 0x1.e611b4f30da8cp-28, \
    0x1.e810c7f720b68p-32)
// 2^x = P(x); [-0.5001, 0.5001], error 1.99
#define POW_EXP2(x) HORNER_2(x, 0x1p+0, HORNER_2(POWER_8(x), HORNER_2(POWER_4(x), \
    HORNER_2(POWER_2(x), HORNER_2(x, 0x1.62e42fefa3a12p-1, 0x1.ebfbdff82c431p-3), HORNER_2(x, \
    0x1.c6b08d703e16dp-5, 0x1.3b2ab6fbd6dfbp-7)), HORNER_2(POWER_2(x), HORNER_2(x, \
    0x1.5d87fe9b9357ep-10, 0x1.4309126bd442cp-13), HORNER_2(x, 0x1.ffcb58b877bd4p-17, \
    0x1.62c14800d0f23p-20))), HORNER_2(x, 0x1.b671c786e455cp-24, 0x1.e3a88baf2f30dp-28)))
// 10^x = P(x); [-0.1506, 0.1506], error 0.0396
#define EXP10(x) HORNER_12(x, 0x1p+0, 0x1.26bb1bbb55516p+1, 0x1.53524c73cea6fp+1, \
    0x1.0470591de2b7bp+1, 0x1.2bd7609fd665dp+0, 0x1.1429ffd210f81p-1, 0x1.a7ed709c9b301p-3, \
    0x1.16e4df1a2de93p-4, 0x1.4116664d2dddcp-6, 0x1.489962bd9da05p-8, 0x1.2f6c095bfea1cp-10, \
    0x1.f85c8c14c51a3p-13)
// e^x - 1 = x + x^2 P(x); [-0.3467, 0.3467], error 0.167
#define EXPM1_TAIL(x) HORNER_10(x, 0x1.0000000000005p-1, 0x1.555555555554ep-3, \
    0x1.5555555552259p-5, 0x1.11111111150f8p-7, 0x1.6c16c17ed05f9p-10, 0x1.a01a018623742p-13, \
    0x1.a019a7b1fd24ap-16, 0x1.71de684093141p-19, 0x1.28a19444377c8p-22, 0x1.ae96c4ac7fd5fp-26)
// sinh(x) = x + x^3 P(x^2); [0, 0.1202], error 0.00244
#define SINH_TAIL(x) HORNER_5(x, 0x1.5555555555559p-3, 0x1.111111110f624p-7, \
    0x1.a01a01b0250c8p-13, 0x1.71ddf79e956bfp-19, 0x1.af601a406020bp-26)
// cosh(x) = 1 + x^2 P(x^2); [0, 0.1202], error 0.0304
#define COSH_TAIL(x) HORNER_5(x, 0x1.000000000000bp-1, 0x1.5555555550252p-5, \
    0x1.6c16c18544461p-10, 0x1.a019977b14f12p-16, 0x1.28af8caa7a25fp-22)
// log((1 + x) / (1 - x)) = 2x + x^3 P(x^2); [0, 0.02945], error 0.0112
#define LOG_TAIL(x) HORNER_7(x, 0x1.5555555555592p-1, 0x1.999999997fed5p-2, 0x1.24924941e76f9p-2, \
    0x1.c71c520df22f5p-3, 0x1.74663e78ac8b4p-3, 0x1.39a1bba445879p-3, 0x1.2f05b14b5187ep-3)
// log((1 + x) / (1 - x)) = 2x + x^3 P(x^2); [0, 0.04], error 0.135
#define LOG1P_TAIL(x) HORNER_7(x, 0x1.5555555555776p-1, 0x1.99999998f0b6ep-2, \
    0x1.249249b229ff5p-2, 0x1.c71c015fbdc3fp-3, 0x1.7474e36e45698p-3, 0x1.3852c9ad45134p-3, \
    0x1.3abe8b4e8d595p-3)
// log((1 + x) / (1 - x)) = 2x + 2x^3 / 3 + x^5 P(x^2); [0, 0.02945], error 0.000101
#define POW_LOG_TAIL(x) HORNER_2(x, 0x1.9999999999b31p-2, HORNER_2(POWER_4(x), \
    HORNER_2(POWER_2(x), HORNER_2(x, 0x1.2492492457b76p-2, 0x1.c71c722d9277cp-3), HORNER_2(x, \
    0x1.745ce9d3b6aa7p-3, 0x1.3b1eeef48b6dbp-3)), HORNER_2(x, 0x1.0f7fa3ba5e7c4p-3, \
    0x1.0e4545e799d06p-3)))
// (1 - x)^(-1/2) = 1 + x P(x); [-0.0692, 0.0676], error 9.32e+09
#define RSQRT_STEP(x) HORNER_3(x, 0x1.ffffdc50f0c77p-2, 0x1.8116cb1179ff9p-2, \
    0x1.40bf7b9532baep-2)
// (1 - x)^(-1/3) = 1 + x P(x); [-0.107, 0.101], error 2.62e+10
#define CBRT_STEP(x) HORNER_3(x, 0x1.5555c72bba772p-2, 0x1.c9c2633457416p-3, 0x1.6251b173989acp-3)
// sin(x) = x P(x^2); [0, 2.512], error 0.00327
#define SIN_FACTOR(x) HORNER_9(x, 0x1p+0, -0x1.5555555555555p-3, 0x1.11111111110c5p-7, \
    -0x1.a01a01a014926p-13, 0x1.71de3a527c1e2p-19, -0x1.ae6454c14edbap-26, 0x1.6123c7c01faafp-33, \
    -0x1.ae420bede9ef2p-41, 0x1.8808d8f1ceb4dp-49)
// sin(pi x) = x P(x^2); [0, 0.25], error 0.36
#define SINPI_FACTOR(x) HORNER_9(x, 0x1.921fb54442d18p+1, -0x1.4abbce625be0fp+2, \
    0x1.466bc67757ff5p+1, -0x1.32d2cce4ddbfep-1, 0x1.507833e74691fp-4, -0x1.e306fb73a9f1dp-8, \
    0x1.e8db745544f7bp-12, -0x1.6bda0b329e3edp-16, 0x1.2abb2218dd58cp-21)
// sin(x) = x P(x^2); [0, 0.64], error 0.0429
#define QUADRANT_SIN(x) HORNER_7(x, 0x1p+0, -0x1.5555555555545p-3, 0x1.111111110f26dp-7, \
    -0x1.a01a019b4e192p-13, 0x1.71de34ccf087bp-19, -0x1.ae5ddfc633319p-26, 0x1.5d6bdd383f0bap-33)
// cos(x) = P(x^2); [0, 0.64], error 0.717
#define QUADRANT_COS(x) HORNER_7(x, 0x1p+0, -0x1.fffffffffff7cp-2, 0x1.555555554dc12p-5, \
    -0x1.6c16c162c0193p-10, 0x1.a019f6fd7a789p-16, -0x1.27ded57636702p-22, 0x1.1b6af29537339p-29)
// atan(x) = x + x^3 P(x^2); [0, 1], error 0.269
#define ATAN_TAIL(x) HORNER_5(x, -0x1.555555555544cp-2, 0x1.9999999984111p-3, \
    -0x1.2492491fa2211p-3, HORNER_8((x) * (x), 0x1.c71c709e1ee21p-4, 0x1.3b12b2ee2fad7p-4, \
    0x1.e1781942662fp-5, 0x1.7ee412316f8e2p-5, 0x1.171657688976p-5, 0x1.162dae8e9300dp-6, \
    0x1.f971e8d2d3f62p-9, 0x1.d3c2783c79f75p-13), HORNER_8((x) * (x), -0x1.745d02316f762p-4, \
    -0x1.11089d2f6e97ap-4, -0x1.ad32c314e6c47p-5, -0x1.4f45656eb9ef1p-5, -0x1.a728059ed133cp-6, \
    -0x1.2cf9b03bd76c5p-7, -0x1.312e323346a13p-10, -0x1.53ec2854a66cap-16))
// asin(x) = x + x^3 P(x^2); [0, 0.25], error 0.134
#define ASIN_TAIL(x) HORNER_12(x, 0x1.555555555539p-3, 0x1.333333336e838p-4, 0x1.6db6db4277bb1p-5, \
    0x1.f1c72c3a06a95p-6, 0x1.6e89f4231bc2cp-6, 0x1.1c6be38ad00efp-6, 0x1.c6fd9960fe09fp-7, \
    0x1.8ec41490dffdep-7, 0x1.abc57d7037ae3p-8, 0x1.3ffba37c398c9p-6, -0x1.09de5ddcde342p-6, \
    0x1.0571545b532ddp-5)
// lgamma(2 + x) = x P(x); [-0.5, 0.5], error 0.823
#define LGAMMA_FACTOR(x) HORNER_5(x, 0x1.b0ee6072093cep-2, 0x1.4a34cc4a60f97p-2, \
    -0x1.13e001a557384p-4, HORNER_7((x) * (x), 0x1.51322ac7e4ce2p-6, 0x1.7add6e96d0045p-9, \
    0x1.0b36b8bf03459p-11, 0x1.a123cc8bf53acp-14, 0x1.5883e313274f2p-16, 0x1.1db99397fb1eep-18, \
    0x1.45c69899ffd9fp-20), HORNER_7((x) * (x), -0x1.e404fc228ff2fp-8, -0x1.38ac5b9acfad2p-10, \
    -0x1.d3fd9c87c1e4fp-13, -0x1.78d2280716df4p-15, -0x1.3dcfb7fab82c8p-17, \
    -0x1.03e69ca8a6153p-19, -0x1.4c8134ed0aaf2p-21))
// lgamma(x) = (x - 1/2) (log(x) - 1) + (log(2 pi) - 1) / 2 + P(1 / x^2) / x; [0, 0.01384], error 0.0356
#define LGAMMA_SERIES(x) HORNER_5(x, 0x1.5555555554d3ap-4, -0x1.6c16c131ffec5p-9, \
    0x1.a018e7af29ecfp-11, -0x1.377a1640c988cp-11, 0x1.925cbf292990bp-11)
// 1 / gamma(2 + x) = P(x); [-0.5, 0.5], error 0.169
#define INVERSE_GAMMA(x) HORNER_5(x, 0x1p+0, -0x1.b0ee6072093c7p-2, -0x1.dd603fb6ac0d1p-3, \
    HORNER_6((x) * (x), 0x1.875ac57821cc2p-3, -0x1.21198510c3e9fp-6, -0x1.a5b352470c0afp-11, \
    0x1.315693c9875b1p-13, -0x1.5bcd1ae16522ap-19, -0x1.ac3ea9db85aebp-23), HORNER_5((x) * (x), \
    -0x1.92449b66fe951p-6, 0x1.06e817a0d9906p-7, -0x1.7a5dad7d035b3p-12, -0x1.265da523dc4b3p-16, \
    0x1.671d5f48f54c6p-20))
// gamma(x) = (x / e)^(x - 1/2) P(1 / x); [0, 0.1176], error 0.549
#define GAMMA_SERIES(x) HORNER_9(x, 0x1.8535745aa7957p+0, 0x1.0378f83c6eb92p-3, \
    0x1.59f6a069dc28dp-8, -0x1.0b2925a15683ep-8, -0x1.6dc02fc01668p-12, 0x1.3812d2344bf2p-10, \
    0x1.0894e7d2e710ap-13, -0x1.14b8987d23035p-10, 0x1.33cce3a47152ep-11)
// erfc(x) = e^(-x^2) P(x) / Q(x); [0, 27.3], error 0.71
#define ERFC_QUOTIENT(x) (HORNER_10(x, 0x1p+0, 0x1.185f999e4297cp+1, 0x1.2fd1a3109a129p+1, \
    0x1.a251fabf018e1p+0, 0x1.8f4ed11bf9c97p-1, 0x1.10e9d9d35c638p-2, 0x1.0b139e178ec6p-4, \
    0x1.6a18d5ed4cbb6p-7, 0x1.36eb255044503p-10, 0x1.0562b3f126459p-14) / HORNER_11(x, 0x1p+0, \
    0x1.a8ce54205771ep+1, 0x1.47949f0068c53p+2, 0x1.35f4d15f928afp+2, 0x1.8fb94e0ae9ecdp+1, \
    0x1.7066c5298489ap+0, 0x1.edb2b86d01a9cp-2, 0x1.ddafb6d5a56f1p-4, 0x1.41ce141ea5b3fp-6, \
    0x1.138b5c7e5475dp-9, 0x1.cf4b390bb42f5p-14))
// erf(x) = x P(x^2) / Q(x^2); [0, 36], error 0.651
#define ERF_QUOTIENT(x) (HORNER_13(x, 0x1.20dd750429b6dp+0, 0x1.c57f3d1f33b77p-3, \
    0x1.0fbf46430ea49p-4, 0x1.c805525683dafp-8, 0x1.c3de10d3aa7d8p-11, 0x1.e4325ad24216cp-15, \
    0x1.088f715998f39p-18, 0x1.71ce2b227e77p-23, 0x1.d5deb0d509753p-28, 0x1.7f84caa909a8ep-33, \
    0x1.d41cb1e299061p-39, 0x1.8749175508796p-46, 0x1.162d4dcce2dc4p-56) / HORNER_13(x, 0x1p+0, \
    0x1.0f245929b3c27p-1, 0x1.1523318fe998ep-3, 0x1.6a823554b0aadp-6, 0x1.52fbf7b6c2597p-9, \
    0x1.df0de535f1bc4p-13, 0x1.07296ce163e02p-16, 0x1.c64ed58ed175ep-21, 0x1.32325e0b3a3ebp-25, \
    0x1.39155d96d966ap-30, 0x1.c433365d3cff6p-36, 0x1.70377d2b960acp-42, 0x1.ed650fe55fecbp-51))
#endif
