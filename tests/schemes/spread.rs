//! Several devices in one scheme, and host data that is larger than a device's memory.

use omnifft::conformance::Depth;
use omnifft::prelude::*;
use omnifft::vectorize::{Out, sum, sum_axis};
use omnifft::{
    Array, Complex32, Complex64, ComplexSignal, Error, Expr, Hankel, Norm, Plan, Scheme, TrigType, View, fft, fuse,
};
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_close_after, assert_invalid, noise, thinned};

use crate::conformance::{full_or_sparse, passes};
use crate::streaming::{assert_as_on_cpu, on_cpu, stream};

const TWO_DEVICES: &[(&str, &str)] = &[("POCL_DEVICES", "pthread pthread")];

pub fn add(tests: &mut Tests) {
    add!(tests, ["mirror:0,0", "cuda:0,0", "opencl:0,0"]: single_transforms_are_split, a_batch_is_shared_out, kernels_and_pipelines_are_shared_out);
    add!(tests, ["mirror:0,0,0", "cuda:0,0"]: the_suite_passes);
    add!(tests, ["mirror", "cuda"]: the_suite_passes_in_little_memory);
    add!(tests, ["mirror", "cuda", "opencl"]: large_data_streams);
    add!(tests, ["mirror:0,0"]: rows_that_depend_on_one_another_stay_together, operands_may_be_on_a_device, bad_schemes);
    tests.add_child("spread::two_devices_in_both_orders", TWO_DEVICES, |_| {
        for scheme in ["opencl:0,1", "opencl:1,0"].map(str::parse::<Scheme>) {
            let scheme = scheme?;
            scheme.run(|| single_transforms_are_split(&scheme).and_then(|()| a_batch_is_shared_out(&scheme)))?;
        }
        Ok(())
    });
}

fn the_suite_passes(scheme: &Scheme) -> Outcome {
    passes(scheme, if scheme.device_kind() == "mirror" { full_or_sparse() } else { Depth::Quick })
}

fn the_suite_passes_in_little_memory(scheme: &Scheme) -> Outcome {
    passes(&scheme.with_memory_limit(96 << 10)?, Depth::Quick)
}

fn split<T: ComplexSignal>(scheme: &Scheme, shape: &[usize]) -> Outcome {
    let (signal, before) = (noise::<T>(shape.iter().product(), 1), scheme.stats());
    let signal = View::new(&signal).reshape(shape)?;
    for steps in [assert_as_on_cpu(|| fft::fftn(&signal)), assert_as_on_cpu(|| fft::ifftn(&signal))] {
        assert!(steps.contains("exchange their data through the host"), "{steps}");
        let (kind, indices) =
            scheme.to_string().split_once(':').map(|(kind, indices)| (kind.to_string(), indices.to_string())).unwrap();
        let devices: Vec<String> = indices.split(',').map(|index| format!("[{kind}:{index}]")).collect();
        assert!(steps.starts_with(&format!("1. {}", devices[0])) && steps.contains(&devices[1]), "{steps}");
    }
    // In each of the four runs, the data goes through the devices twice.
    let (after, bytes) = (scheme.stats(), 8 * (signal.len() * size_of::<T>()) as u64);
    assert_eq!(
        [after.uploaded_bytes - before.uploaded_bytes, after.downloaded_bytes - before.downloaded_bytes],
        [bytes; 2]
    );
    Ok(())
}

fn single_transforms_are_split(scheme: &Scheme) -> Outcome {
    let shapes = [&[64][..], &[4, 16], &[128], &[8, 32], &[1 << 20], &[500, 768]];
    thinned(shapes, 5).try_for_each(|shape| split::<Complex32>(scheme, shape))?;
    thinned(shapes.into_iter().cycle().skip(1).take(6), 6).try_for_each(|shape| split::<Complex64>(scheme, shape))?;
    Ok(())
}

fn a_batch_is_shared_out(scheme: &Scheme) -> Outcome {
    let (signal, mut spectrum) = (noise::<f32>(7 * 64, 1), vec![Complex32::ZERO; 7 * 33]);
    let plan = Plan::<f32>::builder(64).batch(7).scheme(&scheme.stream()?.with_strict(true)).build()?;
    assert!(plan.explain()?.to_string().contains(&format!("7 rows go through {scheme} in 2 chunks of 4")));
    plan.fft(&signal, &mut spectrum)?;
    let stats = plan.scheme().stats();
    assert_eq!(
        (stats.uploads, stats.uploaded_bytes, stats.downloads, stats.downloaded_bytes),
        (2, 7 * 256, 2, 7 * 264)
    );
    assert_close_after(&spectrum, &on_cpu(|| fft::rfft(&View::new(&signal).reshape([7, 64])?)?.to_vec()), &[64; 2]);

    let large = noise::<Complex32>(1 << 23, 2);
    let steps = assert_as_on_cpu(|| fft::fft(&View::new(&large).reshape([1 << 17, 64])?));
    assert!(steps.contains("in 5 chunks"), "{steps}");
    Ok(())
}

fn kernels_and_pipelines_are_shared_out(scheme: &Scheme) -> Outcome {
    let (bank, data) =
        (Array::from_data(&noise::<Complex32>(9 * 128, 1))?.reshape([9, 128])?, noise::<Complex32>(128, 2));
    assert!(bank.as_slice().is_some() && bank.scheme().device_count() == 2);
    let search = fuse(|bank: Expr<Complex32>, data: Expr<Complex32>, gain: Expr<f32>| {
        let power = (bank.conj() * data.fft()).pad_to(256).ifft().norm_sqr() * gain;
        (power.max_axis(-1), power.argmax(-1))
    });
    let (arguments, before) = ((&bank, &data, 2.0), scheme.stats());
    let planned = search.explain(arguments)?.to_string();
    assert_eq!(scheme.stats().uploads, before.uploads);
    assert_eq!(assert_as_on_cpu(|| Ok(search.apply(arguments)?.0)), planned);
    assert!(planned.contains("9 rows go through"), "{planned}");
    assert_eq!(search.apply(arguments)?.1.to_vec()?, on_cpu(|| search.apply(arguments)?.1.to_vec()));

    let samples = noise::<f32>(1000, 3);
    let spectrogram = fuse(|x: Expr<f32>| (x.frames(64, 24) * x.frames(64, 24).indices(-1).cast::<f32>()).rfft().abs());
    assert!(assert_as_on_cpu(|| spectrogram.apply(&samples)).contains("40 rows go through"));
    assert!(assert_as_on_cpu(|| &bank * View::new(&data)).contains("go through"));
    assert!(assert_as_on_cpu(|| sum_axis(&bank, 0)).contains("128 rows go through"));
    assert!(assert_as_on_cpu(|| sum(&bank)).contains("nothing to share out"));
    let mut doubled = samples.clone();
    (|x: Expr<f32>| x + x).apply_in_place(Out, &mut doubled)?;
    assert!(doubled.iter().zip(&samples).all(|(doubled, sample)| *doubled == 2.0 * sample));
    assert_eq!(Array::<i32>::arange(0, 5, 1)?.to_vec()?, [0, 1, 2, 3, 4]);
    Ok(())
}

/// Each function has an operation along the first axis, or one that moves the axes. The number is that of its rows.
fn rows_that_depend_on_one_another_stay_together(_: &Scheme) -> Outcome {
    type Body = fn(Expr<f64>) -> Expr<f64>;
    let values = noise::<f64>(6 * 6 * 5, 1);
    let cases: [(Body, usize); 19] = [
        (|x| x.roll(0, 1), 30),
        (|x| x.slice(0, ..5).pad_axis_to(1, 7), 25),
        (|x| x.slice(0, 1..).step_by(1, 2), 15),
        (|x| x.slice(0, ..5) - x.slice(0, 1..), 30),
        (|x| x.swap_axes(0, 2).frames(2, 3).sum(-1), 60),
        (|x| x.step_by(0, -1).pad(-1, 1, 0), 6),
        (|x| x * x.indices(0).cast::<f64>(), 30),
        (|x| x - x.mean(0), 30),
        (|x| x - x.mean(1).new_axis(1), 30),
        (|x| x + x.swap_axes(0, 1), 5),
        (|x| x.swap_axes(0, 2).exp(), 180),
        (|x| x.merge_axes(0), 5),
        (|x| x.concatenate(0, x.sqrt()), 30),
        (|x| x.frames(3, 1).frames(2, 1), 108),
        (|x| x.dctn([0, 2], TrigType::II, Norm::Ortho), 6),
        (|x| x.fht(Hankel::new(0.1, 0.0)), 36),
        (|x| x / x.sum(..), 1),
        (|x| x * x.roll(0, 1).indices(1).cast::<f64>(), 30),
        (|x| x.slice(1, ..1) + x, 30),
    ];
    for (number, (body, rows)) in cases.into_iter().enumerate() {
        let steps = assert_as_on_cpu(|| fuse(body).apply(View::new(&values).reshape([6, 6, 5])?));
        assert!(
            steps.contains(&if rows > 1 { format!(" {rows} rows go") } else { "nothing to share".into() }),
            "{number}: {steps}"
        );
    }
    assert_eq!(fuse(|x: Expr<f64>| x.rfft()).apply(View::new(&[]).reshape([0, 4])?)?.shape(), [0, 3]);
    assert_invalid(fuse(|x: Expr<f64>| x + x).apply_into(&values, &mut [0.0; 3]), "needs an output of shape [180]");
    Ok(())
}

fn operands_may_be_on_a_device(scheme: &Scheme) -> Outcome {
    let (values, device) = (noise::<Complex64>(64, 1), "mirror".parse::<Scheme>()?);
    let (resident, expected) = (device.run(|| Array::from_data(&values))?, on_cpu(|| fft::fft(&values)?.to_vec()));
    assert_close(&fft::fft(&resident)?, &expected, 64);
    let mut output = device.run(|| Array::zeros(64))?;
    Plan::<Complex64>::new(64)?.fft(&values, &mut output)?;
    assert_close(&output, &expected, 64);
    let elsewhere = "mirror:1".parse::<Scheme>()?.run(|| Array::from_data(&values))?;
    assert_close(&fft::fft(&elsewhere)?, &expected, 64);
    assert!(matches!(scheme.with_strict(true).run(|| fft::fft(&elsewhere)), Err(Error::TransferRefused { .. })));
    Ok(())
}

fn bad_schemes(scheme: &Scheme) -> Outcome {
    assert_eq!(" mirror: 1, 0 /radix2".parse::<Scheme>()?.to_string(), "mirror:1,0/radix2");
    assert!(matches!("mirror:0,7".parse::<Scheme>(), Err(Error::Unavailable { name, .. }) if name == "mirror:7"));
    assert_invalid("mirror:0,".parse::<Scheme>(), "a device index");
    assert_invalid("cpu:1,2".parse::<Scheme>(), "a thread count");
    assert_invalid(format!("mirror:0{}", ",0".repeat(64)).parse::<Scheme>(), "at most 64 devices");
    assert_invalid(scheme.with_memory_limit(0), "cannot be 0");
    assert_invalid("cpu".parse::<Scheme>()?.with_memory_limit(1 << 20), "memory of its own");
    let result = scheme.with_memory_limit(6000)?.run(|| fft::dct(&[1.0; 4], TrigType::IV));
    assert!(matches!(result, Err(Error::OutOfMemory { .. })), "{result:?}");
    for len in [1, 2, 3, 64, 1009] {
        let result = scheme.with_memory_limit(100)?.run(|| fft::fft(&noise::<Complex64>(len, 1)));
        assert!(matches!(result, Err(Error::OutOfMemory { .. })), "{result:?}");
    }
    Ok(())
}

fn large_data_streams(scheme: &Scheme) -> Outcome {
    let limited = scheme.with_memory_limit(256 << 10)?;
    limited.run(|| stream(1 << 17))?;
    let refused = limited.run(|| sum(&noise::<f32>(1 << 17, 1)));
    assert!(
        matches!(&refused, Err(Error::OutOfMemory { device, .. }) if device.contains("262144 bytes")),
        "{refused:?}"
    );
    let strict =
        limited.with_strict(true).run(|| sum_axis(&View::new(&noise::<f32>(1 << 17, 1)).reshape([512, 256])?, 1));
    assert!(matches!(strict, Err(Error::TransferRefused { .. })), "{strict:?}");
    assert!(limited.run(|| fft::fft(&[Complex32::ONE; 8]))?.as_slice().is_none());
    Ok(())
}
