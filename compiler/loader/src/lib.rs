//! Maps relocatable code into the process with no linker.
