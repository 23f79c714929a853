//! One call with each feature that a key of wisdom can have. Release 0.1.0 measured these for `reference/wisdom-1-mirror.txt`.

use omnifft::{Complex, Complex32, Complex64, Norm, Plan, Result, Scheme, TrigType, View, ViewMut, f16, fft};

pub fn call_each(scheme: &Scheme) -> Result<()> {
    let options = || fft::options().scheme(scheme);
    let (reals, mut complex) = (vec![0f32; 1024], vec![Complex64::ZERO; 1024]);
    options().fft(&complex)?;
    options().norm(Norm::Ortho).ifft(&View::new(&complex).reshape([4, 256])?)?;
    options().rfftn(&View::new(&reals).reshape([4, 8, 32])?)?;
    options().irfft(&complex[..129], 256)?;
    options().shape([16, 128]).fftn(&View::new(&complex).reshape([8, 128])?)?;
    options().fft(&View::new(&complex).reshape([256, 4])?.transpose())?;
    options().rfft(&View::new(&reals[..514]).step_by(0, -1)?)?;
    options().dct(&reals, TrigType::II)?;
    options().norm(Norm::Ortho).dst(&reals, TrigType::III)?;
    let in_place = Plan::<f64>::builder(254).batch(8).scheme(scheme).lazy().build()?;
    in_place.ifft_in_place(&mut ViewMut::new(&mut complex).reshape([8, 128])?)?;
    let converting = Plan::<Complex<f16>>::builder(512).spectrum::<Complex32>().scheme(scheme).lazy().build()?;
    converting.fft(&vec![Complex::new(f16::ZERO, f16::ZERO); 512], &mut vec![Complex32::ZERO; 512])
}
