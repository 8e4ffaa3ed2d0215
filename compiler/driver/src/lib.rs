//! What the runtime calls to build and run kernels: options, tiers, cache and binaries.
