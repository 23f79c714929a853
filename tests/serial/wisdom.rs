//! Planning by measurement, and omnifft's wisdom files.

use std::fs;
use std::time::Duration;

use omnifft::backend::{Call, FftBackend, FftPlan, Problem, Registration, Verdict, submit};
use omnifft::{
    Complex32, Effort, Error, Explanation, Origin, Plan, Result, Scheme, View, ViewMut, cache, explain, fft, wisdom,
};
use omnifft_tests::radix2::Radix2;
use omnifft_tests::{Outcome, Tests, add, assert_close, noise};

pub fn add(tests: &mut Tests) {
    add!(tests, all: measuring_touches_no_data_and_becomes_wisdom);
    add!(tests, ["cpu", "fftw", "cuda"]: any_layout_can_be_measured);
    add!(tests, once: a_measurement_reaches_the_plan_cache, a_higher_effort_is_not_overwritten);
    add!(tests, once: the_faster_backend_wins_and_stays, damage_changes_no_result, other_files_are_kept, version_1_opens);
    add!(tests, once: a_stored_count_of_cores_is_ignored);
}

/// A backend that is right, but does its work a hundred times over.
struct Slow;

submit!(Registration::Backend(&Slow));

struct Repeated(Box<dyn FftPlan>);

impl FftBackend for Slow {
    fn name(&self) -> &'static str {
        "slow"
    }

    fn device_kind(&self) -> &'static str {
        "cpu"
    }

    fn probe(&self) -> Result<String> {
        Radix2.probe()
    }

    fn consider(&self, problem: &Problem, scheme: &Scheme) -> Verdict {
        Radix2.consider(problem, scheme)
    }

    fn plan(&self, problem: &Problem, scheme: &Scheme) -> Result<Box<dyn FftPlan>> {
        Ok(Box::new(Repeated(Radix2.plan(problem, scheme)?)))
    }
}

impl FftPlan for Repeated {
    fn table_bytes(&self) -> usize {
        self.0.table_bytes()
    }

    unsafe fn execute(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the caller's promise. The tests use it out of place only.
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
    omnifft_tests::assert_close_after(&results(&measuring)?, &expected, &[600; 2]);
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
    assert!(text.lines().count() == 2 && text.contains("\tpatient\t"), "{text}");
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
    assert!(written.lines().count() == 4 && FILE.lines().all(|line| written.contains(line)), "{written}");
    wisdom::set_file(None);
    Ok(())
}

/// Files of version 1 may name the cores that the measuring process could use.
fn a_stored_count_of_cores_is_ignored() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, scheme) = measured_file(&folder)?;
    let mut text = String::from("omnifft wisdom 1\n");
    for line in fs::read_to_string(&path)?.lines().skip(1) {
        let mut fields = Vec::from_iter(line.split('\t').skip(1).map(String::from));
        fields[3] += ", 96 threads";
        text += &format!("{:08x}\t{}\n", crc32fast::hash(fields.join("\t").as_bytes()), fields.join("\t"));
    }
    fs::write(&path, text)?;
    wisdom::set_file(Some(&path));
    assert_eq!(transform(&scheme, 256)?.origins(), [Origin::Wisdom]);
    assert_eq!(transform(&scheme.with_threads(2)?, 256)?.origins(), [Origin::Rule]);
    wisdom::set_file(None);
    Ok(())
}
