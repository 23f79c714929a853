//! Phase correlation.

use std::error::Error;
use std::path::Path;

use npyz::{NpyFile, Order};
use omnifft::prelude::*;
use omnifft::{Array, Expr, Norm, Real, Result, Scheme, View, f16, fuse};

/// A grey image from a `.npy` file of any real type, in either order. It stays on the host.
pub fn read_image(path: &Path) -> Result<Array<f64>, Box<dyn Error>> {
    let bytes = std::fs::read(path)?;
    // The header's parser takes exponential time in its nesting.
    if bytes.iter().skip(10).take_while(|&&byte| byte != b'\n').filter(|byte| b"([{".contains(byte)).count() > 4 {
        return Err("this is not a .npy file of numbers".into());
    }
    let file = NpyFile::new(&bytes[..])?;
    let &[rows, columns] = file.shape() else {
        return Err(format!("a grey image has two axes, got shape {:?}", file.shape()).into());
    };
    let (order, [rows, columns]) = (file.order(), [rows as usize, columns as usize]);
    let pixels = widened(file)?;
    if let Some(at) = pixels.iter().position(|pixel| !pixel.is_finite()) {
        return Err(format!("element {at} is {}", pixels[at]).into());
    }
    let image = match order {
        Order::C => View::new(&pixels).reshape([rows, columns])?,
        Order::Fortran => View::new(&pixels).reshape([columns, rows])?.transpose(),
    };
    Ok(Scheme::cpu()?.run(|| Array::from_data(&image))?)
}

/// The elements of `file`, in its order.
fn widened(mut file: NpyFile<&[u8]>) -> Result<Vec<f64>, Box<dyn Error>> {
    macro_rules! try_each {
        ($($type:ty: $widen:expr),*) => {$(
            file = match file.try_data::<$type>() {
                Ok(values) => return Ok(values.map(|value| value.map($widen)).collect::<Result<_, _>>()?),
                Err(file) => file,
            };
        )*};
    }
    try_each!(bool: f64::from, u8: f64::from, u16: f64::from, u32: f64::from, u64: |x| x as f64);
    try_each!(i8: f64::from, i16: f64::from, i32: f64::from, i64: |x| x as f64);
    try_each!(f16: f64::from, f32: f64::from, f64: f64::from);
    Err(format!("its elements are {}, and pixels are integers or floats of up to 64 bits", file.dtype().descr()).into())
}

pub struct Match {
    /// The row and the column of the first image at which the second starts.
    pub shift: [isize; 2],
    /// The height of the peak, which is 1 for a circular shift.
    pub height: f64,
}

/// Finds the shift between two images of one shape. The correlation is never stored: its peak is found inside
/// the last transform.
pub fn register<T: Real>(first: &View<'_, T>, second: &View<'_, T>) -> Result<Match> {
    let &[rows, columns] = first.shape() else {
        return Err(omnifft::Error::InvalidArgument(format!("an image has two axes, got shape {:?}", first.shape())));
    };
    let correlate = fuse(|a: Expr<T>, b: Expr<T>| {
        let cross = a.rfftn(.., Norm::Backward) * b.rfftn(.., Norm::Backward).conj();
        let surface = (cross / cross.abs().max(T::min_positive_value())).irfftn(.., columns, Norm::Backward);
        (surface.argmax(..), surface.max_axis(..))
    });
    let (position, height) = correlate.apply((first, second))?;
    let position = position.item()? as usize;
    let signed = |at: usize, len: usize| at as isize - if 2 * at > len { len as isize } else { 0 };
    Ok(Match {
        shift: [signed(position / columns, rows), signed(position % columns, columns)],
        height: height.item()?.widen(),
    })
}
