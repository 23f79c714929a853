//! `omnifft transform`.

use std::path::PathBuf;

use clap::ValueEnum;
use omnifft::{Array, Complex, Norm, Real, Scheme, Signal, TrigType, View, fft};

use crate::npy::{Destination, Source, is_standard};
use crate::{Result, SchemeOptions, progress, say};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    /// Complex, forward
    Fft,
    /// Complex, inverse
    Ifft,
    /// Real signal to half spectrum
    Rfft,
    /// Half spectrum to real signal
    Irfft,
    /// Half of a Hermitian signal to real spectrum
    Hfft,
    /// Real spectrum to half of a Hermitian signal
    Ihfft,
    /// Discrete cosine transform
    Dct,
    /// Its inverse
    Idct,
    /// Discrete sine transform
    Dst,
    /// Its inverse
    Idst,
}

#[derive(clap::Args)]
pub struct Transform {
    /// The transform, which equals scipy.fft.KINDn
    kind: Kind,
    /// A numeric .npy file, or - for standard input. Single and half precision give single, and the rest double
    #[arg(value_name = "IN.npy")]
    input: PathBuf,
    /// The file to write, or - for standard output. A file is replaced only on success
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,
    /// The axes to transform [default: the last one, or as many as --shape has]
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true)]
    axes: Option<Vec<isize>>,
    /// Crop or pad the signal to these lengths. -1 keeps the input's length
    #[arg(long, value_name = "N,M", value_delimiter = ',', allow_hyphen_values = true, value_parser = clap::value_parser!(i64).range(-1..))]
    shape: Option<Vec<i64>>,
    /// The scaling: backward, ortho, forward or none
    #[arg(long, default_value_t)]
    norm: Norm,
    /// The type of a cosine or sine transform [default: 2]
    #[arg(long = "type", value_name = "1|2|3|4", value_parser = clap::value_parser!(u8).range(1..=4))]
    trig_type: Option<u8>,
    /// Print the steps that ran, and why
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    scheme: SchemeOptions,
}

impl Transform {
    pub fn run(&self) -> Result<()> {
        if self.trig_type.is_some() && !matches!(self.kind, Kind::Dct | Kind::Idct | Kind::Dst | Kind::Idst) {
            clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, "--type is only for dct, idct, dst and idst\n")
                .exit();
        }
        let scheme = self.scheme.open()?;
        let source = Source::open(&self.input)?;
        if source.is_complex() && matches!(self.kind, Kind::Rfft | Kind::Ihfft) {
            return Err(format!(
                "{} holds complex values, and this transform takes real ones; use fft or ifft",
                self.input.display()
            )
            .into());
        }
        if source.is_single() { self.run_as::<f32>(&scheme, source) } else { self.run_as::<f64>(&scheme, source) }
    }

    /// The axes, and the signal's length along each, by SciPy's rules.
    fn axes_and_lengths(&self, shape: &[usize]) -> Result<(Vec<isize>, Vec<usize>)> {
        let count = self.shape.as_ref().map_or(1, Vec::len);
        let axes = self.axes.clone().unwrap_or_else(|| (-(count as isize)..0).collect());
        if self.shape.is_some() && count != axes.len() {
            return Err(format!("--shape has {count} length(s) but --axes has {}", axes.len()).into());
        }
        let length = |(index, &axis): (usize, &isize)| {
            let position = if axis < 0 { shape.len().checked_add_signed(axis) } else { Some(axis as usize) };
            let own = position.and_then(|position| shape.get(position).copied());
            let own = own.ok_or_else(|| format!("axis {axis} is out of range for an array of shape {shape:?}"))?;
            Ok(match &self.shape {
                Some(lengths) => usize::try_from(lengths[index]).unwrap_or(own),
                None if index + 1 == axes.len() && matches!(self.kind, Kind::Irfft | Kind::Hfft) => {
                    if own > 1 {
                        (own - 1).saturating_mul(2)
                    } else {
                        own
                    }
                }
                None => own,
            })
        };
        let lengths = axes.iter().enumerate().map(length).collect::<Result<_>>()?;
        Ok((axes, lengths))
    }

    fn run_as<T: Real + npyz::AutoSerialize>(&self, scheme: &Scheme, source: Source) -> Result<()>
    where
        Complex<T>: npyz::AutoSerialize,
    {
        let (axes, lengths) = self.axes_and_lengths(source.shape())?;
        let last = lengths[lengths.len() - 1];
        let options = fft::options().axes(axes).shape(lengths).norm(self.norm).scheme(scheme);
        match self.kind {
            Kind::Fft => self.apply(source, |data: &View<Complex<T>>| options.fftn(data)),
            Kind::Ifft => self.apply(source, |data: &View<Complex<T>>| options.ifftn(data)),
            Kind::Rfft => self.apply(source, |data: &View<T>| options.rfftn(data)),
            Kind::Ihfft => self.apply(source, |data: &View<T>| options.ihfftn(data)),
            Kind::Irfft => self.apply(source, |data: &View<Complex<T>>| options.irfftn(data, last)),
            Kind::Hfft => self.apply(source, |data: &View<Complex<T>>| options.hfftn(data, last)),
            _ if source.is_complex() => self.apply(source, |data: &View<Complex<T>>| self.trig(&options, data)),
            _ => self.apply(source, |data: &View<T>| self.trig(&options, data)),
        }
    }

    fn trig<T: Signal>(&self, options: &fft::Options, data: &View<T>) -> omnifft::Result<Array<T>> {
        let kind = self.trig_type.map_or(Ok(TrigType::II), TrigType::new)?;
        match self.kind {
            Kind::Dct => options.dctn(data, kind),
            Kind::Idct => options.idctn(data, kind),
            Kind::Dst => options.dstn(data, kind),
            _ => options.idstn(data, kind),
        }
    }

    fn apply<A: Signal, B: Signal + npyz::AutoSerialize>(
        &self,
        mut source: Source,
        transform: impl FnOnce(&View<A>) -> omnifft::Result<Array<B>>,
    ) -> Result<()> {
        let destination = Destination::create(&self.output)?;
        let values = source.read()?;
        let spinner = progress::spinner("transforming");
        let input = source.arrange(&values)?;
        let (result, explanation) = omnifft::explain(|| transform(&input));
        let result = result?;
        result.scheme().synchronize()?;
        drop((spinner, values));
        match self.explain {
            true if is_standard(&self.output) => eprintln!("{explanation}"),
            true => say(explanation)?,
            false => {}
        }
        destination.write(&result)
    }
}
