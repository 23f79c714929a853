//! One function of one signature, with what it should give.

use std::fmt::Debug;
use std::sync::Arc;

use omnifft::prelude::*;
use omnifft::vectorize::{Arrays, Results, Ufunc};
use omnifft::{Array, Element, Result};

use super::samples::{Columns, Outcomes};

#[derive(Clone)]
pub struct Entry {
    /// Its name in the manual.
    pub function: &'static str,
    pub title: String,
    pub libdevice: Vec<String>,
    pub is_single: bool,
    pub is_directed: bool,
    /// The largest error on the current scheme, and where it was.
    pub measure: Arc<dyn Fn() -> Result<(f64, String)> + Send + Sync>,
    pub ptx: Arc<dyn Fn() -> Result<String> + Send + Sync>,
}

/// A tuple of arguments.
pub trait Arguments: Copy + Debug + 'static {
    fn apply<R: Results>(kernel: &Ufunc<Self, R>, rows: &[Self]) -> Result<R::Arrays>;
}

macro_rules! arguments {
    ($(($($index:tt $type:ident $kind:ty),*))*) => {$(
        impl<$($type: Element),*> Arguments for ($($type,)*) {
            fn apply<R: Results>(kernel: &Ufunc<Self, R>, rows: &[Self]) -> Result<R::Arrays> {
                kernel.apply::<($($kind,)*), _>(($(&rows.iter().map(|row| row.$index).collect::<Vec<_>>(),)*))
            }
        }
    )*};
}
arguments!((0 A Arrays)(0 A Arrays, 1 B Arrays)(0 A Arrays, 1 B Arrays, 2 C Arrays));

/// Arrays that can be read as rows.
pub trait Rows<Row> {
    fn rows(self) -> Result<Vec<Row>>;
}

impl<T: Element> Rows<T> for Array<T> {
    fn rows(self) -> Result<Vec<T>> {
        self.to_vec()
    }
}

impl<A: Element, B: Element> Rows<(A, B)> for (Array<A>, Array<B>) {
    fn rows(self) -> Result<Vec<(A, B)>> {
        Ok(self.0.to_vec()?.into_iter().zip(self.1.to_vec()?).collect())
    }
}

/// The rows of a table from `scripts/reference_values.py` whose arguments this type can hold.
pub fn table<I: Columns, O: Columns>(text: &str, keep: impl Fn(&mut Vec<f64>) -> bool) -> Vec<(I, O)> {
    let row = |line: &str| {
        let mut columns: Vec<f64> = line.split(',').map(|column| column.parse().unwrap()).collect();
        let mut columns = keep(&mut columns).then_some(columns)?.into_iter();
        Some((I::read(&mut columns, true)?, O::read(&mut columns, false)?))
    };
    text.lines().skip(1).filter_map(row).collect()
}

/// Arguments, each with its right result.
pub type Cases<I, R> = Box<dyn Fn() -> Vec<(I, <R as Results>::Scalars)> + Send + Sync>;

impl Entry {
    /// `floor` is that of [`Outcomes::distance`].
    pub fn new<I: Arguments, R>(
        [function, signature, libdevice]: [&'static str; 3],
        kernel: Ufunc<I, R>,
        cases: Cases<I, R>,
        floor: fn(I) -> f64,
    ) -> Self
    where
        R: Results<Arrays: Rows<R::Scalars>, Scalars: Outcomes> + 'static,
    {
        let for_ptx = kernel.clone();
        let measure = move || {
            let (arguments, expected): (Vec<I>, Vec<_>) = cases().into_iter().unzip();
            assert!(arguments.len() >= 10, "only {} cases", arguments.len());
            let actual = I::apply(&kernel, &arguments)?.rows()?;
            let errors =
                (0..arguments.len()).map(|row| (actual[row].distance(expected[row], floor(arguments[row])), row));
            let (error, row) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            Ok((error, format!("{:?} gave {:?}, not {:?}", arguments[row], actual[row], expected[row])))
        };
        Self {
            function,
            title: format!("{function}({})", signature.replace(' ', "")),
            libdevice: libdevice.split_whitespace().map(String::from).collect(),
            is_single: signature.contains("f32") || signature.contains("Complex32"),
            is_directed: false,
            measure: Arc::new(measure),
            ptx: Arc::new(move || for_ptx.ptx(90)),
        }
    }
}
