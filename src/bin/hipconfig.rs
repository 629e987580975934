#![no_main]

hipshim::define_main!(hipconfig);
