//! A filter for a signal that arrives in chunks.

use omnifft_core::invalid;

use super::convolution::{Mode, block_filter, block_len, convolve_axis, overlap_save};
use super::gaps::is_spoilt;
use crate::prelude::*;
use crate::{Array, AsView, Expr, Result, Signal, fuse};

/// A streaming FIR filter, by overlap-save. Chunks of any length give together what
/// `scipy.signal.lfilter(taps, 1, signal)` gives for the whole signal.
///
/// It runs on the scheme that it was made on, where it keeps the last samples. On a GPU each new length of
/// chunk can compile a kernel, so keep to a few.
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
    filter: Array<T::Spectrum>,
    /// The last `taps − 1` samples of each channel, unless the stream has not started.
    history: Option<Array<T>>,
}

impl<T: Signal> FirFilter<T> {
    /// A filter with this impulse response, which has one axis.
    pub fn new(taps: &(impl AsView<Element = T> + ?Sized)) -> Result<Self> {
        let taps = taps.as_view();
        let &[len @ (1..)] = taps.shape() else {
            return Err(invalid!("a filter needs one axis of at least one tap, got shape {:?}", taps.shape()));
        };
        let filter = fuse(|taps: Expr<T>| block_filter(taps, block_len(len))).apply(&taps)?;
        Ok(Self { taps: filter.scheme().run(|| Array::from_data(&taps))?, filter, history: None })
    }

    /// Filters the next samples, which lie along the last axis. Any other axes are channels, and stay the same
    /// from chunk to chunk. After an error the filter is as it was.
    pub fn process(&mut self, chunk: &(impl AsView<Element = T> + ?Sized)) -> Result<Array<T>> {
        let (chunk, taps, scheme) = (chunk.as_view(), self.taps.len(), self.filter.scheme());
        let Some((&len, channels)) = chunk.shape().split_last() else {
            return Err(invalid!("a chunk needs an axis of samples"));
        };
        let (shape, mut silence) = ([channels, &[taps - 1]].concat(), None);
        let history = match &self.history {
            Some(history) if history.shape() == shape => history,
            Some(history) => {
                let before = &history.shape()[..history.shape().len() - 1];
                return Err(invalid!("the stream has channels of shape {before:?}, but this chunk has {channels:?}"));
            }
            None => silence.insert(scheme.run(|| Array::zeros(&shape[..]))?),
        };
        let step = fuse(|history: Expr<T>, chunk: Expr<T>, filter: Expr<T::Spectrum>| {
            let joined = history.concatenate(-1, chunk);
            (overlap_save((joined, taps - 1 + len), (filter, taps), block_len(taps), len), joined.slice(-1, len..))
        });
        let (mut output, next) = scheme.run(|| step.apply((history, &chunk, &self.filter)))?;
        if len > 0 && is_spoilt(&output, &[channels.len() as isize], block_len(taps) - (taps - 1))? {
            let join = fuse(|history: Expr<T>, chunk: Expr<T>| history.concatenate(-1, chunk));
            let response = self.taps.view().reshape(&[&vec![1; channels.len()][..], &[taps]].concat()[..])?;
            output = scheme.run(|| convolve_axis(&join.apply((history, &chunk))?, &response, Mode::Valid, -1))?;
        }
        self.history = Some(next);
        Ok(output)
    }

    /// Ends the stream, and gives the `taps − 1` samples in which the filter rings out. The next chunk
    /// starts a new stream.
    pub fn flush(&mut self) -> Result<Array<T>> {
        let shape = self.history.as_ref().map_or(vec![self.taps.len() - 1], |history| history.shape().to_vec());
        let tail = self.process(&self.filter.scheme().run(|| Array::zeros(&shape[..]))?)?;
        self.history = None;
        Ok(tail)
    }
}
