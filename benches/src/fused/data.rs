//! Arrays and fused functions whose element types are run-time values, so that a list of cases can mix them.

use omnifft::{Array, Complex32, Explanation, Result, Scheme, Signal};

use crate::python::Sent;
use crate::race::seeded_noise;

/// The values of a result that are compared.
const COMPARED: usize = 1 << 21;

pub enum Data {
    Real(Array<f32>),
    Complex(Array<Complex32>),
}

impl Data {
    /// Noise on the host.
    pub fn noise(is_complex: bool, shape: &[usize], seed: u64) -> Result<Self> {
        fn filled<T: Signal>(shape: &[usize], seed: u64) -> Result<Array<T>> {
            let values = seeded_noise::<T>(shape.iter().product(), seed);
            "cpu".parse::<Scheme>()?.run(|| Array::from_data(&values))?.reshape(shape)
        }
        Ok(if is_complex { Self::Complex(filled(shape, seed)?) } else { Self::Real(filled(shape, seed)?) })
    }

    pub fn copy_on(&self, scheme: &Scheme) -> Result<Self> {
        scheme.run(|| match self {
            Self::Real(array) => Array::from_data(array).map(Self::Real),
            Self::Complex(array) => Array::from_data(array).map(Self::Complex),
        })
    }

    pub fn sent(&self) -> crate::Result<Sent<'_>> {
        match self {
            Self::Real(array) => Sent::new(&array.view()),
            Self::Complex(array) => Sent::new(&array.view()),
        }
    }

    /// The parts of the first values, and the number of those values.
    pub fn start(&self) -> Result<(Vec<f32>, usize)> {
        fn parts<T: Signal>(array: &Array<T>) -> Result<(Vec<f32>, usize)> {
            let values = array.view().reshape([array.len()])?.slice(0, ..array.len().min(COMPARED))?.to_vec()?;
            Ok((bytemuck::pod_collect_to_vec(&values), values.len()))
        }
        match self {
            Self::Real(array) => parts(array),
            Self::Complex(array) => parts(array),
        }
    }
}

/// An element type of [`Data`].
pub trait Held: Signal {
    fn wrap(array: Array<Self>) -> Data;

    fn of(data: &Data) -> &Array<Self>;
}

macro_rules! held {
    ($($variant:ident $type:ty),*) => {$(
        impl Held for $type {
            fn wrap(array: Array<Self>) -> Data {
                Data::$variant(array)
            }

            fn of(data: &Data) -> &Array<Self> {
                let Data::$variant(array) = data else { panic!("a case has an argument of the wrong type") };
                array
            }
        }
    )*};
}
held!(Real f32, Complex Complex32);

/// A call of a fused function.
pub type Call<R> = Box<dyn Fn(&[&Data]) -> Result<R>>;

/// A fused function of [`Data`].
pub struct Function {
    pub apply: Call<Data>,
    pub explain: Call<Explanation>,
}

/// A [`Function`] from a closure whose parameters are written with their element types.
macro_rules! function {
    (|$($name:ident: $type:ty),*| $body:expr) => {{
        use $crate::fused::data::{Function, Held};
        let fused = omnifft::fuse(|$($name: omnifft::Expr<$type>),*| $body);
        let same = fused.clone();
        Function {
            apply: Box::new(move |arguments| {
                let &[$($name),*] = arguments else { panic!("a case has the wrong number of arguments") };
                fused.apply(($(<$type>::of($name),)*)).map(Held::wrap)
            }),
            explain: Box::new(move |arguments| {
                let &[$($name),*] = arguments else { panic!("a case has the wrong number of arguments") };
                same.explain(($(<$type>::of($name),)*))
            }),
        }
    }};
}
pub(super) use function;
