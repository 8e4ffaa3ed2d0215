//! The math that kernels leave to the host, one lane at a time: huge angles, huge quotients and tiny
//! values of the gamma function. All of it is in `f64`, which also serves the narrower types.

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
    fn tgamma(x) -> f64 = libm::tgamma(x);
    fn fmod(x, y) -> f64 = libm::fmod(x, y);
    fn remainder(x, y) -> f64 = libm::remainder(x, y);
    fn quotient(x, y) -> i32 = libm::remquo(x, y).1;
}
