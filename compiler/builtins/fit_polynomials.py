#!/usr/bin/env python3
"""Fits the polynomials of the math built-ins and writes src/cl/math/coefficients.h.

Each polynomial is the shortest whose weighted error is within its budget, found by Remez's
exchange on a grid. Quotients of two polynomials are found by least squares with changing weights.
It needs mpmath and takes about two minutes.
"""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from mpmath import mp, mpf  # type: ignore[import-untyped]

Function = Callable[[mpf], mpf]

mp.prec = 200
GRID_POINTS = 400
MOST_EXCHANGES = 30
MOST_TERMS = 30
REWEIGHTINGS = 12
# Rounding these coefficients costs the most, so the later ones are fitted again after each.
LEADING_TERMS = 3
# A CPU would wait for each step of a longer polynomial, so its tail is two chains in x^2.
LONGEST_CHAIN = 13
HEADER = Path(__file__).parent / "src/cl/math/coefficients.h"


@dataclass(frozen=True)
class Format:
    """A floating-point type."""

    bits: int
    precision: int
    suffix: str

    def choose(self, single: float, double: float) -> float:
        return single if self.bits == 32 else double

    def round(self, value: mpf, spare_bits: int = 0, mode: str = "n") -> mpf:
        return mpf(value, prec=self.precision - spare_bits, rounding=mode)

    def literal(self, value: mpf) -> str:
        digits, exponent = float(value).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FORMATS = (Format(32, 24, "f"), Format(64, 53, ""))


@dataclass(frozen=True)
class Fit:
    """A function to approximate on an interval.

    `weight` turns an error of the polynomial into a relative error of the built-in, and `budget`
    bounds that, in units of half the type's epsilon. `first` pins the constant term. A tree is
    evaluated by Estrin's scheme, which takes more products but has shorter chains.
    """

    name: str
    formula: str
    function: Function
    weight: Function
    interval: tuple[float, float]
    budget: float
    first: float | None = None
    is_tree: bool = False


def relative(
    name: str,
    formula: str,
    function: Function,
    interval: tuple[float, float],
    budget: float,
    first: float | None = None,
) -> Fit:
    """A polynomial that is a factor of the result."""
    return Fit(name, formula, function, lambda x: 1 / function(x), interval, budget, first)


def odd_tail(name: str, function: Function, limit: float, budget: float) -> Fit:
    """An odd function, without its leading term."""
    return Fit(
        f"{name.upper()}_TAIL",
        f"{name}(x) = x + x^3 P(x^2)",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, limit**2),
        budget,
    )


def even_tail(name: str, function: Function, limit: float, budget: float) -> Fit:
    """An even function, without its leading term."""
    return Fit(
        f"{name.upper()}_TAIL",
        f"{name}(x) = 1 + x^2 P(x^2)",
        lambda z: (function(mp.sqrt(z)) - 1) / z,
        lambda z: z / function(mp.sqrt(z)),
        (0, limit**2),
        budget,
    )


def exponentials(real: Format) -> Iterator[Fit]:
    reach = 0.3467
    yield relative("EXP", "e^x = P(x)", mp.exp, (-reach, reach), 1.6, first=1)
    exp2 = relative("EXP2", "2^x = P(x)", lambda x: 2**x, (-0.5001, 0.5001), 1.6, first=1)
    yield exp2
    yield replace(exp2, name="POW_EXP2", budget=real.choose(0.2, 3), is_tree=real.bits == 64)
    yield relative("EXP10", "10^x = P(x)", lambda x: 10**x, (-0.1506, 0.1506), 0.2, first=1)
    yield Fit(
        "EXPM1_TAIL",
        "e^x - 1 = x + x^2 P(x)",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        (-reach, reach),
        0.3,
    )
    yield odd_tail("sinh", mp.sinh, reach, 0.2)
    yield even_tail("cosh", mp.cosh, reach, 0.1)

    if real.bits == 32:
        # The floor keeps the exponent's error small where the result hardly depends on it.
        floor = 8 * mpf(2) ** -real.precision
        yield Fit(
            "ERF_EXPONENT",
            "erfc(x) = e^(x P(x))",
            lambda x: mp.log(mp.erfc(x)) / x,
            lambda x: x * (mp.erfc(x) + floor) / mp.erf(x),
            (0, 4),
            4,
        )


def quotients(real: Format) -> Iterator[tuple[Fit, int, int]]:
    """The functions that are P / Q, with the number of terms that each of those has."""
    formula, interval = "erfc(x) = e^(-x^2) P(x) / Q(x)", (0, real.choose(10.1, 27.3))
    erfc = relative("ERFC", formula, lambda x: mp.erfc(x) * mp.exp(x**2), interval, 4, first=1)
    yield (erfc, 5, 6) if real.bits == 32 else (erfc, 10, 11)
    if real.bits == 64:
        formula = "erf(x) = x P(x^2) / Q(x^2)"
        erf = relative("ERF", formula, lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), (0, 36), 4)
        yield erf, 13, 13


def logarithms(real: Format) -> Iterator[Fit]:
    def series(name: str, interval: tuple[float, float], budget: float) -> Fit:
        return Fit(
            name,
            "log(1 + x) = x + x^2 P(x)",
            lambda x: (mp.log1p(x) - x) / x**2,
            lambda x: x**2 / mp.log1p(x),
            interval,
            budget,
        )

    def quotient(name: str, limit: float, budget: float) -> Fit:
        return Fit(
            name,
            "log((1 + x) / (1 - x)) = 2x + x^3 P(x^2)",
            lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
            lambda z: z / 2,
            (0, limit**2),
            budget,
        )

    octave, limit = (-0.2929, 0.4143), 0.1716
    if real.bits == 32:
        yield series("LOG_TAIL", octave, 0.7)
        yield series("LOG1P_TAIL", (-0.25, 0.5), 0.3)
        yield series("NATIVE_LOG_TAIL", octave, 30)
        yield quotient("POW_LOG_TAIL", limit, 0.02)
    else:
        yield quotient("LOG_TAIL", limit, 0.1)
        yield quotient("LOG1P_TAIL", 0.2, 0.15)
        yield Fit(
            "POW_LOG_TAIL",
            "log((1 + x) / (1 - x)) = 2x + 2x^3 / 3 + x^5 P(x^2)",
            lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1 - z / 3) / z**2,
            lambda z: z**2 / 2,
            (0, limit**2),
            0.002,
            is_tree=True,
        )


def roots(real: Format) -> Iterator[Fit]:
    def correction(name: str, degree: int, interval: tuple[float, float], budget: float) -> Fit:
        return Fit(
            name,
            f"(1 - x)^(-1/{degree}) = 1 + x P(x)",
            lambda x: (1 / mp.root(1 - x, degree) - 1) / x,
            lambda x: x,
            interval,
            budget,
        )

    unit = 2.0**-real.precision
    yield correction("RSQRT_STEP", 2, (-0.0692, 0.0676), real.choose(0.6, 2e-6 / unit))
    yield correction("CBRT_STEP", 3, (-0.107, 0.101), 1e-5 / unit)
    if real.bits == 32:
        yield correction("NATIVE_RSQRT_STEP", 2, (-0.0692, 0.0676), 30)


def angles(real: Format) -> Iterator[Fit]:
    # A rounded quotient can leave the reduced angle a little outside its range.
    half_turn = (0, 1.585**2)

    def sine(z: mpf) -> mpf:
        return mp.sinc(mp.sqrt(z))

    if real.bits == 64:
        yield relative("SIN_FACTOR", "sin(x) = x P(x^2)", sine, half_turn, 0.5, first=1)
    yield relative(
        "SINPI_FACTOR",
        "sin(pi x) = x P(x^2)",
        lambda z: mp.pi * mp.sincpi(mp.sqrt(z)),
        (0, 0.25),
        0.6,
    )
    yield relative("QUADRANT_SIN", "sin(x) = x P(x^2)", sine, (0, 0.8**2), 0.2, first=1)
    yield relative(
        "QUADRANT_COS", "cos(x) = P(x^2)", lambda z: mp.cos(mp.sqrt(z)), (0, 0.8**2), 0.9, first=1
    )
    yield odd_tail("atan", mp.atan, 1, 0.6)
    yield odd_tail("asin", mp.asin, 0.5, 0.2)
    if real.bits == 32:
        yield relative("NATIVE_SIN_FACTOR", "sin(x) = x P(x^2)", sine, half_turn, 30, first=1)


def gammas(real: Format) -> Iterator[Fit]:
    def stirling_excess(x: mpf) -> mpf:
        return mp.loggamma(x) - (x - 0.5) * (mp.log(x) - 1)

    near_two, least = (-0.5, 0.5), real.choose(4.5, 8.5)
    yield relative(
        "LGAMMA_FACTOR", "lgamma(2 + x) = x P(x)", lambda x: mp.loggamma(2 + x) / x, near_two, 1
    )
    yield Fit(
        "LGAMMA_SERIES",
        "lgamma(x) = (x - 1/2) (log(x) - 1) + (log(2 pi) - 1) / 2 + P(1 / x^2) / x",
        lambda z: (stirling_excess(z**-0.5) - (mp.log(2 * mp.pi) - 1) / 2) * z**-0.5,
        lambda z: mp.sqrt(z) / mp.loggamma(z**-0.5),
        (0, least**-2),
        0.3,
    )
    if real.bits == 64:
        yield relative(
            "INVERSE_GAMMA", "1 / gamma(2 + x) = P(x)", lambda x: mp.rgamma(2 + x), near_two, 1, 1
        )
        yield relative(
            "GAMMA_SERIES",
            "gamma(x) = (x / e)^(x - 1/2) P(1 / x)",
            lambda u: mp.exp(stirling_excess(1 / u)),
            (0, 1 / least),
            1,
        )


def alternating_peaks(errors: Sequence[mpf], least: mpf, wanted: int) -> list[int]:
    """The places of `wanted` errors that alternate in sign, none of them smaller than `least`."""
    large = [index for index, error in enumerate(errors) if abs(error) >= least]
    runs = groupby(large, key=lambda index: errors[index] > 0)
    peaks = [max(run, key=lambda index: abs(errors[index])) for _, run in runs]
    while len(peaks) > wanted:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


@dataclass(frozen=True)
class Samples:
    """A function and its weights on a grid that does not hold zero."""

    points: list[mpf]
    values: list[mpf]
    weights: list[mpf]

    @staticmethod
    def of(fit: Fit) -> "Samples":
        low, high = fit.interval
        places = (mp.sinpi(mpf(n + 0.5) / (2 * GRID_POINTS)) ** 2 for n in range(GRID_POINTS))
        points = [low + (high - low) * place for place in places]
        return Samples(
            points, [fit.function(x) for x in points], [abs(fit.weight(x)) for x in points]
        )

    def without(self, constant: mpf) -> "Samples":
        """What the higher terms must fit once the constant term is settled."""
        return Samples(
            self.points,
            [(value - constant) / x for x, value in zip(self.points, self.values)],
            [weight * abs(x) for x, weight in zip(self.points, self.weights)],
        )

    def errors(self, coefficients: Sequence[mpf]) -> list[mpf]:
        return [
            weight * (value - mp.polyval(coefficients[::-1], x))
            for x, value, weight in zip(self.points, self.values, self.weights)
        ]

    def worst(self, coefficients: Sequence[mpf]) -> mpf:
        return max(map(abs, self.errors(coefficients)))

    def minimax(self, terms: int) -> list[mpf]:
        """The coefficients with the least worst error, constant term first."""
        peaks = [(2 * n + 1) * GRID_POINTS // (2 * terms + 2) for n in range(terms + 1)]
        for _ in range(MOST_EXCHANGES):
            rows = [
                [self.points[peak] ** power for power in range(terms)]
                + [(-1) ** turn / self.weights[peak]]
                for turn, peak in enumerate(peaks)
            ]
            *coefficients, level = mp.lu_solve(rows, [self.values[peak] for peak in peaks])
            errors = self.errors(coefficients)
            if max(map(abs, errors)) < 1.01 * abs(level):
                return list(coefficients)
            peaks = alternating_peaks(errors, 0.9999 * abs(level), terms + 1)
        raise ArithmeticError(f"the fit of {terms} terms does not settle")


def shortest(fit: Fit, real: Format) -> tuple[list[mpf], mpf]:
    """The rounded coefficients that meet the budget, and their error."""
    whole = Samples.of(fit)
    pinned = [] if fit.first is None else [mpf(fit.first)]
    free = whole.without(pinned[0]) if pinned else whole
    unit = mpf(2) ** -real.precision
    terms = next(
        n for n in range(2, MOST_TERMS) if free.worst(free.minimax(n)) <= fit.budget * unit
    )
    coefficients = pinned
    for _ in range(min(LEADING_TERMS, terms - 1)):
        coefficients.append(real.round(free.minimax(terms)[0]))
        free, terms = free.without(coefficients[-1]), terms - 1
    coefficients += map(real.round, free.minimax(terms))
    return coefficients, whole.worst(coefficients) / unit


def best_quotient(
    fit: Fit, real: Format, above: int, below: int
) -> tuple[list[mpf], list[mpf], mpf]:
    """The rounded coefficients of P and of Q, and their error.

    Each round solves P - f Q = 0, divided by the last round's Q (Sanathanan and Koerner 1963).
    Later rounds give more weight to the points with the larger errors (Lawson 1961).
    """
    samples = Samples.of(fit)
    pinned = [] if fit.first is None else [mpf(fit.first)]
    emphases, divisors = [mpf(1)] * GRID_POINTS, [mpf(1)] * GRID_POINTS

    def errors(p: Sequence[mpf], q: Sequence[mpf]) -> list[mpf]:
        return [
            abs(weight * (value - mp.polyval(p[::-1], x) / mp.polyval(q[::-1], x)))
            for x, value, weight in zip(samples.points, samples.values, samples.weights)
        ]

    for turn in range(REWEIGHTINGS):
        rows, sides = [], []
        for index, (x, value) in enumerate(zip(samples.points, samples.values)):
            scale = samples.weights[index] * mp.sqrt(emphases[index]) / divisors[index]
            row = [x**n for n in range(len(pinned), above)]
            rows.append([scale * it for it in row + [-value * x**n for n in range(1, below)]])
            sides.append(scale * (value - sum(pinned)))
        solution = [*pinned, *mp.lu_solve(rows, sides)]
        p, q = solution[:above], [mpf(1), *solution[above:]]
        divisors = [mp.polyval(q[::-1], x) for x in samples.points]
        if turn >= REWEIGHTINGS // 3:
            last = errors(p, q)
            emphases = [emphasis * it / max(last) for emphasis, it in zip(emphases, last)]
    p, q = [*map(real.round, p)], [*map(real.round, q)]
    error = max(errors(p, q)) * mpf(2) ** real.precision
    if error > fit.budget or min(divisors) <= 0:
        raise ArithmeticError(f"{fit.name} has a pole, or its error of {error} is too large")
    return p, q, error


def constants(real: Format) -> Iterator[tuple[str, mpf]]:
    """Constants, some as sums of parts. A short part has an exact product with any exponent."""
    exponent_bits = real.bits - real.precision + 1
    for name, value, spare_bits in (
        ("LN2_SHORT", mp.ln2, exponent_bits),
        ("LOG10_2_SHORT", mp.log10(2), exponent_bits),
        ("LOG2_E", 1 / mp.ln2, 0),
        ("LOG10_E", 1 / mp.ln10, 0),
        ("TWO_THIRDS", mpf(2) / 3, 0),
    ):
        high = real.round(value, spare_bits)
        yield name, high
        yield f"{name}_REST", real.round(value - high)
    # Every part is positive, so that reducing an angle of zero keeps its sign.
    rest = +mp.pi
    for part in range(3):
        high = real.round(rest, mode="d")
        yield f"PI_PART_{part}", high
        rest -= high


def define(head: str, body: str) -> str:
    lines = textwrap.wrap(f"#define {head} {body}", 98, subsequent_indent="    ")
    return " \\\n".join(lines)


def horner(variable: str, terms: Sequence[str]) -> str:
    return f"HORNER_{len(terms)}({variable}, {', '.join(terms)})"


def tree(power: int, terms: Sequence[str]) -> str:
    """Estrin's scheme for a polynomial in x^power."""
    if len(terms) == 1:
        return terms[0]
    pairs = [terms[start : start + 2] for start in range(0, len(terms), 2)]
    variable = f"POWER_{power}(x)" if power > 1 else "x"
    return tree(2 * power, [horner(variable, pair) if pair[1:] else pair[0] for pair in pairs])


def evaluation(fit: Fit, terms: Sequence[str]) -> str:
    if fit.is_tree:
        # The largest term comes last, so that only one rounding is at its scale.
        return horner("x", [terms[0], tree(1, terms[1:])])
    if len(terms) <= LONGEST_CHAIN:
        return horner("x", terms)
    head, tail = terms[:LEADING_TERMS], terms[LEADING_TERMS:]
    return horner("x", [*head, horner("(x) * (x)", tail[::2]), horner("(x) * (x)", tail[1::2])])


def heading(fit: Fit, error: mpf) -> str:
    low, high = fit.interval
    return f"// {fit.formula}; [{low:.4g}, {high:.4g}], error {float(error):.3g}"


def main() -> None:
    lines: list[str] = []
    longest = 0
    for real in FORMATS:
        lines += ["", f"#if REAL_BITS == {real.bits}"]
        lines += [define(name, f"({real.literal(value)})") for name, value in constants(real)]
        families = (exponentials, logarithms, roots, angles, gammas)
        for fit in (fit for family in families for fit in family(real)):
            coefficients, error = shortest(fit, real)
            print(real.bits, fit.name, len(coefficients), "terms, error", mp.nstr(error, 3))
            longest = max(longest, len(coefficients))
            lines += [
                heading(fit, error),
                define(f"{fit.name}(x)", evaluation(fit, [*map(real.literal, coefficients)])),
            ]
        for fit, above, below in quotients(real):
            p, q, error = best_quotient(fit, real, above, below)
            body = " / ".join(horner("x", [*map(real.literal, it)]) for it in (p, q))
            lines += [heading(fit, error), define(f"{fit.name}_QUOTIENT(x)", f"({body})")]
            longest = max(longest, above, below)
        lines.append("#endif")
    head = [
        "// Written by fit_polynomials.py. Coefficients start with the constant term, and errors",
        "// are relative, in units of half the type's epsilon.",
        "#pragma once",
        "",
        define("POWER_2(x)", "((x) * (x))"),
        *(define(f"POWER_{2 * n}(x)", f"POWER_2(POWER_{n}(x))") for n in (2, 4)),
        define("HORNER_1(x, c)", "(c)"),
        *(
            define(f"HORNER_{n}(x, c, ...)", f"MAD(HORNER_{n - 1}(x, __VA_ARGS__), x, c)")
            for n in range(2, longest + 1)
        ),
    ]
    HEADER.write_text("\n".join(head + lines) + "\n")


if __name__ == "__main__":
    main()
