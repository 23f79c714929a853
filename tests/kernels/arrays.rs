//! Arrays from rules, rearranging them, and their operators.

use omnifft::prelude::*;
use omnifft::{Array, Complex64, DType, Expr, Scheme};
use omnifft_tests::{Outcome, SMALL_DEVICES, Tests, add, assert_invalid, c};

pub fn add(tests: &mut Tests) {
    add!(tests, SMALL_DEVICES: constructors, rearranging, operators, reading_and_writing, numbers_stand_for_exprs);
}

fn constructors(_: &Scheme) -> Outcome {
    assert_eq!(
        (Array::<bool>::zeros(2)?.to_vec()?, Array::full([1, 2], c(1, -2))?.to_vec()?),
        (vec![false; 2], vec![c(1, -2); 2])
    );
    assert_eq!(Array::arange(0, 100_001, 1)?.to_vec()?, (0..100_001).collect::<Vec<i32>>());
    assert_eq!(Array::arange(120i8, -128, -100)?.to_vec()?, [120, 20, -80]);
    assert_eq!(Array::arange(1.0, 2.1, 0.5)?.to_vec()?, [1.0, 1.5, 2.0]);
    assert!(Array::arange(3, 3, 1)?.is_empty() && Array::arange(1.0, 0.0, 1.0)?.is_empty());
    assert_eq!(Array::linspace(-1.0, 1.0, 5)?.to_vec()?, [-1.0, -0.5, 0.0, 0.5, 1.0]);
    assert_eq!(Array::linspace(0.1, 0.7, 1000)?.view().step_by(0, 999)?.to_vec()?, [0.1, 0.7]);
    assert_eq!(Array::linspace(-f64::MAX, f64::MAX, 2)?.to_vec()?, [-f64::MAX, f64::MAX]);
    assert_eq!((Array::linspace(3.0, 4.0, 1)?.to_vec()?, Array::linspace(3.0, 4.0, 0)?.len()), (vec![3.0], 0));
    assert_eq!(Array::linspace(1.0, 12.0, 12)?.to_vec()?, (1..=12).map(f64::from).collect::<Vec<_>>());
    assert_eq!(Array::linspace(-1.0, 1.0, 101)?.to_vec()?[50], 0.0);
    assert_eq!((Array::arange(0.0f32, 1.0, 0.01)?.len(), Array::arange(0.0f32, -0.3, -0.1)?.len()), (100, 3));
    assert_invalid(Array::arange(0, 5, 0), "not 0");
    assert_invalid(Array::arange(0.0, f64::NAN, 1.0), "finite");
    assert_invalid(Array::arange(0.0, 1e300, 1.0), "too large");
    Ok(())
}

fn rearranging(_: &Scheme) -> Outcome {
    let matrix = Array::arange(0i8, 6, 1)?.reshape([2, 3])?;
    assert_eq!(matrix.transpose().to_vec()?, [0, 3, 1, 4, 2, 5]);
    assert_eq!(matrix.slice(-1, 1..)?.to_vec()?, [1, 2, 4, 5]);
    let column = matrix.view().index_axis(1, 2)?;
    assert_eq!((column.shape(), column.cast::<Complex64>()?.to_vec()?), (&[2][..], vec![c(2, 0), c(5, 0)]));
    assert_invalid(matrix.view().index_axis(0, 2), "does not fit");
    assert_eq!(Array::from_data(&[200u8])?.cast::<f64>()?.item()?, 200.0);
    Ok(())
}

fn operators(_: &Scheme) -> Outcome {
    let (row, column) = (Array::from_data(&[1, 2, 3])?, Array::from_data(&[10, 20])?.reshape([2, 1])?);
    assert_eq!(((&row + &column)? * 2)?.to_vec()?, [22, 24, 26, 42, 44, 46]);
    assert_eq!((7i32 - row.slice(0, 1..)?)?.to_vec()?, [5, 4]);
    assert_eq!(((-&column)? / (&row % 3)?)?.to_vec()?, [-10, -5, 0, -20, -10, 0]);
    assert_eq!((Array::full(1, i32::MAX)? + 1)?.item()?, i32::MIN);
    assert_invalid(&row + row.slice(0, 1..)?, "cannot be broadcast");
    let (complex, real) = (Array::from_data(&[c(2, 4), c(f64::INFINITY, 1)])?, Array::from_data(&[2.0, 0.5])?);
    assert_eq!((&complex * &real)?.to_vec()?, [c(4, 8), c(f64::INFINITY, 0.5)]);
    assert_eq!(((&complex / 2.0)? - real)?.get([0])?, c(-1, 2));
    Ok(())
}

fn reading_and_writing(scheme: &Scheme) -> Outcome {
    let mut matrix = Array::arange(0, 6, 1)?.reshape([2, 3])?;
    let mut copy = Scheme::cpu()?.run(|| matrix.try_clone())?;
    matrix.fill(7)?;
    assert_eq!((matrix.to_vec()?, copy.get([1, 2])?), (vec![7; 6], 5));
    assert_eq!(copy.scheme().to_string(), scheme.to_string());
    assert_invalid(copy.get([2, 0]), "does not fit");
    assert_invalid(copy.get([1]), "does not fit");
    copy.copy_from(&[1, 2, 3])?;
    assert_eq!(copy.into_vec()?, [1, 2, 3, 1, 2, 3]);
    assert!(DType::F16.is_float() && !DType::C32.is_float());
    Ok(())
}

fn numbers_stand_for_exprs(_: &Scheme) -> Outcome {
    let rectified = |x: Expr<f32>| x.greater(0.0).select(x, 0.0);
    assert_eq!(rectified.apply(&[-1.0, 2.0])?.to_vec()?, [0.0, 2.0]);
    let complex = |x: Expr<f64>| Expr::<Complex64>::new(1.0, x) + Expr::<Complex64>::from_polar(x, 0.0);
    assert_eq!(complex.apply(2.0)?, c(3, 2));
    Ok(())
}
