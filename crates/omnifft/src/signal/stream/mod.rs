//! Filters for a signal that arrives in chunks.
//!
//! Each keeps its latest input in a `history`, and runs prepared calls of fixed shapes on windows of that. Those calls are its
//! *engine*, which is built for chunks of about one length, the *block*. A longer chunk goes block by block.
//!
//! - `fir`, `partitions`: convolution, and the late part of a long response. `spill`: where NaNs and infinities reach.
//! - `framing`: frames that overlap, for `stft` and `channelizer`.

mod channelizer;
mod fir;
mod framing;
mod history;
mod partitions;
mod spill;
mod stft;

use std::ops::Range;

use omnifft_core::invalid;

pub use self::channelizer::Channelizer;
pub use self::fir::FirFilter;
use self::history::History;
pub use self::stft::StftFilter;
use crate::prelude::*;
use crate::{Array, AsView, Element, Expr, Result, Scheme, Signal, View, ViewMut};

/// The samples in a block, over all channels: on the host what stays in cache, and elsewhere what fills a device.
const MAX_HOST_SAMPLES: usize = 1 << 16;
const MAX_DEVICE_SAMPLES: usize = 1 << 24;

const MIN_BLOCK: usize = 32;

/// A chunk does not suit a block if one is this many times as long as the other.
const MISFIT: usize = 8;

/// An engine is rebuilt for short chunks only after so many in a row, since building takes as long as several blocks.
const PATIENCE: usize = 16;

/// What a filter needs for chunks of one shape.
trait Engine: Sized {
    type Sample: Signal;
    /// What stays the same for any shape.
    type Design;

    /// An engine that goes on where `old` has stopped, on the current scheme.
    fn new(design: &Self::Design, channels: &[usize], block: usize, old: Option<&Self>) -> Result<Self>;

    /// The least block that is worth the engine's longest transform.
    fn efficient_block(design: &Self::Design) -> usize;

    fn input(&self) -> &History<Self::Sample>;

    /// Forgets the stream.
    fn reset(&mut self) -> Result<()>;
}

/// Keeps an engine that suits the chunks.
#[derive(Debug)]
struct Stream<E> {
    scheme: Scheme,
    engine: Option<E>,
    block: usize,
    /// Whether the user has chosen the channels and the block, so that no chunk changes them.
    is_prepared: bool,
    short_chunks: usize,
}

/// An error if the channels that `engine` has are other than these.
fn check_channels(engine: Option<&impl Engine>, channels: &[usize]) -> Result<()> {
    match engine.map(|engine| engine.input().channels()) {
        Some(own) if own != channels => {
            Err(invalid!("the stream has channels of shape {own:?}, but this chunk has {channels:?}"))
        }
        _ => Ok(()),
    }
}

/// The channels and the length of a chunk of this shape.
fn split(shape: &[usize]) -> Result<(&[usize], usize)> {
    let (&len, channels) = shape.split_last().ok_or_else(|| invalid!("a chunk needs an axis of samples"))?;
    Ok((channels, len))
}

impl<E: Engine> Stream<E> {
    fn new(scheme: &Scheme) -> Self {
        Self { scheme: scheme.clone(), engine: None, block: 0, is_prepared: false, short_chunks: 0 }
    }

    /// The engine, once samples have gone through it.
    fn started(&self) -> Option<&E> {
        self.engine.as_ref().filter(|engine| engine.input().end() > 0)
    }

    fn channels(&self) -> &[usize] {
        self.engine.as_ref().map_or(&[], |engine| engine.input().channels())
    }

    fn block_for(&self, design: &E::Design, channels: &[usize], len: usize) -> usize {
        let most = if self.scheme.is_host() { MAX_HOST_SAMPLES } else { MAX_DEVICE_SAMPLES };
        let rows = channels.iter().fold(1, |rows: usize, &len| rows.saturating_mul(len.max(1)));
        len.min((most / rows).max(E::efficient_block(design))).max(1).next_multiple_of(MIN_BLOCK)
    }

    fn build(&mut self, design: &E::Design, channels: &[usize], block: usize) -> Result<()> {
        self.engine = Some(self.scheme.run(|| E::new(design, channels, block, self.started()))?);
        (self.block, self.short_chunks) = (block, 0);
        Ok(())
    }

    fn prepare(&mut self, design: &E::Design, shape: &[usize]) -> Result<()> {
        let (channels, len) = split(shape)?;
        check_channels(self.started(), channels)?;
        self.build(design, channels, self.block_for(design, channels, len))?;
        self.is_prepared = true;
        Ok(())
    }

    /// The engine for `chunk`, and the ranges of samples in which it takes that. The stream is as it was if this fails.
    fn engine_for<U: Element>(
        &mut self,
        design: &E::Design,
        chunk: &View<'_, E::Sample>,
        output: &ViewMut<'_, U>,
    ) -> Result<(&mut E, impl Iterator<Item = Range<usize>> + use<E, U>)> {
        let (channels, len) = split(chunk.shape())?;
        check_channels(if self.is_prepared { self.engine.as_ref() } else { self.started() }, channels)?;
        chunk.as_raw().check_may_travel(&self.scheme)?;
        output.as_view().as_raw().check_may_travel(&self.scheme)?;
        let wanted = if self.is_prepared { self.block } else { self.block_for(design, channels, len) };
        self.short_chunks = if wanted * MISFIT <= self.block { self.short_chunks + 1 } else { 0 };
        if wanted >= MISFIT * self.block || self.short_chunks > PATIENCE || channels != self.channels() {
            self.build(design, channels, wanted)?;
        }
        let (block, engine) = (self.block, self.engine.as_mut().expect("with none, the block is 0"));
        Ok((engine, (0..len).step_by(block).map(move |start| start..len.min(start + block))))
    }

    /// A new array on the stream's scheme.
    fn zeros<U: Element>(&self, channels: &[usize], last: &[usize]) -> Result<Array<U>> {
        self.scheme.run(|| zeros(channels, last))
    }

    fn reset(&mut self) -> Result<()> {
        self.engine.as_mut().map_or(Ok(()), E::reset)
    }
}

fn zeros<T: Element>(channels: &[usize], last: &[usize]) -> Result<Array<T>> {
    Array::zeros([channels, last].concat())
}

/// Sets an array to zero, and on the host allocates nothing.
fn clear<T: Signal>(array: &mut Array<T>) -> Result<()> {
    match array.as_mut_slice() {
        Some(values) => values.fill(T::zero()),
        None => array.fill(T::zero())?,
    }
    Ok(())
}

/// Within a device a ufunc is the quicker copy, since it remembers its kernels.
fn copy<T: Element>(from: &View<'_, T>, mut to: ViewMut<'_, T>) -> Result<()> {
    match (from.scheme(), to.scheme()) {
        (Some(source), Some(target)) if !source.is_host() && !target.is_host() => {
            target.run(|| (|value: Expr<T>| value).apply_into(from, &mut to))
        }
        _ => to.copy_from(from),
    }
}

/// `output` for as many samples as `chunk` has. It has that shape already, or is a flat buffer.
fn shaped_like<'a, T: Element>(output: ViewMut<'a, T>, chunk: &View<'_, T>) -> Result<ViewMut<'a, T>> {
    match output.shape() {
        shape if shape == chunk.shape() => Ok(output),
        &[len] if len == chunk.len() => output.reshape(chunk.shape()),
        shape => Err(invalid!("a chunk of shape {:?} needs an output of that shape, got {shape:?}", chunk.shape())),
    }
}
