//! The conformance suite at every width of vector, whatever this processor has.

use omnifft_conformance::{Depth, Suite};
use omnifft_core::backend::{Registration, submit};
use omnifft_cpu::portable_backend;

submit!(Registration::Backend(&portable_backend::<4, 2>("vectors_of_128_bits")));
submit!(Registration::Backend(&portable_backend::<8, 4>("vectors_of_256_bits")));
submit!(Registration::Backend(&portable_backend::<16, 8>("vectors_of_512_bits")));

#[test]
fn every_width_conforms() {
    let mut suite = None::<Suite>;
    for name in ["vectors_of_128_bits", "vectors_of_256_bits", "vectors_of_512_bits"] {
        let scheme = name.parse().unwrap();
        let first = suite.get_or_insert_with(|| Suite::new(&scheme).depth(Depth::Sparse));
        let report = first.on(&scheme).run();
        assert!(report.passed(), "{name}: {report}");
    }
}
