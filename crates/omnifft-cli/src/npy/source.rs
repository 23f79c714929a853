//! Reads a `.npy` file, trusting nothing that its header says.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use npyz::{NpyHeader, Order};
use omnifft::{Real, Signal, View};

use super::number::Number;
use super::{about, is_standard};
use crate::{Result, progress};

const MAGIC: &[u8] = b"\x93NUMPY";

/// Headers of numeric arrays take under a kilobyte, and NumPy itself refuses those above 10,000 bytes.
const MAX_HEADER_BYTES: usize = 1 << 16;

/// The parser of headers takes exponential time in their nesting. A numeric array's opens 2 brackets.
const MAX_BRACKETS: usize = 6;

const CHUNK_BYTES: usize = 1 << 20;

const DAMAGED: &str = "its header is damaged, or describes a type that is not numeric";

/// An open file whose header has been read.
pub struct Source {
    path: PathBuf,
    file: Box<dyn Read>,
    number: Number,
    shape: Vec<usize>,
    order: Order,
    data_bytes: usize,
}

/// Everything before the data.
fn read_header(file: &mut impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |bytes: &mut Vec<u8>, count: usize| -> Result<()> {
        let found = file.by_ref().take(count as u64).read_to_end(bytes)?;
        match bytes.starts_with(MAGIC) {
            true if found == count => Ok(()),
            true => Err("the file ends inside its header".into()),
            false if bytes.starts_with(b"PK") => {
                Err("this is a .npz archive; extract a .npy file from it first".into())
            }
            false => Err("this is not a .npy file".into()),
        }
    };
    read(&mut bytes, 8)?;
    let width = match bytes[6..] {
        [1, 0] => 2,
        [2 | 3, 0] => 4,
        _ => return Err(format!(".npy version {}.{} is unknown", bytes[6], bytes[7]).into()),
    };
    read(&mut bytes, width)?;
    let len = bytes[8..].iter().rev().fold(0, |len, &byte| len << 8 | usize::from(byte));
    if len > MAX_HEADER_BYTES {
        return Err(format!("its header claims {len} bytes, so the file is damaged").into());
    }
    read(&mut bytes, len)?;
    check_text(&mut bytes[8 + width..])?;
    Ok(bytes)
}

/// Refuses what npyz would hang or overflow on, and mends Python 2's long integers, such as `3L`.
fn check_text(text: &mut [u8]) -> Result<()> {
    if text.iter().filter(|byte| b"([{".contains(byte)).count() > MAX_BRACKETS {
        return Err(DAMAGED.into());
    }
    for index in 1..text.len() {
        if text[index] == b'L' && text[index - 1].is_ascii_digit() {
            text[index] = b' ';
        }
    }
    // npyz multiplies the lengths unchecked, and takes sums, other bases and repeated keys. So every number in the
    // header counts, and must be plain.
    let text = String::from_utf8_lossy(text);
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut numbers = words.filter(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    if text.contains(['+', '-']) || numbers.clone().any(|number| !number.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(DAMAGED.into());
    }
    let count = numbers.try_fold(32usize, |bytes, digits| bytes.checked_mul(digits.parse::<usize>().ok()?.max(1)));
    count.map(drop).ok_or_else(|| "its header promises more data than any file holds".into())
}

fn too_short(promised: usize, found: u64) -> String {
    format!("its header promises {promised} bytes of data, but the file holds {found}")
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_unnamed(path).map_err(|error| about(path, error))
    }

    fn open_unnamed(path: &Path) -> Result<Self> {
        // A pipe has no length, and is found out when it ends.
        let (mut file, len): (Box<dyn Read>, _) = if is_standard(path) {
            (Box::new(io::stdin()), None)
        } else {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            (Box::new(file), metadata.is_file().then_some(metadata.len()))
        };
        let bytes = read_header(&mut file)?;
        let header = NpyHeader::from_reader(&bytes[..]).map_err(|error| {
            let detail: String = error.to_string().lines().next().unwrap_or_default().chars().take(120).collect();
            format!("{DAMAGED} ({detail})")
        })?;
        let number = Number::new(&header.dtype())?;
        let data_bytes = (header.len() as usize).saturating_mul(number.size());
        let shape = header.shape().iter().map(|&len| len as usize).collect();
        if let Some(held) =
            len.map(|len| len.saturating_sub(bytes.len() as u64)).filter(|&held| held < data_bytes as u64)
        {
            return Err(too_short(data_bytes, held).into());
        }
        Ok(Self { path: path.into(), file, number, shape, order: header.order(), data_bytes })
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn is_complex(&self) -> bool {
        self.number.is_complex
    }

    pub fn is_single(&self) -> bool {
        self.number.is_single()
    }

    /// The elements in the file's order. `T` must be complex if they are.
    pub fn read<T: Signal>(&mut self) -> Result<Vec<T>> {
        self.read_unnamed().map_err(|error| about(&self.path, error))
    }

    fn read_unnamed<T: Signal>(&mut self) -> io::Result<Vec<T>> {
        let (mut values, mut chunk, number) = (Vec::new(), Vec::new(), self.number);
        values
            .try_reserve_exact(self.data_bytes / number.size())
            .map_err(|_| io::Error::other("its data does not fit in memory"))?;
        let bar = progress::bytes("reading", self.data_bytes as u64);
        for done in (0..self.data_bytes).step_by(CHUNK_BYTES) {
            let wanted = CHUNK_BYTES.min(self.data_bytes - done);
            chunk.clear();
            if self.file.by_ref().take(wanted as u64).read_to_end(&mut chunk)? < wanted {
                return Err(io::Error::other(too_short(self.data_bytes, (done + chunk.len()) as u64)));
            }
            let start = values.len();
            values.resize(start + wanted / number.size(), T::zero());
            let parts: &mut [T::Real] = bytemuck::cast_slice_mut(&mut values[start..]);
            let (mut index, step) = (0, if number.is_complex { 1 } else { T::DTYPE.parts() });
            number
                .decode(&chunk, |value| {
                    parts[index] = Real::narrow(value);
                    index += step;
                })
                .map_err(io::Error::other)?;
            bar.inc(wanted as u64);
        }
        Ok(values)
    }

    /// What [`read`](Self::read) returned, with the file's shape.
    pub fn arrange<'a, T: Signal>(&self, values: &'a [T]) -> omnifft::Result<View<'a, T>> {
        if self.order == Order::C {
            return View::new(values).reshape(&self.shape);
        }
        Ok(View::new(values).reshape(Vec::from_iter(self.shape.iter().rev().copied()))?.transpose())
    }
}
