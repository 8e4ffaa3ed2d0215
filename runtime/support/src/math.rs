//! The math that kernels leave to the host, one lane at a time: huge angles, huge quotients and tiny
//! values of the gamma function, and the correctly rounded results that shaking starts from. All of
//! it is in `f64`, which also serves the narrower types.

/// Defines each function with the C calling convention, and lists it under its own name.
macro_rules! host_functions {
    ($(fn $name:ident($($parameter:ident),+) -> $result:ty = $body:expr;)+) => {
        $(extern "C" fn $name($($parameter: f64),+) -> $result {
            $body
        })+

        /// The address of a function, by its name without the host prefix.
        pub(crate) fn lookup(name: &str) -> Option<*const u8> {
            match name {
                $(stringify!($name) => Some($name as *const u8),)+
                _ => None,
            }
        }
    };
}

host_functions! {
    fn sin(x) -> f64 = pxfm::f_sin(x);
    fn cos(x) -> f64 = pxfm::f_cos(x);
    fn tan(x) -> f64 = pxfm::f_tan(x);
    fn exp(x) -> f64 = pxfm::f_exp(x);
    fn exp2(x) -> f64 = pxfm::f_exp2(x);
    fn exp10(x) -> f64 = pxfm::f_exp10(x);
    fn expm1(x) -> f64 = pxfm::f_expm1(x);
    fn log(x) -> f64 = pxfm::f_log(x);
    fn log2(x) -> f64 = pxfm::f_log2(x);
    fn log10(x) -> f64 = pxfm::f_log10(x);
    fn log1p(x) -> f64 = pxfm::f_log1p(x);
    fn cbrt(x) -> f64 = pxfm::f_cbrt(x);
    fn rsqrt(x) -> f64 = pxfm::f_rsqrt(x);
    fn tgamma(x) -> f64 = libm::tgamma(x);
    fn fmod(x, y) -> f64 = libm::fmod(x, y);
    fn remainder(x, y) -> f64 = libm::remainder(x, y);
    fn quotient(x, y) -> i32 = libm::remquo(x, y).1;
}
