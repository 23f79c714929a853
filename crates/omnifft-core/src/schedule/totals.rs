//! A reduction along the rows that go in pieces. Each piece is reduced by itself, and then joins a running total.
//!
//! A sum of floats also keeps the total of what its additions have rounded away, so its error does not grow with the pieces.

use std::sync::Arc;

use num_complex::Complex;
use omnifft_ir::graph::Binary;
use omnifft_ir::reducer::Reducer;
use omnifft_ir::{DType, Expr, Inputs, Signal, Untyped, trace_untyped};

use crate::Result;
use crate::layout::packed_strides;
use crate::program::{MapKind, Slot, Step, float_sum};
use crate::spec::{Feed, Formula, Place, call_graph};

pub(super) struct RunningTotal {
    /// They reduce a piece, each to one value of the state.
    pub parts: Vec<Step>,
    /// They add that to the total, in place.
    pub updates: Vec<Step>,
    /// It gives the result, after the last piece.
    pub finish: Step,
}

/// The shape of a reduction's results, with 1 along the axes whose bits are set.
fn kept(shape: &[usize], axes: u32) -> Vec<usize> {
    (0..shape.len()).map(|axis| if axes >> axis & 1 == 0 { shape[axis] } else { 1 }).collect()
}

/// The shape, the axes, the reducer and the output of a step that reduces along its rows.
fn along_rows(step: &Step) -> Option<(&[usize], u32, &Reducer, &Place)> {
    match step {
        Step::Reduce { shape, axes, reducer, to, .. } if axes & 1 == 1 => Some((shape, *axes, reducer, to)),
        Step::Matmul { shape, axes, to, .. } if axes & 1 == 1 => {
            Some((shape, *axes, &float_sum(to.dtype).0.description, to))
        }
        _ => None,
    }
}

/// Calls a generic function for the real or complex float type `$dtype`.
macro_rules! with_signal {
    ($dtype:expr, $function:ident$arguments:tt) => {
        match $dtype {
            DType::F32 => $function::<f32>$arguments,
            DType::F64 => $function::<f64>$arguments,
            DType::C32 => $function::<Complex<f32>>$arguments,
            _ => $function::<Complex<f64>>$arguments,
        }
    };
}

/// `lost` plus what is rounded away when `total` and `part` are added.
fn with_rounding<T: Signal>(lost: Untyped, total: Untyped, part: Untyped) -> Untyped {
    let [lost, total, part] = [lost, total, part].map(Untyped::typed::<T>);
    let from_part = (total + part) - total;
    (lost + ((total - ((total + part) - from_part)) + (part - from_part))).into()
}

/// `total` with what it has `lost`. That means nothing once a sum has overflowed.
fn restored<T: Signal>(total: Untyped, lost: Untyped) -> Untyped {
    let [total, lost] = [total, lost].map(Untyped::typed::<T>);
    lost.is_finite().select(total + lost, total).into()
}

impl RunningTotal {
    /// The size of the total that `step` would need, which is 0 for most.
    pub fn bytes(step: &Step) -> usize {
        along_rows(step).map_or(0, |(shape, axes, _, to)| kept(shape, axes).iter().product::<usize>() * to.dtype.size())
    }

    /// The steps that stand for `step`, if it reduces along its rows. Its state is one value, or else a key and a position.
    pub fn of(step: &Step, slots: &mut Vec<Slot>) -> Result<Option<Self>> {
        let Some((whole, axes, reducer, result)) = along_rows(step) else { return Ok(None) };
        let (shape, state) = (kept(whole, axes), reducer.state());
        let len = whole.iter().product::<usize>() / shape.iter().product::<usize>();
        let strides = Vec::from_iter(
            packed_strides(&shape).iter().zip(&shape).map(|(&stride, &len)| if len > 1 { stride } else { 0 }),
        );
        let origin = slots.len();
        slots.push(Slot::Origin);
        let mut scratch = |&dtype: &DType| {
            slots.push(Slot::Scratch { rows: 1, row_bytes: shape.iter().product::<usize>() * dtype.size() });
            Place::strided(slots.len() - 1, dtype, &strides, true)
        };
        let [parts, totals]: [Vec<Place>; 2] = [(); 2].map(|()| state.iter().map(&mut scratch).collect());
        let is_float_sum = reducer.operator() == Some(Binary::Add) && state[0].part().is_float();
        let lost = is_float_sum.then(|| scratch(&state[0]));

        // A step from the origin and some places, of which it keeps those that it reads.
        let map = |reads: &[Place], to: &Place, math: &dyn Fn(Expr<u64>, &[Untyped]) -> Untyped| -> Result<Step> {
            let declare =
                |inputs: &mut Inputs| Vec::from_iter(reads.iter().map(|place| inputs.declare_untyped(place.dtype)));
            let (graph, used) = trace_untyped(|inputs| vec![math(inputs.declare(), &declare(inputs))])?.output(0);
            let feed = |input: usize| {
                input.checked_sub(1).map_or(Feed::Value(origin), |at| Feed::Memory(reads[at].clone(), Vec::new()))
            };
            let formula = Formula::unguarded(Arc::new(graph), used.into_iter().map(feed).collect());
            Ok(Step::Map { shape: shape.clone(), formula, stores: vec![to.clone()], kind: MapKind::Strided })
        };
        let is_first = |origin: Expr<u64>| Untyped::from(origin.equal(0u64));
        let mut updates = Vec::new();
        if let Some(lost) = &lost {
            updates.push(map(&[lost.clone(), totals[0].clone(), parts[0].clone()], lost, &|origin, own| {
                is_first(origin)
                    .select(Untyped::zero(state[0]), with_signal!(state[0], with_rounding(own[0], own[1], own[2])))
            })?);
        }
        // The position comes first, since it needs the key as it was.
        for (value, total) in totals.iter().enumerate().rev() {
            updates.push(map(&[&totals[..], &parts].concat(), total, &|origin, own| {
                let mut own = own.to_vec();
                if let [_, _, _, position] = &mut own[..] {
                    *position = (position.typed::<u64>() + origin * (len / whole[0]) as u64).into();
                }
                is_first(origin).select(own[state.len() + value], call_graph(&reducer.combine, &own)[value])
            })?);
        }
        let finish = map(&Vec::from_iter(totals.iter().chain(&lost).cloned()), result, &|_, own| {
            let state =
                if is_float_sum { vec![with_signal!(state[0], restored(own[0], own[1]))] } else { own.to_vec() };
            call_graph(&reducer.finish, &[&state[..], &[Expr::constant(len as u64).into()]].concat())[0]
        })?;
        let part = |(value, place): (usize, Place)| {
            let mut step = step.clone();
            if let Step::Reduce { reducer, .. } = &mut step {
                Arc::make_mut(reducer).finish = trace_untyped(|inputs| {
                    let state = Vec::from_iter(state.iter().map(|&dtype| inputs.declare_untyped(dtype)));
                    _ = inputs.declare::<u64>();
                    vec![state[value]]
                })?;
            }
            if let Step::Reduce { to, .. } | Step::Matmul { to, .. } = &mut step {
                *to = place;
            }
            Ok(step)
        };
        Ok(Some(Self { parts: parts.into_iter().enumerate().map(part).collect::<Result<_>>()?, updates, finish }))
    }
}
