//! Planning by measurement, and omnifft's wisdom files.

use std::fs;
use std::time::Duration;

use omnifft::backend::{Call, FftBackend, FftPlan, Problem, Registration, Verdict, submit};
use omnifft::vectorize::Vectorized;
use omnifft::{
    Array, ArrayExpr, Complex32, Effort, Error, Explanation, Expr, Origin, Plan, Result, Scheme, View, ViewMut, cache,
    explain, fft, fuse, vectorize, wisdom,
};
use omnifft_tests::radix2::Radix2;
use omnifft_tests::{Outcome, Tests, add, assert_close, assert_close_after, noise};

use crate::every_problem::call_each;

pub fn add(tests: &mut Tests) {
    add!(tests, all: measuring_touches_no_data_and_becomes_wisdom);
    add!(tests, ["cpu", "fftw", "cuda"]: any_layout_can_be_measured);
    add!(tests, once: a_measurement_reaches_the_plan_cache, a_higher_effort_is_not_overwritten);
    add!(tests, once: the_faster_backend_wins_and_stays, damage_changes_no_result, other_files_are_kept, version_1_opens);
    add!(tests, once: version_1_keeps_its_winners, version_2_opens, a_stored_count_of_cores_is_ignored);
    add!(tests, ["mirror", "cuda"]: a_resident_input_of_a_streamed_call_is_measured);
    add!(tests, all: a_fused_function_is_measured);
    add!(tests, ["cpu", "mirror"]: a_function_is_timed_on_its_own_arguments);
    add!(tests, once: wisdom_names_a_design, entries_of_a_later_release_are_kept, an_empty_argument_can_be_measured);
}

/// A backend that is right, but does its work a hundred times over.
struct Slow {
    device_kind: &'static str,
}

submit!(Registration::Backend(&Slow { device_kind: "cpu" }));
submit!(Registration::Backend(&Slow { device_kind: "mirror" }));

struct Repeated(Box<dyn FftPlan>);

impl FftBackend for Slow {
    fn name(&self) -> &'static str {
        "slow"
    }

    fn device_kind(&self) -> &'static str {
        self.device_kind
    }

    fn probe(&self) -> Result<String> {
        Radix2.probe()
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        Radix2.consider(problem, scheme)
    }

    fn plan(&self, problem: &Problem, _: &Scheme) -> Result<Box<dyn FftPlan>> {
        Ok(Box::new(Repeated(Radix2.plan(problem, &Scheme::cpu()?)?)))
    }
}

impl FftPlan for Repeated {
    fn table_bytes(&self) -> usize {
        self.0.table_bytes()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the inner plan has the same problem, and both devices have host memory. In place, only zeros are used.
        (0..100).try_for_each(|_| unsafe { self.0.execute(call) })
    }
}

/// Transforms an impulse with a new plan, and checks the result.
fn transform(scheme: &Scheme, len: usize) -> Result<Explanation> {
    cache::clear();
    let mut impulse = vec![Complex32::ZERO; len];
    impulse[0] = Complex32::I;
    let (spectrum, explanation) = explain(|| fft::options().scheme(scheme).fft(&impulse));
    assert_close(&spectrum?, &vec![Complex32::I; len], len);
    Ok(explanation)
}

fn measuring_touches_no_data_and_becomes_wisdom(scheme: &Scheme) -> Outcome {
    wisdom::set_file(None);
    let measuring = scheme.with_effort(Effort::Measure).with_time_limit(Duration::from_secs(2));
    assert_eq!(transform(scheme, 60)?.origins(), [Origin::Rule]);
    let measured = transform(&measuring, 60)?;
    assert_eq!(measured.origins(), [Origin::Measurement]);
    assert_eq!(measured.timings().iter().filter(|timing| timing.chosen && !timing.time.is_zero()).count(), 1);
    for scheme in [scheme, &measuring] {
        let recalled = transform(scheme, 60)?;
        assert_eq!((recalled.origins(), recalled.steps()), (&[Origin::Wisdom][..], measured.steps()));
    }
    let patient = scheme.with_effort(Effort::Patient).with_time_limit(Duration::ZERO);
    assert_eq!(transform(&patient, 60)?.timings().len(), 1, "more effort measures again, within its limit");
    assert_eq!(transform(&patient, 60)?.origins(), [Origin::Measurement], "a search cut short is not patient");
    assert_eq!(transform(scheme, 64)?.origins(), [Origin::Rule]);
    wisdom::set_file(None);
    Ok(())
}

fn any_layout_can_be_measured(scheme: &Scheme) -> Outcome {
    let measuring = scheme.with_effort(Effort::Measure).with_time_limit(Duration::from_millis(100));
    let values = noise::<f64>(2 * 24 * 18 + 1, 5);
    let signal = View::new(&values[1..]).reshape([24, 36])?.step_by(1, -2)?;
    let results = |scheme: &Scheme| {
        let options = fft::options().scheme(scheme).shape([30, 20]);
        let mut spectrum = options.rfftn(&signal)?.to_vec()?;
        let back = options.irfftn(&View::new(&spectrum).reshape([30, 11])?.step_by(0, -1)?, 20)?.to_vec()?;
        let plan = Plan::<f64>::builder(20).batch(30).scheme(scheme).lazy().build()?;
        plan.ifft_in_place(&mut ViewMut::new(&mut spectrum).reshape([30, 11])?.step_by(0, -1)?)?;
        let rows = View::new(&spectrum).reshape([30, 11])?.reals()?.slice(1, ..20)?.to_vec()?;
        Result::<_>::Ok([back, rows].concat())
    };
    let expected = results(scheme)?;
    assert_close_after(&results(&measuring)?, &expected, &[600; 2]);
    wisdom::set_file(None);
    Ok(())
}

/// A wisdom file with the winners of two lengths, and the scheme whose rule would choose otherwise.
fn measured_file(folder: &tempfile::TempDir) -> Result<(std::path::PathBuf, Scheme)> {
    let (path, scheme): (_, Scheme) = (folder.path().join("new/wisdom"), "cpu:1/slow,rustfft".parse()?);
    wisdom::set_file(Some(&path));
    assert_eq!(transform(&scheme, 256)?.backends(), ["slow"]);
    for len in [256, 512] {
        assert_eq!(transform(&scheme.with_effort(Effort::Measure), len)?.backends(), ["rustfft"]);
    }
    wisdom::set_file(None);
    Ok((path, scheme))
}

fn the_faster_backend_wins_and_stays() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, scheme) = measured_file(&folder)?;
    assert_eq!(wisdom::import(&path)?, 2);
    assert_eq!(transform(&scheme, 256)?.backends(), ["rustfft"]);
    assert_eq!(transform(&scheme.with_threads(2)?, 256)?.backends(), ["slow"]);
    wisdom::set_file(None);
    Ok(())
}

fn a_measurement_reaches_the_plan_cache() -> Outcome {
    let scheme: Scheme = "cpu:1/slow,rustfft".parse()?;
    let backend =
        |scheme: &Scheme| explain(|| fft::options().scheme(scheme).fft(&[Complex32::ONE; 128])).1.backends()[0];
    assert_eq!([&scheme, &scheme.with_effort(Effort::Measure), &scheme].map(backend), ["slow", "rustfft", "rustfft"]);
    wisdom::set_file(None);
    Ok(())
}

fn a_higher_effort_is_not_overwritten() -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("wisdom");
    for effort in [Effort::Measure, Effort::Patient, Effort::Measure] {
        transform(&"cpu:1".parse::<Scheme>()?.with_effort(effort), 8)?;
        wisdom::export(&path)?;
        wisdom::set_file(None);
    }
    let text = fs::read_to_string(&path)?;
    assert!(text.lines().count() == 2 && text.contains("\"effort\":\"patient\""), "{text}");
    fs::write(&path, text.replace('\n', "\r\n"))?;
    assert_eq!(wisdom::import(&path)?, 1);
    wisdom::set_file(None);
    Ok(())
}

fn damage_changes_no_result() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, scheme) = measured_file(&folder)?;
    let whole = fs::read(&path)?;
    for at in (0..whole.len()).step_by(7) {
        let mut flipped = whole.clone();
        flipped[at] ^= [0x01, 0x80][at % 2];
        for damaged in [&whole[..at.min(whole.len() - 2)], &flipped] {
            fs::write(&path, damaged)?;
            assert!(matches!(wisdom::import(&path), Ok(0 | 1) | Err(Error::File { .. })), "at byte {at}");
            wisdom::set_file(Some(&path));
            transform(&scheme, 256)?;
        }
    }
    wisdom::set_file(None);
    Ok(())
}

fn other_files_are_kept() -> Outcome {
    let (folder, scheme) = (tempfile::tempdir()?, "cpu".parse::<Scheme>()?.with_effort(Effort::Measure));
    let path = folder.path().join("file");
    for (text, reason) in
        [("(fftw-3.3.10 fftw_wisdom)", "not omnifft's wisdom"), ("omnifft wisdom 12\n", "another release")]
    {
        fs::write(&path, text)?;
        wisdom::set_file(Some(&path));
        assert_eq!(transform(&scheme, 8)?.origins(), [Origin::Measurement]);
        for result in [wisdom::export(&path), wisdom::import(&path).map(drop)] {
            assert!(matches!(&result, Err(Error::File { reason: given, .. }) if given.contains(reason)), "{result:?}");
        }
        assert_eq!((fs::read_to_string(&path)?.as_str(), fs::read_dir(folder.path())?.count()), (text, 1));
    }
    wisdom::set_file(None);
    Ok(())
}

/// Every release must read this file, whose entries are for other hardware, and keep them when it writes.
fn version_1_opens() -> Outcome {
    const FILE: &str = include_str!("../reference/wisdom-1.txt");
    let folder = tempfile::tempdir()?;
    let (path, scheme) = (folder.path().join("wisdom"), "cpu:1".parse::<Scheme>()?);
    fs::write(&path, FILE)?;
    wisdom::set_file(Some(&path));
    assert_eq!((wisdom::import(&path)?, transform(&scheme, 4096)?.origins()), (2, &[Origin::Rule][..]));
    transform(&scheme.with_effort(Effort::Measure), 4096)?;
    let written = fs::read_to_string(&path)?;
    assert!(written.starts_with("omnifft wisdom 2\n") && written.lines().count() == 4, "{written}");
    wisdom::set_file(None);
    assert_eq!(wisdom::import(&path)?, 3);
    wisdom::set_file(None);
    Ok(())
}

/// What release 0.1.0 measured of `every_problem` on `mirror/slow,radix2`, and the same in format 2.
const MIRROR_1: &str = include_str!("../reference/wisdom-1-mirror.txt");
const MIRROR_2: &str = include_str!("../reference/wisdom-2-mirror.txt");

/// A file with each entry edited, and its checksum made to fit.
fn edited(file: &str, edit: impl Fn(&str) -> String) -> String {
    let (header, entries) = file.split_once('\n').unwrap();
    let lines = entries.lines().map(|line| edit(line.split_once('\t').unwrap().1));
    lines
        .fold(format!("{header}\n"), |text, line| text + &format!("{:08x}\t{line}\n", crc32fast::hash(line.as_bytes())))
}

/// Checks that each entry of `file` is read and followed, and gives them as they are written now.
fn follow_every_entry(file: &str) -> Result<String, Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let [old, new] = ["old", "new"].map(|name| folder.path().join(name));
    fs::write(&old, file)?;
    wisdom::set_file(None);
    assert_eq!(wisdom::import(&old)?, file.lines().count() - 1);
    wisdom::export(&new)?;
    // An entry counts only for the release that measured it.
    fs::write(&old, edited(file, |line| line.replace("0.1.0", env!("CARGO_PKG_VERSION"))))?;
    wisdom::set_file(Some(&old));
    let scheme: Scheme = "mirror/slow,radix2".parse()?;
    let (outcome, followed) = explain(|| call_each(&scheme));
    outcome?;
    assert_eq!((followed.origins(), followed.backends()), (&[Origin::Wisdom][..], &["radix2"][..]));
    wisdom::set_file(None);
    assert_eq!(explain(|| call_each(&scheme)).1.backends(), ["slow"]);
    Ok(fs::read_to_string(new)?)
}

fn version_1_keeps_its_winners() -> Outcome {
    assert_eq!(follow_every_entry(MIRROR_1)?, MIRROR_2);
    Ok(())
}

fn version_2_opens() -> Outcome {
    assert_eq!(follow_every_entry(MIRROR_2)?, MIRROR_2);
    Ok(())
}

/// Files of version 1 may name the cores that the measuring process could use.
fn a_stored_count_of_cores_is_ignored() -> Outcome {
    let with_cores = edited(MIRROR_1, |line| line.replace("in disguise\t", "in disguise, 96 threads\t"));
    assert_ne!(with_cores, MIRROR_1);
    assert_eq!(follow_every_entry(&with_cores)?, MIRROR_2);
    Ok(())
}

fn entries_of_a_later_release_are_kept() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, later) =
        (folder.path().join("wisdom"), edited(MIRROR_2, |line| line.replace("\"real\"", "\"hartley\"")));
    fs::write(&path, &later)?;
    wisdom::set_file(Some(&path));
    transform(&"cpu:1".parse::<Scheme>()?.with_effort(Effort::Measure), 8)?;
    let written = fs::read_to_string(&path)?;
    assert!(later.contains("hartley") && later.lines().all(|line| written.contains(line)), "{written}");
    assert_eq!(written.lines().count(), later.lines().count() + 1);
    wisdom::set_file(None);
    Ok(())
}

fn an_empty_argument_can_be_measured() -> Outcome {
    let (empty, joined) = (Array::<f32>::zeros(0)?, fuse(|a: Expr<f32>, b: Expr<f32>| a.concatenate(0, b).rfft()));
    let measuring = "cpu".parse::<Scheme>()?.with_effort(Effort::Measure).with_time_limit(Duration::ZERO);
    let spectrum = measuring.run(|| joined.apply((empty.as_slice().unwrap(), &[1f32, 1.0])))?;
    assert_eq!(spectrum.to_vec()?, [Complex32::new(2.0, 0.0), Complex32::ZERO]);
    wisdom::set_file(None);
    Ok(())
}

/// A streamed call leaves an input that is on the device where it is, so it must be planned and timed as it lies.
fn a_resident_input_of_a_streamed_call_is_measured(scheme: &Scheme) -> Outcome {
    let values = noise::<Complex32>(2048, 1);
    let (resident, mut spectrum) = (Array::from_data(&values)?, vec![Complex32::ZERO; 1024]);
    let measuring = scheme.with_effort(Effort::Measure).with_time_limit(Duration::ZERO).with_memory_limit(1 << 20)?;
    let plan = Plan::<Complex32>::builder(1024).scheme(&measuring).lazy().build()?;
    let (outcome, explanation) = explain(|| plan.fft(&resident.view().step_by(0, -2)?, &mut spectrum));
    outcome?;
    assert!(explanation.timings().iter().all(|timing| timing.problem.contains("strides [-2]")), "{explanation}");
    assert_eq!(explanation.origins(), [Origin::Measurement]);
    assert_close(&spectrum, &fft::fft(&View::new(&values).step_by(0, -2)?)?.to_vec()?, 1024);
    wisdom::set_file(None);
    Ok(())
}

/// Whichever design an entry names is taken. One that no longer exists gives way to the backend's best.
fn wisdom_names_a_design() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, scheme) = (folder.path().join("wisdom"), "simd:1".parse::<Scheme>()?);
    wisdom::set_file(None);
    let (best, second) = (transform(&scheme, 14_400)?, transform(&scheme.with_variant(1), 14_400)?);
    assert_ne!(best.steps(), second.steps());
    // With no time, the first candidate is the only one.
    wisdom::set_file(Some(&path));
    transform(&scheme.with_variant(1).with_effort(Effort::Measure).with_time_limit(Duration::ZERO), 14_400)?;
    wisdom::set_file(Some(&path));
    assert_eq!(transform(&scheme, 14_400)?.steps(), second.steps());
    let renamed = edited(&fs::read_to_string(&path)?, |line| line.replace("\"designs\":[\"", "\"designs\":[\"gone-"));
    fs::write(&path, renamed)?;
    wisdom::set_file(Some(&path));
    let recalled = transform(&scheme, 14_400)?;
    assert_eq!((recalled.origins(), recalled.steps()), (&[Origin::Wisdom][..], best.steps()));
    wisdom::set_file(None);
    Ok(())
}

fn a_fused_function_is_measured(scheme: &Scheme) -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("wisdom");
    let values = noise::<f32>(8 * 64, 1);
    let signals = View::new(&values).reshape([8, 64])?;
    // Each call traces the function again, as another process would.
    let call = |scheme: &Scheme, gain: f32| {
        let power = fuse(|x: Expr<f32>| (x * gain).rfft().norm_sqr());
        let (result, explanation) = scheme.run(|| explain(|| power.apply(&signals)));
        result?.to_vec().map(|values| (values, explanation))
    };
    wisdom::set_file(Some(&path));
    let (expected, by_rule) = call(scheme, 2.0)?;
    let (values, measured) = call(&scheme.with_effort(Effort::Measure).with_time_limit(Duration::from_secs(2)), 2.0)?;
    assert_close_after(&values, &expected, &[64; 2]);
    assert_eq!((by_rule.origins(), measured.origins()), (&[Origin::Rule][..], &[Origin::Measurement][..]));
    let own = Vec::from_iter(measured.timings().iter().filter(|timing| timing.problem.starts_with("fused function")));
    assert_eq!(own.iter().filter(|timing| timing.chosen).count(), 1);
    if scheme.fft_backends() == ["simd", "rustfft"] {
        let is_fused = Vec::from_iter(own.iter().map(|timing| timing.candidate.contains("simd")));
        assert!(is_fused.contains(&true) && is_fused.contains(&false), "{own:?}");
    }
    wisdom::set_file(Some(&path));
    let (again, recalled) = call(scheme, 2.0)?;
    assert_eq!((recalled.origins(), recalled.steps(), again), (&[Origin::Wisdom][..], measured.steps(), values));
    assert_eq!(call(scheme, 3.0)?.1.origins()[0], Origin::Rule, "another function has no wisdom");
    wisdom::set_file(None);
    Ok(())
}

/// It would never end on 0.
#[vectorize]
fn double_past_one(x: f32) -> f32 {
    let mut x = x;
    for _ in 0..u64::MAX {
        if x >= 1.0 {
            break;
        }
        x *= 2.0;
    }
    x
}

fn a_function_is_timed_on_its_own_arguments(scheme: &Scheme) -> Outcome {
    let function = fuse(|x: Expr<f32>| double_past_one.apply(x).rfft().norm_sqr().sum(-1));
    let values = vec![0.25f32; 512 * 64];
    let measuring = scheme.with_effort(Effort::Measure).with_time_limit(Duration::from_millis(50));
    for scheme in [Some(measuring.clone()), measuring.with_memory_limit(128 << 10).ok()].into_iter().flatten() {
        wisdom::set_file(None);
        let (mut sums, signals) = (vec![0f32; 512], View::new(&values).reshape([512, 64])?);
        let (outcome, explanation) = scheme.run(|| explain(|| function.apply_into(&signals, &mut sums)));
        outcome?;
        assert_eq!((explanation.origins()[0], sums), (Origin::Measurement, vec![4096.0; 512]));
    }
    wisdom::set_file(None);
    Ok(())
}
