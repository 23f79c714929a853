//! The conformance suite at every width of vector, whatever this processor has.

use omnifft_conformance::{Depth, Suite};
use omnifft_core::backend::{Registration, submit};

use super::backend::Simd;
use super::isa::Isa;
use super::portable::Portable;

macro_rules! widths {
    ($($test:ident $single:literal $double:literal;)*) => {$(
        submit!(Registration::Backend(&Simd {
            name: stringify!($test),
            // SAFETY: portable vectors run anywhere.
            isa: || unsafe { (Isa::of::<Portable<f32, $single>>(""), Isa::of::<Portable<f64, $double>>("")) },
        }));

        #[test]
        fn $test() {
            let report = Suite::new(&stringify!($test).parse().unwrap()).depth(Depth::Sparse).run();
            assert!(report.passed(), "{report}");
        }
    )*};
}
widths! {
    vectors_of_128_bits 4 2;
    vectors_of_256_bits 8 4;
    vectors_of_512_bits 16 8;
}
