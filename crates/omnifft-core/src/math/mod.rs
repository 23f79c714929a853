//! Numbers that do not depend on any device: roots of unity, primes, chirps, and the factors of Hankel transforms.

mod convolution;
mod hankel;
mod primes;
mod roots;

pub use self::convolution::*;
pub use self::hankel::*;
pub use self::primes::*;
pub use self::roots::*;
