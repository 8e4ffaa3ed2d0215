//! The floating-point types of OpenCL C. The host holds a value of any of them as an `f64`.

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub name: &'static str,
    pub bits: u32,
    pub precision: i32,
    /// The exponent of the greatest finite value.
    pub bias: i32,
}

pub const HALF: Format = Format { name: "half", bits: 16, precision: 11, bias: 15 };
pub const FLOAT: Format = Format { name: "float", bits: 32, precision: 24, bias: 127 };
pub const DOUBLE: Format = Format { name: "double", bits: 64, precision: 53, bias: 1023 };
pub const FORMATS: [Format; 3] = [HALF, FLOAT, DOUBLE];

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Nearest,
    Zero,
    Up,
    Down,
}

impl Rounding {
    pub fn whole(self, x: f64) -> f64 {
        match self {
            Self::Nearest => x.round_ties_even(),
            Self::Zero => x.trunc(),
            Self::Up => x.ceil(),
            Self::Down => x.floor(),
        }
    }
}

impl Format {
    /// The exponent of the spacing of values around `x`.
    fn quantum(self, x: f64) -> i32 {
        libm::ilogb(x).clamp(1 - self.bias, self.bias) + 1 - self.precision
    }

    pub fn ulp(self, x: f64) -> f64 {
        libm::ldexp(1.0, self.quantum(x))
    }

    pub fn greatest(self) -> f64 {
        libm::ldexp(2.0 - self.ulp(1.0), self.bias)
    }

    pub fn round(self, x: f64) -> f64 {
        self.round_towards(x, Rounding::Nearest)
    }

    pub fn round_towards(self, x: f64, mode: Rounding) -> f64 {
        let quantum = self.quantum(x);
        let rounded = libm::ldexp(mode.whole(libm::ldexp(x, -quantum)), quantum);
        if rounded.abs() <= self.greatest() || !x.is_finite() {
            return rounded;
        }
        let overflows = mode.whole(0.75_f64.copysign(x)) != 0.0;
        if overflows { f64::INFINITY } else { self.greatest() }.copysign(x)
    }

    /// How far a result is from the exact one, in ulps. NaNs, infinities, zeros and signs must match.
    pub fn error(self, got: f64, exact: f64) -> f64 {
        let rounded = self.round(exact);
        if got.to_bits() == rounded.to_bits() || (got.is_nan() && exact.is_nan()) {
            0.0
        } else if exact == 0.0 || !exact.is_finite() || got.signum() != exact.signum() {
            f64::INFINITY
        } else {
            let finite = |x: f64| x.abs().min(self.greatest());
            (finite(got) - finite(exact)).abs() / self.ulp(exact)
        }
    }

    /// The values at which functions change their behaviour, in both signs.
    pub fn edges(self) -> Vec<f64> {
        let (least, greatest, epsilon) = (self.ulp(0.0), self.greatest(), self.ulp(1.0));
        let (normal, whole) = (least / epsilon, 1.0 / epsilon);
        let small = [0.0, least, 3.0 * least, normal - least, normal, 0.5 - epsilon / 4.0, 0.5];
        let middle = [1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 1.5, 2.0, 2.5, 3.0, 17.0];
        let limits = [greatest.ln(), greatest.ln() + 0.5, -least.ln(), greatest.sqrt()];
        let large = [whole - 0.5, whole + 1.0, 2.0 * whole, greatest, f64::INFINITY, f64::NAN];
        let all = [&small[..], &middle, &limits, &large].concat();
        all.into_iter().map(|x| self.round(x)).flat_map(|x| [x, -x]).collect()
    }

    /// A value of any size, or more often of a moderate one.
    pub fn random(self, rng: &mut fastrand::Rng) -> f64 {
        let exponent = match rng.u8(..4) {
            0 => rng.i32(2 - self.bias - self.precision..=self.bias),
            1 => rng.i32(-8..20.min(self.bias)),
            _ => rng.i32(-2..3),
        };
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        self.round_towards(libm::ldexp(sign * (1.0 + rng.f64()), exponent), Rounding::Zero)
    }
}
