#![no_main]

hipshim::define_main!(hipcc);
