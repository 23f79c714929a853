//! A short-time transform, a user's function, and the way back.

use omnifft_core::invalid;

use super::framing::Framing;
use super::{Engine, History, Stream, clear, copy, shaped_like, zeros};
use crate::prelude::*;
use crate::signal::settings::Settings;
use crate::signal::{Segments, bins, restore};
use crate::{
    Array, AsView, AsViewMut, Element, Expr, Fused, Norm, Prepared, Real, Result, Shape, Signal, View, ViewMut, fuse,
};

/// Changes a stream's short-time spectra with a fused function, as a noise gate or an equaliser does.
///
/// The function gets some of the spectra that [`Segments::stft`] gives, as `[.., segments, bins]`, and must treat each segment by
/// itself. The output is their [`istft`](Segments::istft), [`latency`](Self::latency) samples late, as if silence came before
/// the stream. It runs on the scheme that it was made on.
///
/// ```
/// use omnifft::signal::{Segments, StftFilter};
/// use omnifft::{Complex32, Expr, fuse};
///
/// let gate = fuse(|bins: Expr<Complex32>| bins.norm().greater(0.01).select(bins, Complex32::ZERO));
/// let mut filter = StftFilter::<f32>::new(&Segments::new(256), &gate)?;
/// let output = filter.process(&[1.0; 1000])?.to_vec()?;
/// assert!((output[filter.latency() + 500] - 1.0).abs() < 1e-5);
/// # Ok::<(), omnifft::Error>(())
/// ```
#[derive(Debug)]
pub struct StftFilter<T: Signal, P: Element = f32> {
    design: Design<T, P>,
    stream: Stream<Resynthesis<T, P>>,
}

#[derive(Debug)]
struct Design<T: Signal, P: Element> {
    settings: Settings,
    framing: Framing,
    function: Fused<(T::Spectrum, P), Expr<T::Spectrum>>,
    parameter: Array<P>,
    /// The weights before the transform, and after its inverse.
    windows: [Array<T::Real>; 2],
}

impl<T: Signal> StftFilter<T> {
    /// A filter that applies `function` to the spectra of these segments.
    pub fn new(segments: &Segments, function: &Fused<(T::Spectrum,), Expr<T::Spectrum>>) -> Result<Self> {
        let ignoring = fuse(|spectra: Expr<T::Spectrum>, _: Expr<f32>| function.call(spectra));
        Self::with_parameter(segments, &ignoring, &[0.0])
    }
}

impl<T: Signal, P: Element> StftFilter<T, P> {
    /// The same for a function that also takes an array, such as a gain for each bin. The filter keeps a copy of `parameter`,
    /// which can be [changed](Self::parameter_mut) between chunks.
    pub fn with_parameter(
        segments: &Segments,
        function: &Fused<(T::Spectrum, P), Expr<T::Spectrum>>,
        parameter: &(impl AsView<Element = P> + ?Sized),
    ) -> Result<Self> {
        let (settings, parameter) = (segments.for_stft()?, Array::from_data(parameter)?);
        let Settings { len, hop, ref window, scale, .. } = settings;
        let (top, covers) = settings.covers()?;
        let table = |weight: &dyn Fn(usize) -> f64| {
            parameter.scheme().run(|| Array::from_data(&Vec::from_iter((0..len).map(weight).map(T::Real::narrow))))
        };
        let windows =
            [table(&|at| window[at] * scale)?, table(&|at| window[at] / top / (top * scale * covers[at % hop]))?];
        // The segments lie where those of `stft` do, and start with the earliest that has a sample.
        let framing = Framing { len, hop, first_end: (len - segments.lead() - 1) % hop + 1 };
        let stream = Stream::new(parameter.scheme());
        Ok(Self { design: Design { settings, framing, function: function.clone(), parameter, windows }, stream })
    }

    /// The function's second argument. A change holds for the segments that later chunks complete.
    pub fn parameter_mut(&mut self) -> ViewMut<'_, P> {
        self.design.parameter.view_mut()
    }

    /// How many samples the output lags the input, which is one less than a segment has.
    pub fn latency(&self) -> usize {
        self.design.framing.len - 1
    }

    /// Plans and allocates all that chunks of about this shape need. Chunks must then have its channels, and may have any length.
    ///
    /// On `cpu`, [`process_into`](Self::process_into) is then a [prepared call](Prepared).
    pub fn prepare(&mut self, chunk_shape: impl Into<Shape>) -> Result<()> {
        self.stream.prepare(&self.design, chunk_shape.into().as_ref())
    }

    /// Takes the next samples, which lie along the last axis, and gives as many. Any other axes are channels, and stay the same
    /// from chunk to chunk. A chunk that is refused leaves the filter as it was.
    pub fn process(&mut self, chunk: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T>> {
        let mut output = Array::unwritten(&self.stream.scheme, chunk.as_view().shape())?;
        self.process_into(chunk, &mut output).map(|()| output)
    }

    /// [`process`](Self::process) into `output`, which has the chunk's shape or is a flat buffer of its length.
    pub fn process_into(
        &mut self,
        chunk: &(impl AsView<Element = T> + ?Sized),
        output: &mut (impl AsViewMut<Element = T> + ?Sized),
    ) -> Result<()> {
        let chunk = chunk.as_view();
        let mut output = shaped_like(output.as_view_mut(), &chunk)?;
        let (engine, blocks) = self.stream.engine_for(&self.design, &chunk, &output)?;
        for range in blocks {
            let samples = engine.step(&self.design, &chunk.clone().slice(-1, range.clone())?, range.len())?;
            copy(&samples, output.as_view_mut().slice(-1, range)?)?;
        }
        Ok(())
    }

    /// Ends the stream, and gives the [`latency`](Self::latency) samples that are still due. The next chunk starts a new stream.
    pub fn flush(&mut self) -> Result<Array<T>> {
        let tail = self.process(&self.stream.zeros(self.stream.channels(), &[self.latency()])?)?;
        self.reset().map(|()| tail)
    }

    /// Ends the stream at once. The next chunk starts a new one.
    pub fn reset(&mut self) -> Result<()> {
        self.stream.reset()
    }
}

/// From samples, the two windows, the parameter and what earlier segments have left, to whole samples and what is left now.
type Function<T, R, P> = Prepared<(T, R, R, P, T), (Expr<T>, Expr<T>)>;

#[derive(Debug)]
struct Call<T: Signal, P> {
    prepared: Function<T, T::Real, P>,
    whole: Array<T>,
}

#[derive(Debug)]
struct Resynthesis<T: Signal, P> {
    input: History<T>,
    /// A hop of zeros, and then the samples from the start of the first segment on.
    output: History<T>,
    hop: usize,
    /// The sums to which later segments will still add, and room for the next.
    overlaps: [Array<T>; 2],
    /// One for each size of group.
    calls: Vec<Call<T, P>>,
}

impl<T: Signal, P: Element> Resynthesis<T, P> {
    /// Takes `len` samples, which are at most a block, and gives as many.
    fn step(&mut self, design: &Design<T, P>, samples: &View<'_, T>, len: usize) -> Result<View<'_, T>> {
        let Design { framing, parameter, windows: [analysis, synthesis], .. } = design;
        framing.feed(&mut self.input, samples, |group| {
            let (Call { prepared, whole }, [overlap, next]) = (&mut self.calls[group.power], &mut self.overlaps);
            prepared
                .apply_into((group.samples, analysis, synthesis, parameter, &*overlap), (&mut *whole, &mut *next))?;
            std::mem::swap(overlap, next);
            self.output.push(&whole.view())
        })?;
        self.output.window(self.input.end() + (1 + framing.hop - framing.first_end) as u64, len)
    }
}

impl<T: Signal, P: Element> Engine for Resynthesis<T, P> {
    type Sample = T;
    type Design = Design<T, P>;

    fn new(design: &Design<T, P>, channels: &[usize], block: usize, old: Option<&Self>) -> Result<Self> {
        let Design { settings, framing, function, parameter, windows: [analysis, synthesis] } = design;
        let Settings { len, hop, fft_len, .. } = *settings;
        let trial = zeros(channels, &[1, bins::<T>(fft_len)])?;
        let result = function.apply((&trial, parameter))?;
        if result.shape() != trial.shape() {
            let shapes = [trial.shape(), result.shape()];
            return Err(invalid!(
                "the function must keep the shape [.., segments, bins], but makes {:?} of {:?}",
                shapes[1],
                shapes[0]
            ));
        }
        let several = [channels, &[2, bins::<T>(fft_len)]].concat();
        if !function.function()?.keeps_rows_apart(&[&several, parameter.shape()], channels.len())? {
            return Err(invalid!(
                "the function must treat each segment by itself, or the output would depend on the chunks; \
                 reduce or transform along the last axis only"
            ));
        }
        let input = framing.history(channels, block, old.map(|old| &old.input))?;
        let mut output = History::new(channels, block + hop, old.map(|old| &old.output))?;
        output.seek(output.end().max(hop as u64));
        let (mut overlap, mut next) = (zeros(channels, &[len - hop])?, zeros(channels, &[len - hop])?);
        old.map_or(Ok(()), |old| overlap.copy_from(&old.overlaps[0]))?;
        let call = |size: Result<(usize, View<'_, T>)>| {
            let (count, samples) = size?;
            let group = fuse(
                |x: Expr<T>,
                 analysis: Expr<T::Real>,
                 synthesis: Expr<T::Real>,
                 parameter: Expr<P>,
                 overlap: Expr<T>| {
                    let spectra = function.call((settings.spectra(x, analysis), parameter));
                    let segments =
                        restore::<T>(spectra, &[-1], fft_len, Norm::Backward).slice(-1, ..len).scale(synthesis);
                    let sums = segments.overlap_add(hop) + overlap.pad(-1, 0, count * hop);
                    (sums.slice(-1, ..count * hop), sums.slice(-1, count * hop..))
                },
            );
            let (mut whole, arguments) =
                (zeros(channels, &[count * hop])?, (samples, analysis, synthesis, parameter, &overlap));
            Ok(Call { prepared: group.prepare(arguments, (&mut whole, &mut next))?, whole })
        };
        let calls = framing.sizes(&input, block).map(call).collect::<Result<_>>()?;
        Ok(Self { input, output, hop, overlaps: [overlap, next], calls })
    }

    fn efficient_block(design: &Design<T, P>) -> usize {
        4 * design.framing.len
    }

    fn input(&self) -> &History<T> {
        &self.input
    }

    fn reset(&mut self) -> Result<()> {
        self.input.reset().and_then(|()| self.output.reset())?;
        self.output.seek(self.hop as u64);
        clear(&mut self.overlaps[0])
    }
}
