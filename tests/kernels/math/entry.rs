//! One function of one signature, with what it should give.

use std::fmt::Debug;
use std::sync::Arc;

use omnifft::prelude::*;
use omnifft::vectorize::{Results, Ufunc};
use omnifft::{Array, Element, Result};

use super::samples::{Columns, Outcomes};
use super::trial::{self, Trial, values};

#[derive(Clone)]
pub struct Entry {
    /// Its name in the manual.
    pub function: &'static str,
    pub title: String,
    pub libdevice: Vec<String>,
    pub is_single: bool,
    pub is_directed: bool,
    /// Takes the number of random cases.
    pub trial: Arc<dyn Fn(usize) -> Trial + Send + Sync>,
    pub ptx: Arc<dyn Fn() -> Result<String> + Send + Sync>,
}

/// A tuple of arguments.
pub trait Arguments: Copy + Debug + 'static {
    fn columns(rows: &[Self]) -> trial::Columns;
}

macro_rules! arguments {
    ($(($($index:tt $type:ident),*))*) => {$(
        impl<$($type: Element),*> Arguments for ($($type,)*) {
            fn columns(rows: &[Self]) -> trial::Columns {
                vec![$(Box::new(Vec::from_iter(rows.iter().map(|row| row.$index)))),*]
            }
        }
    )*};
}
arguments!((0 A)(0 A, 1 B)(0 A, 1 B, 2 C));

/// Arrays of results, which can be read as rows.
pub trait Rows<Row> {
    /// Columns of one zero each.
    fn columns() -> trial::Columns;

    fn rows(columns: &trial::Columns) -> Vec<Row>;
}

impl<T: Element> Rows<T> for Array<T> {
    fn columns() -> trial::Columns {
        vec![Box::new(vec![<T as bytemuck::Zeroable>::zeroed()])]
    }

    fn rows(columns: &trial::Columns) -> Vec<T> {
        values(&*columns[0]).to_vec()
    }
}

impl<A: Element, B: Element> Rows<(A, B)> for (Array<A>, Array<B>) {
    fn columns() -> trial::Columns {
        Array::<A>::columns().into_iter().chain(Array::<B>::columns()).collect()
    }

    fn rows(columns: &trial::Columns) -> Vec<(A, B)> {
        values(&*columns[0]).iter().copied().zip(values(&*columns[1]).iter().copied()).collect()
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

/// Arguments, each with its right result, of which so many are random.
pub type Cases<I, R> = Box<dyn Fn(usize) -> Vec<(I, <R as Results>::Scalars)> + Send + Sync>;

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
        let trial = move |count| {
            let (arguments, expected): (Vec<I>, Vec<_>) = cases(count).into_iter().unzip();
            assert!(arguments.len() >= 10, "only {} cases", arguments.len());
            let columns = I::columns(&arguments);
            let judge = move |results: &trial::Columns| {
                let actual = R::Arrays::rows(results);
                let errors =
                    (0..arguments.len()).map(|row| (actual[row].distance(expected[row], floor(arguments[row])), row));
                let (error, row) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
                (error, format!("{:?} gave {:?}, not {:?}", arguments[row], actual[row], expected[row]))
            };
            let function = kernel.with_traced(|traced| traced.kernel().unwrap().description.clone());
            Trial { function, arguments: columns, results: R::Arrays::columns(), judge: Box::new(judge) }
        };
        Self {
            function,
            title: format!("{function}({})", signature.replace(' ', "")),
            libdevice: libdevice.split_whitespace().map(String::from).collect(),
            is_single: signature.contains("f32") || signature.contains("Complex32"),
            is_directed: false,
            trial: Arc::new(trial),
            ptx: Arc::new(move || for_ptx.ptx(90)),
        }
    }
}
