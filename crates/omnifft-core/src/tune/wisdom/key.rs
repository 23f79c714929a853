//! Everything that a winner depends on. These types are the stored form, so they are apart from those that they describe.

use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::math::Direction;
use crate::runtime::{FftBackend, Scheme};
use crate::spec::{FullProblem, Kind, Placed, Precision, Side, Signature, Subject, Trig};

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Key {
    pub device_kind: String,
    pub device: String,
    /// That of omnifft.
    pub release: String,
    /// The name and the description of each of the scheme's backends, in order.
    pub backends: Vec<(String, String)>,
    pub threads: usize,
    pub subject: SubjectKey,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SubjectKey {
    Transform(TransformKey),
    /// An input that is a number is `None`.
    Function {
        digest: u64,
        inputs: Vec<Option<ArrayKey>>,
        outputs: Vec<ArrayKey>,
    },
}

/// A value for each side of a transform.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Sides<T> {
    pub input: T,
    pub output: T,
}

impl<T> From<[T; 2]> for Sides<T> {
    fn from([input, output]: [T; 2]) -> Self {
        Self { input, output }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct TransformKey {
    pub family: Family,
    pub inverse: bool,
    /// The bits of a real in the arithmetic, and in memory.
    pub bits: usize,
    pub stored_bits: Sides<usize>,
    pub lens: Vec<usize>,
    pub batch: usize,
    /// Along the loops and then the transformed dimensions, unless both sides are packed.
    pub strides: Option<Sides<Vec<isize>>>,
    pub in_place: bool,
    pub unpadded_lens: Option<Vec<usize>>,
    pub scale: Option<Number>,
    pub aligned: Sides<bool>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Family {
    Complex,
    Real,
    Trig { sine: bool, number: u8, orthogonalize: bool },
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct ArrayKey {
    shape: Vec<usize>,
    strides: Vec<isize>,
    aligned: bool,
}

/// A scale to the five digits that format 1 has.
pub(super) fn rounded_scale(scale: f64) -> Option<Number> {
    Number::from_f64(format!("{scale:.4e}").parse().ok()?)
}

impl Key {
    pub fn new(scheme: &Scheme, subject: &Subject) -> Self {
        let printable = |text: &str| text.replace(char::is_control, " ");
        let describe =
            |backend: &&dyn FftBackend| (backend.name().into(), printable(&backend.probe().unwrap_or_default()));
        let array = |Placed { layout, aligned }: &Placed| ArrayKey {
            shape: layout.shape.to_vec(),
            strides: layout.strides.to_vec(),
            aligned: *aligned,
        };
        Self {
            device_kind: scheme.device_kind().into(),
            device: printable(&scheme.own_stream().device.description),
            release: env!("CARGO_PKG_VERSION").into(),
            backends: scheme.backends().iter().map(describe).collect(),
            threads: scheme.threads(),
            subject: match subject {
                Subject::Transform(full) => SubjectKey::Transform(TransformKey::new(full)),
                Subject::Function(Signature { function, inputs, outputs, .. }) => SubjectKey::Function {
                    digest: function.digest,
                    inputs: inputs.iter().map(|input| input.as_ref().map(array)).collect(),
                    outputs: outputs.iter().map(array).collect(),
                },
            },
        }
    }
}

impl TransformKey {
    fn new(full: &FullProblem) -> Self {
        let (problem, sides) = (&full.problem, [Side::Input, Side::Output]);
        let bits = |precision: Precision| 8 * precision.real().size();
        let is_packed = sides.iter().all(|&side| problem.is_packed(side));
        Self {
            family: match problem.kind {
                Kind::Complex => Family::Complex,
                Kind::Real => Family::Real,
                Kind::Trig(Trig { sine, number, orthogonalize }) => Family::Trig { sine, number, orthogonalize },
            },
            inverse: problem.direction == Direction::Inverse,
            bits: bits(problem.precision),
            stored_bits: problem.stored.map(bits).into(),
            lens: problem.dims.iter().map(|dim| dim.len).collect(),
            batch: problem.batch(),
            strides: (!is_packed).then(|| sides.map(|side| problem.strides(side)).into()),
            in_place: problem.in_place,
            unpadded_lens: full.unpadded_lens().map(Vec::from),
            scale: rounded_scale(full.scale()).filter(|_| full.scale() != 1.0),
            aligned: problem.aligned.into(),
        }
    }
}
