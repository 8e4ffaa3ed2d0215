//! Tests of the pipeline: IR files for each pass, whole kernels, and the verifier between passes.

mod files;
mod loops;
mod packets;
mod parting;
mod verifier;
