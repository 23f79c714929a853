//! A streaming convolution with no delay.
//!
//! The first taps, the *head*, go by overlap-save over the latest block, whatever part of that is new. The others go in
//! [partitions](super::partitions).

use omnifft_core::invalid;

use super::partitions::{Tail, layout};
use super::spill::Spill;
use super::{Engine, History, Stream, copy, shaped_like, split, zeros};
use crate::fft::next_fast_len;
use crate::prelude::*;
use crate::signal::convolution::{block_filter, block_len, overlap_save};
use crate::{Array, AsView, AsViewMut, Expr, Prepared, Result, Shape, Signal, View, fuse};

/// A streaming FIR filter. Chunks of any length give together what `scipy.signal.lfilter(taps, 1, signal)` gives for the
/// whole signal, with no delay.
///
/// A long response is cut into partitions, whose work is spread over the chunks, so short chunks stay cheap. It runs on the
/// scheme that it was made on.
///
/// ```
/// let mut difference = omnifft::signal::FirFilter::new(&[1.0f64, -1.0])?;
/// difference.process(&[1.0, 4.0])?;
/// assert!((difference.process(&[9.0])?.item()? - 5.0).abs() < 1e-12);
/// # Ok::<(), omnifft::Error>(())
/// ```
#[derive(Debug)]
pub struct FirFilter<T: Signal> {
    taps: Array<T>,
    stream: Stream<Convolver<T>>,
    spill: Option<Spill<T>>,
}

impl<T: Signal> FirFilter<T> {
    /// A filter with this impulse response, which has one axis.
    pub fn new(taps: &(impl AsView<Element = T> + ?Sized)) -> Result<Self> {
        let taps = taps.as_view();
        if !matches!(taps.shape(), [(1..)]) {
            return Err(invalid!("a filter needs one axis of at least one tap, got shape {:?}", taps.shape()));
        }
        let taps = Array::from_data(&taps)?;
        Ok(Self { stream: Stream::new(taps.scheme()), taps, spill: None })
    }

    /// Plans and allocates all that chunks of about this shape need. Chunks must then have its channels, and may have any length.
    ///
    /// On `cpu`, [`process_into`](Self::process_into) is then a [prepared call](Prepared), until a sample is not finite.
    pub fn prepare(&mut self, chunk_shape: impl Into<Shape>) -> Result<()> {
        self.stream.prepare(&self.taps, chunk_shape.into().as_ref())
    }

    /// Filters the next samples, which lie along the last axis. Any other axes are channels, and stay the same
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
        let (engine, blocks) = self.stream.engine_for(&self.taps, &chunk, &output)?;
        for range in blocks {
            let (samples, len) = (chunk.clone().slice(-1, range.clone())?, range.len());
            engine.input.push(&samples)?;
            if !engine.is_finite()? {
                let finite =
                    self.taps.scheme().run(|| Spill::divert(&mut self.spill, &engine.input.last(len)?, &self.taps))?;
                engine.input.seek(engine.input.end() - len as u64);
                engine.input.push(&finite.view())?;
            }
            engine.filter()?;
            if self.spill.is_some() {
                self.taps.scheme().run(|| Spill::pour(&mut self.spill, &mut engine.output, len))?;
            }
            copy(&engine.output.slice(-1, engine.block - len..)?, output.as_view_mut().slice(-1, range)?)?;
        }
        Ok(())
    }

    /// Ends the stream, and gives the `taps − 1` samples in which the filter rings out. The next chunk
    /// starts a new stream.
    pub fn flush(&mut self) -> Result<Array<T>> {
        let tail = self.process(&self.stream.zeros(self.stream.channels(), &[self.taps.len() - 1])?)?;
        self.reset().map(|()| tail)
    }

    /// Ends the stream at once. The next chunk starts a new one.
    pub fn reset(&mut self) -> Result<()> {
        self.spill = None;
        self.stream.reset()
    }
}

#[derive(Debug)]
struct Convolver<T: Signal> {
    block: usize,
    input: History<T>,
    /// The samples that a block of output needs for the head, and the head's spectrum.
    reach: usize,
    filter: Array<T::Spectrum>,
    tail: Tail<T>,
    /// The filtered last block, and the sum of the input's.
    output: Array<T>,
    total: Array<T>,
    head: Prepared<(T, T::Spectrum, T), Expr<T>>,
    add_up: Prepared<(T,), Expr<T>>,
}

impl<T: Signal> Convolver<T> {
    /// Whether the last block has no NaN and no infinity. A sum that overflows raises a false alarm.
    fn is_finite(&mut self) -> Result<bool> {
        self.add_up.apply_into(self.input.last(self.block)?, &mut self.total)?;
        let total = [self.total.item()?];
        Ok(bytemuck::cast_slice::<T, T::Real>(&total).iter().all(|&part| num_traits::Float::is_finite(part)))
    }

    fn filter(&mut self) -> Result<()> {
        self.tail.advance(&self.input)?;
        let late = self.tail.output(&self.input, self.block)?;
        self.head.apply_into((self.input.last(self.reach)?, &self.filter, late), &mut self.output)
    }

    /// Takes in the samples that an earlier engine had, whose output has been given already.
    fn replay(&mut self, samples: &View<'_, T>) -> Result<()> {
        let (_, len) = split(samples.shape())?;
        (0..len).step_by(self.block).try_for_each(|start| {
            self.input.push(&samples.clone().slice(-1, start..len.min(start + self.block))?)?;
            self.tail.advance(&self.input)
        })
    }
}

impl<T: Signal> Engine for Convolver<T> {
    type Sample = T;
    type Design = Array<T>;

    fn new(taps: &Array<T>, channels: &[usize], block: usize, old: Option<&Self>) -> Result<Self> {
        let layout = layout(taps.len(), block);
        let head_len = layout.last().map_or(taps.len(), |(_, taps)| taps.start);
        let reach = head_len - 1 + block;
        let input =
            History::new(channels, (taps.len() + block).max(layout.first().map_or(0, |(len, _)| 4 * len)), None)?;
        let tail = Tail::new(taps, layout, &input)?;
        let fft_len = block_len(head_len).min(2 * next_fast_len(reach.div_ceil(2))?);
        let filter = fuse(|taps: Expr<T>| block_filter(taps, fft_len)).apply(taps.slice(0, ..head_len)?)?;
        let head = fuse(|x: Expr<T>, filter: Expr<T::Spectrum>, late: Expr<T>| {
            let early = overlap_save((x, reach), (filter, head_len), fft_len, block);
            if tail.is_empty() { early } else { early + late }
        });
        let (mut output, mut total) = (zeros(channels, &[block])?, zeros(&[], &[])?);
        let head = head.prepare((input.last(reach)?, &filter, tail.output(&input, block)?), &mut output)?;
        let add_up = fuse(|x: Expr<T>| x.sum(..)).prepare(input.last(block)?, &mut total)?;
        let mut new = Self { block, input, reach, filter, tail, output, total, head, add_up };
        if let Some(old) = old {
            new.replay(&old.input.latest(taps.len())?)?;
        }
        Ok(new)
    }

    fn efficient_block(taps: &Array<T>) -> usize {
        block_len(taps.len()) - taps.len()
    }

    fn input(&self) -> &History<T> {
        &self.input
    }

    fn reset(&mut self) -> Result<()> {
        self.input.reset().and_then(|()| self.tail.reset())
    }
}
