//! The libFuzzer target of [`ferrocl_fuzz::BINARY`].
#![no_main]

ferrocl_fuzz::target!(ferrocl_fuzz::BINARY);
