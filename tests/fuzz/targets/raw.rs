#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| oi_collect::fuzzing::raw(bytes));
