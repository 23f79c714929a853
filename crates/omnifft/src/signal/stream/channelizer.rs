//! A polyphase filter bank.

use omnifft_core::invalid;

use super::framing::Framing;
use super::{Engine, History, Stream, copy, split, zeros};
use crate::prelude::*;
use crate::signal::{bins, spectrum};
use crate::{Array, AsView, AsViewMut, Expr, Norm, Prepared, Result, Shape, Signal, View, ViewMut, fuse};

/// Splits a stream into bands of equal width, with one transform for each output.
///
/// Band k of M is the signal mixed down by k/M of the sample rate, filtered with the taps h, and decimated by D:
/// y\[m, k\] = Σ h\[n\]·x\[mD − n\]·exp(−2πi·k·(mD − n)/M). The bands are in the FFT's order, and a real signal has the first
/// M/2 + 1. It runs on the scheme that it was made on.
///
/// ```
/// use omnifft::Complex32;
///
/// let mut bank = omnifft::signal::Channelizer::new(&[0.25f32; 4], 4)?;
/// let tone = [Complex32::ONE, Complex32::I, -Complex32::ONE, -Complex32::I].repeat(2);
/// let bands = bank.process(&tone)?;
/// assert_eq!(bands.shape(), [2, 4]);
/// assert!((bands.get([1, 1])? - 1.0).norm() < 1e-6);
/// # Ok::<(), omnifft::Error>(())
/// ```
#[derive(Debug)]
pub struct Channelizer<T: Signal> {
    design: Design<T>,
    stream: Stream<Bank<T>>,
}

#[derive(Debug)]
struct Design<T: Signal> {
    /// Reversed, in rows of one for each band.
    taps: Array<T::Real>,
    bands: usize,
    framing: Framing,
}

impl<T: Signal> Channelizer<T> {
    /// So many `bands`, each decimated by their number. The taps are those of a low-pass filter that is one band wide.
    pub fn new(taps: &(impl AsView<Element = T::Real> + ?Sized), bands: usize) -> Result<Self> {
        Self::with_decimation(taps, bands, bands)
    }

    /// The same with an output for every `decimation` samples. Fewer than `bands` oversample.
    pub fn with_decimation(
        taps: &(impl AsView<Element = T::Real> + ?Sized),
        bands: usize,
        decimation: usize,
    ) -> Result<Self> {
        let taps = taps.as_view();
        let len = taps.len().checked_next_multiple_of(bands);
        let Some(len) = len.filter(|_| matches!(taps.shape(), [(1..)]) && (1..=bands).contains(&decimation)) else {
            let rule = "a channelizer needs one axis of taps, and 1 ≤ decimation ≤ bands";
            return Err(invalid!("{rule}, got shape {:?}, decimation {decimation} and {bands} bands", taps.shape()));
        };
        let arrange = fuse(|taps: Expr<T::Real>| taps.pad_to(len).step_by(0, -1).frames(bands, bands));
        let taps = arrange.apply(&Array::from_data(&taps)?)?;
        let stream = Stream::new(taps.scheme());
        Ok(Self { design: Design { taps, bands, framing: Framing { len, hop: decimation, first_end: 1 } }, stream })
    }

    /// Plans and allocates all that chunks of about this shape need. Chunks must then have its channels, and may have any length.
    ///
    /// On `cpu`, [`process_into`](Self::process_into) is then a [prepared call](Prepared).
    pub fn prepare(&mut self, chunk_shape: impl Into<Shape>) -> Result<()> {
        self.stream.prepare(&self.design, chunk_shape.into().as_ref())
    }

    /// How many outputs the next `samples` give. That is at most `samples / decimation`, rounded up.
    pub fn outputs_for(&self, samples: usize) -> usize {
        let (framing, end) = (self.design.framing, self.stream.started().map_or(0, |bank| bank.input.end()));
        (framing.count(end.saturating_add(samples as u64)) - framing.count(end)) as usize
    }

    /// Takes the next samples, which lie along the last axis, and gives an array of shape `[.., outputs, bands]`. Any other
    /// axes stay the same from chunk to chunk. A chunk that is refused leaves the stream as it was.
    pub fn process(&mut self, chunk: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T::Spectrum>> {
        let chunk = chunk.as_view();
        let (channels, len) = split(chunk.shape())?;
        let shape = [channels, &[self.outputs_for(len), bins::<T>(self.design.bands)]].concat();
        let mut output = Array::unwritten(&self.stream.scheme, &shape)?;
        self.process_into(&chunk, &mut output).map(|_| output)
    }

    /// [`process`](Self::process) into the first rows of `output`, and gives their number. It has the shape `[.., rows, bands]`
    /// with [enough rows](Self::outputs_for). For chunks of one axis it may be a flat buffer.
    pub fn process_into(
        &mut self,
        chunk: &(impl AsView<Element = T> + ?Sized),
        output: &mut (impl AsViewMut<Element = T::Spectrum> + ?Sized),
    ) -> Result<usize> {
        let (chunk, mut written) = (chunk.as_view(), 0);
        let mut output = self.rows_of(output.as_view_mut(), chunk.shape())?;
        let Design { ref taps, bands, framing } = self.design;
        let (Bank { input, calls }, blocks) = self.stream.engine_for(&self.design, &chunk, &output)?;
        for range in blocks {
            framing.feed(input, &chunk.clone().slice(-1, range)?, |group| {
                let (Call { prepared, result }, rows) =
                    (&mut calls[group.power], written..written + (1 << group.power));
                let start = (group.first * framing.hop as u64 + 1) % bands as u64;
                prepared.apply_into((group.samples, taps, start), &mut *result)?;
                written = rows.end;
                copy(&result.view(), output.as_view_mut().slice(-2, rows)?)
            })?;
        }
        Ok(written)
    }

    /// `output` with the axes of a result, if it has room for that of a chunk.
    fn rows_of<'a>(&self, output: ViewMut<'a, T::Spectrum>, chunk: &[usize]) -> Result<ViewMut<'a, T::Spectrum>> {
        let (channels, len) = split(chunk)?;
        let (rows, width) = (self.outputs_for(len), bins::<T>(self.design.bands));
        match *output.shape() {
            [ref own @ .., room, bands] if own == channels && room >= rows && bands == width => Ok(output),
            [room] if channels.is_empty() && room / width >= rows => {
                output.slice(0, ..rows * width)?.reshape([rows, width])
            }
            ref shape => Err(invalid!(
                "this chunk needs an output with room for the shape {:?}, got {shape:?}",
                [channels, &[rows, width]].concat()
            )),
        }
    }

    /// Ends the stream. The next chunk starts a new one.
    pub fn reset(&mut self) -> Result<()> {
        self.stream.reset()
    }
}

#[derive(Debug)]
struct Call<T: Signal> {
    prepared: Prepared<(T, T::Real, u64), Expr<T::Spectrum>>,
    result: Array<T::Spectrum>,
}

#[derive(Debug)]
struct Bank<T: Signal> {
    input: History<T>,
    /// One for each size of group.
    calls: Vec<Call<T>>,
}

impl<T: Signal> Engine for Bank<T> {
    type Sample = T;
    type Design = Design<T>;

    fn new(design: &Design<T>, channels: &[usize], block: usize, old: Option<&Self>) -> Result<Self> {
        let Design { ref taps, bands, framing } = *design;
        // Samples that are `bands` apart have the same phase in every band, so they are added up first. The sums are then turned
        // so that each stands at its samples' number modulo `bands`, which for the group's very first sample is `start`.
        let function = fuse(|x: Expr<T>, taps: Expr<T::Real>, start: Expr<u64>| {
            let sums = x.frames(framing.len, framing.hop).frames(bands, bands).scale(taps).sum(-2);
            if framing.hop == bands {
                return spectrum(sums.roll(-1, 1), &[-1], Norm::None);
            }
            let shifts = (start + sums.indices(-2) * framing.hop as u64) % bands as u64;
            let turns = sums.concatenate(-1, sums).frames(bands, 1).step_by(-2, -1);
            spectrum(turns.take_along(-2, shifts.new_axis(-1)).merge_axes(-2), &[-1], Norm::None)
        });
        let input = framing.history(channels, block, old.map(|old| &old.input))?;
        let call = |size: Result<(usize, View<'_, T>)>| {
            let (count, samples) = size?;
            let mut result = zeros(channels, &[count, bins::<T>(bands)])?;
            Ok(Call { prepared: function.prepare((samples, taps, 0u64), &mut result)?, result })
        };
        let calls = framing.sizes(&input, block).map(call).collect::<Result<_>>()?;
        Ok(Self { input, calls })
    }

    fn efficient_block(design: &Design<T>) -> usize {
        4 * design.framing.len
    }

    fn input(&self) -> &History<T> {
        &self.input
    }

    fn reset(&mut self) -> Result<()> {
        self.input.reset()
    }
}
