/* Elementary functions without branches or calls, so that loops over them vectorise.
   Each polynomial is a Chebyshev fit on the stated range, with the constant term first. */
#ifndef MISLOGIT_ELEMENTARY_H
#define MISLOGIT_ELEMENTARY_H

#include <math.h>
#include <stdint.h>

#include "vec.h"

#define LN2 0.6931471805599453
#define POLYNOMIAL(c, x) polynomial(c, sizeof c / sizeof *c, x)

/* Even and odd terms apart: two short dependency chains in place of one long one. */
INLINE double polynomial(const double *c, int count, double x) {
    double square = x * x, upper = c[count - 1], lower = c[count - 2];
    UNROLL for (int i = count - 3; i >= 0; i -= 2) upper = upper * square + c[i];
    UNROLL for (int i = count - 4; i >= 0; i -= 2) lower = lower * square + c[i];
    return count % 2 ? upper + x * lower : lower + x * upper;
}

INLINE uint64_t to_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE double from_bits(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* exp(x) = power * (1 + result) for x <= 709. Below -650 it is 0, which keeps slow subnormals out. */
INLINE double exp_parts(double x, double *power) {
    static const double c[] = { /* (exp(r) - 1 - r) / r^2 on |r| <= log(2) / 2 */
        0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326136,
        0.001388888888888375, 0.00019841269874815834, 2.480158732554432e-05, 2.7557255406285044e-06,
        2.7557273647451087e-07, 2.5105214474751413e-08, 2.0914685161418067e-09,
    };
    const double rounder = 0x1.8p52 + 1023;
    double bounded = x < -650 ? -650 : x, shifted = bounded * 1.4426950408889634 + rounder;
    double n = shifted - rounder, r = bounded - n * 0x1.62e42feep-1 - n * 0x1.a39ef35793c76p-33;
    *power = x < -650 ? 0 : from_bits(to_bits(shifted) << 52);
    return r + r * r * POLYNOMIAL(c, r);
}

INLINE double vector_exp(double x) {
    double power, rest = exp_parts(x, &power);
    return power + power * rest;
}

/* log((1 + s) / (1 - s)) for |s| <= 3 - sqrt(8) */
INLINE double log_ratio(double s) {
    static const double c[] = { /* (atanh(s) / s - 1) / s^2, in s^2 */
        0.3333333333333335, 0.19999999999949095, 0.14285714313285103, 0.11111105518908294,
        0.09091448091741543, 0.07665743617932867, 0.07309671726756307,
    };
    return 2 * (s + s * (s * s) * POLYNOMIAL(c, s * s));
}

/* log(1 + x) for 0 <= x <= 1 */
INLINE double vector_log1p(double x) {
    double halved = x > 0.41421356237309503 ? 1.0 : 0.0;
    return halved * LN2 + log_ratio((x - halved) / (x + 2 + halved));
}

/* log(x) for a positive, normal x */
INLINE double vector_log(double x) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    uint64_t bits = to_bits(x) + (one - root_half);
    double exponent = from_bits(bits >> 52 | to_bits(0x1p52)) - (0x1p52 + 1023);
    double mantissa = from_bits((bits & 0xfffffffffffff) + root_half);
    return exponent * LN2 + log_ratio((mantissa - 1) / (mantissa + 1));
}

/* The normal upper tail over the normal density, for x >= 0 */
INLINE double mills_ratio(double x) {
    static const double c[] = { /* (x + 4) times the ratio, in (x - 4) / (x + 4) */
        1.8932190633084853, -1.5237709108199835, 0.9704095548675874, -0.46754096299832926,
        0.1513917623124891, -0.01890045086179461, -0.008722295275113486, 0.00408785568219404,
        0.00033424462447582926, -0.0005792693112383798, -4.7833112184110975e-06, 8.809575792458322e-05,
        1.7965666540766273e-06, -1.4843347253192145e-05, -1.5791693622508298e-06, 2.5688741365377523e-06,
        6.836016680202922e-07, -4.006262909600915e-07, -2.1840990663360633e-07, 4.482320698500524e-08,
        5.4154267181159925e-08, -1.509241818614183e-09, -9.520279114401458e-09, -2.9433098761634534e-10,
        8.812534041624495e-10,
    };
    double inverse = 1 / (x + 4);
    return inverse * POLYNOMIAL(c, (x - 4) * inverse);
}

/* atan(x) / pi for 0 <= x <= 1 */
INLINE double atan_over_pi(double x) {
    static const double c[] = { /* atan(x) / (pi x), in x^2 */
        0.3183098861837907, -0.10610329539459538, 0.06366197723653515, -0.04547284087027923,
        0.03536776472083619, -0.028937254469541183, 0.024485273564718593, -0.02121971854022404,
        0.01871770993506199, -0.01671994474306037, 0.015023348068146394, -0.013409034400344572,
        0.011621752898323932, -0.009454032082197611, 0.006920124990079893, -0.004352613720551738,
        0.0022404706717616576, -0.0008927846040018012, 0.00025571756326990053, -4.652763669701911e-05,
        4.020628968572421e-06,
    };
    return x * POLYNOMIAL(c, x * x);
}

#endif
