//! FFTW's wisdom files.

use std::fs;

use omnifft::fftw::{export_wisdom, forget_wisdom, import_wisdom};
use omnifft::{Effort, Error, Precision, Scheme, cache, fft};
use omnifft_tests::{Outcome, Tests, add, assert_close};

pub fn add(tests: &mut Tests) {
    add!(tests, ["fftw"]: wisdom_round_trips_and_damage_changes_nothing);
}

fn wisdom_round_trips_and_damage_changes_nothing(scheme: &Scheme) -> Outcome {
    let folder = tempfile::tempdir()?;
    let (path, probe) = (folder.path().join("wisdom"), folder.path().join("probe"));
    let entries = || -> Result<Vec<String>, Box<dyn std::error::Error>> {
        export_wisdom(Precision::Single, &probe)?;
        let mut lines: Vec<String> = fs::read_to_string(&probe)?.lines().map(String::from).collect();
        lines.sort();
        Ok(lines)
    };
    let transform = || {
        cache::clear();
        fft::options().n(96).scheme(&scheme.with_effort(Effort::Measure)).rfft(&[1.0f32])
    };
    forget_wisdom()?;
    let empty = entries()?;
    transform()?;
    let measured = entries()?;
    assert!(measured.len() > empty.len());
    export_wisdom(Precision::Single, &path)?;
    forget_wisdom()?;

    let text = fs::read_to_string(&path)?;
    let foreign = text.replacen(text.split_whitespace().nth(2).ok_or("no signature")?, "#x12345678", 1);
    for damaged in [
        &text[..text.len() / 2],
        "",
        "(fftw",
        &foreign,
        &text.replace(" #x0 ", " #xfffff "),
        &text.replace("fftwf_c", "x"),
    ] {
        fs::write(&probe, damaged)?;
        assert!(matches!(import_wisdom(&probe), Err(Error::File { .. })), "{damaged}");
        assert_eq!(entries()?, empty);
    }
    import_wisdom(&path)?;
    assert_eq!(entries()?, measured);
    assert_close(&transform()?, &[1.0; 49], 96);
    let mut permissions = fs::metadata(&path)?.permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions)?;
    assert!(
        matches!(export_wisdom(Precision::Double, &path), Err(Error::File { .. }))
            && fs::read_to_string(&path)? == text
    );
    assert!(matches!(export_wisdom(Precision::Double, folder.path().join("no/such/folder")), Err(Error::File { .. })));
    Ok(())
}
