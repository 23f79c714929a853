//! Which steps the scheduler makes of a fused function, and how it cuts them into pieces and chunks.

use omnifft::{Array, ArrayExpr, Complex32, Expr, Norm, Result, fuse};

use crate::{Snapshot, paper};

type Complex = Expr<Complex32>;
type Real = Expr<f32>;

fn resident(snapshot: &mut Snapshot) -> Result<()> {
    let (bank, line) = (Array::<Complex32>::zeros([512, 1 << 16])?, Array::<Complex32>::zeros(1 << 16)?);
    let peaks = fuse(|bank: Complex, data: Complex| {
        let snr = (bank.conj() * data).ifft().norm_sqr();
        (snr.max_axis(-1), snr.argmax(-1))
    });
    snapshot.add("matched filter", peaks.explain((&bank, &line))?);

    let (signals, taps) = (Array::<f32>::zeros([300, 3000])?, Array::<f32>::zeros(100)?);
    let convolve =
        fuse(|x: Real, taps: Real| (x.pad_to(4096).rfft() * taps.pad_to(4096).rfft()).irfft(4096).slice(-1, ..3099));
    snapshot.add("convolution", convolve.explain((&signals, &taps))?);

    let (stereo, window) = (Array::<f32>::zeros([2, 1 << 24])?, Array::<f32>::zeros(1024)?);
    let welch = fuse(|x: Real, window: Real| (x.frames(1024, 512) * window).rfft().norm_sqr().mean(-2));
    snapshot.add("mean power of stereo frames", welch.explain((&stereo, &window))?);

    let images = Array::<Complex32>::zeros([100, 256, 256])?;
    let focus = fuse(|x: Complex, gain: Real| x.fftn([-2, -1], Norm::Backward).fftshift([-2, -1]).norm_sqr() * gain);
    snapshot.add("shifted power of planes", focus.explain((&images, 0.5f32))?);

    let envelope = fuse(|x: Real| x.rfft().pad_to(3000).ifft().norm());
    snapshot.add("envelope", envelope.explain(&signals)?);

    let patches = Array::<f32>::zeros([1000, 64, 64])?;
    let whiten = fuse(|x: Real| {
        let spectrum = x.rfftn([-2, -1], Norm::Backward);
        spectrum.scale(spectrum.norm().recip()).irfftn([-2, -1], 64, Norm::Backward)
    });
    snapshot.add("small planes there and back", whiten.explain(&patches)?);

    let stencil = fuse(|x: Real| (x.roll(-1, 1) + x.roll(-1, -1) - x * 2.0).sum(0));
    snapshot.add("no transform", stencil.explain(&signals)?);
    Ok(())
}

#[test]
fn schedules() -> Result<()> {
    for backend in ["vendor", "generated"] {
        let mut snapshot = Snapshot::default();
        let scheme = paper::scheme(backend).with_piece_bytes(8 << 20);
        scheme.run(|| resident(&mut snapshot))?;
        let power = fuse(|x: Real| x.frames(256, 64).rfft().norm_sqr());
        let streamed = scheme.with_memory_limit(1 << 20)?.run(|| power.explain(&vec![0f32; 1 << 18]))?;
        snapshot.add("frames of host data that does not fit", streamed);
        snapshot.check(&format!("schedules-{backend}"));
    }
    Ok(())
}
