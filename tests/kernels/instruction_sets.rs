//! `OMNIFFT_SIMD`. A process reads it once, so each value gets a process of its own.

use std::hash::{DefaultHasher, Hash, Hasher};

use omnifft::prelude::*;
use omnifft::vectorize::sum;
use omnifft::{Complex32, Complex64, Expr, Scheme, Signal, fft};
use omnifft_tests::{Outcome, Tests, add, assert_close, noise, restart};

pub fn add(tests: &mut Tests) {
    add!(tests, once: a_cap_changes_the_code_and_no_sum, an_unknown_cap_is_an_error);
}

/// The lines that `test` prints after "seen: ", in a child with this cap.
fn seen_under(cap: &str, test: &str) -> Vec<String> {
    let mut command = restart::command(cap);
    command.args(["--exact", &format!("instruction_sets::{test}")]).env("OMNIFFT_SIMD", cap);
    let printed = restart::finish(&mut command);
    assert!(printed.output.contains(" 1 passed"), "{printed}");
    printed.output.lines().filter_map(|line| Some(line.split_once("seen: ")?.1.to_owned())).collect()
}

fn hash_sums<T: Signal>(hasher: &mut DefaultHasher) -> Outcome {
    for len in [1, 63, 200, 2048, 70_001] {
        bytemuck::bytes_of(&sum(&noise::<T>(len, 1))?.item()?).hash(hasher);
    }
    Ok(())
}

/// Prints the descriptions of the processor and the engine, and a hash of results that must not depend on either.
fn print_what_runs() -> Outcome {
    let survey = omnifft::survey();
    for (list, name) in [(survey.schemes, "cpu"), (survey.backends, "simd")] {
        println!("seen: {}", list.into_iter().find(|entry| entry.name == name).ok_or(name)?.status?);
    }
    let simd: Scheme = "simd".parse()?;
    let signal = noise::<Complex64>(1000, 2);
    assert_close(&simd.run(|| fft::ifft(&fft::fft(&signal)?))?, &signal, 1_000_000);
    let mut hasher = DefaultHasher::new();
    let results = (|z: Expr<Complex64>| (z * z).sin() + z).apply(&signal)?.to_vec()?;
    bytemuck::cast_slice::<_, u8>(&results).hash(&mut hasher);
    hash_sums::<f32>(&mut hasher)?;
    hash_sums::<f64>(&mut hasher)?;
    hash_sums::<Complex32>(&mut hasher)?;
    hash_sums::<Complex64>(&mut hasher)?;
    println!("seen: {}", hasher.finish());
    Ok(())
}

fn a_cap_changes_the_code_and_no_sum() -> Outcome {
    if restart::role().is_some() {
        return Scheme::cpu()?.run(print_what_runs);
    }
    let seen = |cap| <[String; 3]>::try_from(seen_under(cap, "a_cap_changes_the_code_and_no_sum")).unwrap();
    let [model, own_engine, own_hash] = seen("");
    assert!(!model.contains("capped"), "{model}");
    let widest = ["AVX-512", "AVX2"].iter().position(|name| own_engine.contains(name)).unwrap_or(2);
    for (rank, cap) in ["avx512", "avx2", "baseline"].into_iter().enumerate() {
        let [description, engine, hash] = seen(cap);
        if rank <= widest {
            assert_eq!((&description, &engine), (&model, &own_engine), "{cap}");
        } else {
            assert_eq!(description, format!("{model}, capped at {cap}"));
            assert!(engine.contains(if cap == "avx2" { "AVX2" } else { "SSE2" }), "{cap}: {engine}");
        }
        assert_eq!(hash, own_hash, "{cap}");
    }
    Ok(())
}

fn an_unknown_cap_is_an_error() -> Outcome {
    if restart::role().is_some() {
        println!("seen: {}", Scheme::cpu().unwrap_err());
        return Ok(());
    }
    let expected =
        "cpu is not available: OMNIFFT_SIMD is \"sse2\"; unset it, or set it to one of avx512, avx2, baseline";
    assert_eq!(seen_under("sse2", "an_unknown_cap_is_an_error"), [expected]);
    Ok(())
}
