//! Math functions that kernels call lane by lane.

/// The address of a function, by its name without the host prefix.
pub fn lookup(name: &str) -> Option<*const u8> {
    extern "C" fn fmod_f64(x: f64, y: f64) -> f64 {
        libm::fmod(x, y)
    }
    (name == "fmod_f64").then_some(fmod_f64 as *const u8)
}
