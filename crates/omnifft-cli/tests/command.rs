//! The `omnifft` command, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use omnifft::{Complex32, Complex64};
use tempfile::TempDir;

/// A `.npy` file of format `version` whose header has these three values.
fn npy(version: u8, descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let len = (header.len() as u32).to_le_bytes();
    [b"\x93NUMPY", &[version, 0][..], &len[..if version == 1 { 2 } else { 4 }], header.as_bytes(), data].concat()
}

fn doubles(shape: &str, values: &[f64]) -> Vec<u8> {
    npy(1, "'<f8'", false, shape, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

fn omnifft(folder: &Path, scheme: &str, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_omnifft"));
    command.env("OMNIFFT_SCHEME", scheme).env("OMNIFFT_CACHE_DIR", "cache").env_remove("OMNIFFT_WISDOM");
    command.current_dir(folder).args(arguments.split(' ')).output().unwrap()
}

/// A folder that holds `in.npy`.
struct Folder(TempDir);

impl Folder {
    fn new(input: &[u8]) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("in.npy"), input).unwrap();
        Self(folder)
    }

    fn run(&self, arguments: &str) -> Output {
        omnifft(self.0.path(), "", &format!("transform {arguments} in.npy -o out.npy"))
    }

    fn transform<T: npyz::Deserialize>(&self, arguments: &str) -> (Vec<u64>, Vec<T>) {
        let output = self.run(arguments);
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        let file = npyz::NpyFile::new(fs::File::open(self.0.path().join("out.npy")).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    /// Asserts one line of error, an old output left as it was, and nothing new in the folder.
    #[track_caller]
    fn assert_fails(&self, arguments: &str, message: &str) {
        let old = self.0.path().join("out.npy");
        fs::write(&old, "old").unwrap();
        let output = self.run(arguments);
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && error.lines().count() == 1 && error.contains(message), "{output:?}");
        assert_eq!(
            (fs::read_to_string(old).unwrap().as_str(), fs::read_dir(self.0.path()).unwrap().count()),
            ("old", 2)
        );
    }
}

fn reals(values: &[f64]) -> Vec<Complex64> {
    values.iter().map(Complex64::from).collect()
}

#[test]
fn every_numeric_type_byte_order_and_version_is_read() {
    let doubles: [(&str, &[u8], [f64; 2]); 7] = [
        ("'|b1'", &[1, 0], [1.0, 1.0]),
        ("'|i1'", &[0xff, 3], [2.0, -4.0]),
        ("'|u1'", &[200, 100], [300.0, 100.0]),
        ("'>i2'", &[0xff, 0xfe, 1, 0], [254.0, -258.0]),
        ("'<u4'", &[0, 0, 0, 0x80, 0, 0, 0, 0], [2147483648.0; 2]),
        ("'<i8'", &[(-5i64).to_le_bytes(), 1i64.to_le_bytes()].concat(), [-4.0, -6.0]),
        ("'>c16'", &[3f64, 0.0, 1.0, 0.0].map(f64::to_be_bytes).concat(), [4.0, 2.0]),
    ];
    for (version, (descr, data, expected)) in [1, 2, 3].into_iter().cycle().zip(doubles) {
        let input = npy(version, descr, false, "(2,)", data);
        assert_eq!(Folder::new(&input).transform("fft"), (vec![2], reals(&expected)), "{descr}");
    }
    for (descr, data) in [("'<f2'", &[0, 0x42, 0, 0x3c][..]), ("'>f4'", &[3f32, 1.0].map(f32::to_be_bytes).concat())] {
        let expected = vec![Complex32::from(4.0), Complex32::from(2.0)];
        assert_eq!(Folder::new(&npy(1, descr, false, "(2L,)", data)).transform("rfft"), (vec![2], expected), "{descr}");
    }
}

#[test]
fn fortran_order_axes_shape_and_norm() {
    let folder = Folder::new(&npy(1, "'|u1'", true, "(2, 2)", &[0, 2, 1, 3]));
    assert_eq!(folder.transform("fft"), (vec![2, 2], reals(&[1.0, -1.0, 5.0, -1.0])));
    assert_eq!(folder.transform("fft --axes -2"), (vec![2, 2], reals(&[2.0, 4.0, -2.0, -2.0])));
    assert_eq!(folder.transform("ifft --axes 0,1 --norm ortho"), (vec![2, 2], reals(&[3.0, -1.0, -2.0, 0.0])));
    assert_eq!(folder.transform("rfft --shape 1,-1"), (vec![1, 2], reals(&[1.0, -1.0])));
    assert_eq!(folder.transform("ihfft --norm none"), (vec![2, 2], reals(&[1.0, -1.0, 5.0, -1.0])));
    assert_eq!(folder.transform("irfft"), (vec![2, 2], vec![0.5, -0.5, 2.5, -0.5]));
    assert_eq!(folder.transform("hfft --shape 1"), (vec![2, 1], vec![0.0, 2.0]));
    assert_eq!(Folder::new(&doubles("(1,)", &[3.0])).transform("irfft"), (vec![1], vec![3.0]));
    assert!(String::from_utf8_lossy(&folder.run("fft --explain").stdout).contains(": f64 fft of [2], batch 2"));
}

#[test]
fn cosine_and_sine_transforms() {
    let (folder, root) = (Folder::new(&doubles("(2, 2)", &[1.0, 0.0, 0.0, 1.0])), 2f64.sqrt());
    for (arguments, expected) in [
        ("dct", [2.0, root, 2.0, -root]),
        ("dct --type 1 --axes 0,1", [2.0, 0.0, 0.0, 2.0]),
        ("idct --norm forward", [1.0, 1.0, root, -root]),
        ("dst --type 3", [root, root, 1.0, -1.0]),
        ("idst --type 3 --norm ortho", [1.0, 1.0, 1.0, -1.0].map(|sign| sign / root)),
    ] {
        let (shape, values) = folder.transform::<f64>(arguments);
        assert!(
            shape == [2, 2] && values.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-15),
            "{arguments}: {values:?}"
        );
    }
    let complex = Folder::new(&npy(1, "'<c8'", false, "(1,)", &[3f32, -1.0].map(f32::to_le_bytes).concat()));
    assert_eq!(complex.transform("dct"), (vec![1], vec![Complex32::new(6.0, -2.0)]));
    complex.assert_fails("dct --type 1", "a DCT of type I needs a length of at least 2");
    assert_eq!(["dct --type 5", "fft --type 2"].map(|arguments| folder.run(arguments).status.code()), [Some(2); 2]);
}

#[test]
fn damaged_files_are_errors() {
    let whole = doubles("(4,)", &[1.0; 4]);
    for (input, message) in [
        (&b""[..], "not a .npy file"),
        (b"PK\x03\x04 an archive", ".npz"),
        (&whole[..20], "ends inside its header"),
        (&whole[..whole.len() - 1], "promises 32 bytes of data, but the file holds 31"),
        (b"\x93NUMPY\x09\x00\x00\x00", "version 9.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "header claims"),
        (&doubles("(1000000000000,)", &[1.0]), "promises 8000000000000 bytes"),
        (&doubles("(4294967296, 4294967296)", &[]), "more data than any file holds"),
        (&doubles("(), 'shape': (4294967296, 4294967296)", &[]), "more data than any file holds"),
        (&doubles("(0xffffffffff, 0xffffffffff)", &[]), "damaged"),
        (&doubles("(4_000_000_000, 4_000_000_000, 2)", &[]), "damaged"),
        (&doubles(&format!("({})", "1+1,".repeat(64)), &[]), "damaged"),
        (&doubles("(-1,)", &[]), "damaged"),
        (&doubles(&"(".repeat(200), &[]), "damaged"),
        (&doubles(&"(')',".repeat(40), &[]), "damaged"),
        (&npy(1, "'<U1'", false, "(1,)", &[0; 4]), "not a numeric type"),
        (&npy(1, "'|O'", false, "(1,)", &[0; 8]), "numeric"),
        (&npy(1, "[('a', '<f4')]", false, "(1,)", &[0; 4]), "not a numeric type"),
    ] {
        Folder::new(input).assert_fails("fft", message);
    }
}

#[test]
fn bad_requests_are_errors() {
    let folder = Folder::new(&doubles("(2, 1)", &[1.0, 2.0]));
    for (arguments, message) in [
        ("fft --axes 2", "out of range"),
        ("fft --axes 0,-2", "twice"),
        ("fft --shape 0", "length 0"),
        ("fft --shape 4 --axes 0,1", "--shape has 1"),
        ("fft --shape 99999999999999", "out of memory"),
        ("fft --scheme gpu", "the known ones are cpu, cuda"),
        ("fft --fft-backends fttw", "the known ones are simd, rustfft"),
    ] {
        folder.assert_fails(arguments, message);
    }
    Folder::new(&npy(1, "'<c8'", false, "(1,)", &[0; 8])).assert_fails("rfft", "complex values");
    for arguments in ["wavelet", "fft --norm unit", "fft --axes x", "fft --shape -2"] {
        assert_eq!(folder.run(arguments).status.code(), Some(2), "{arguments}");
    }
    assert_eq!(omnifft(folder.0.path(), "", "transform fft in.npy -o no/folder.npy").status.code(), Some(1));
}

#[test]
fn devices_gives_each_entry_a_description_or_a_reason() {
    let survey: serde_json::Value =
        serde_json::from_slice(&omnifft(Path::new("."), "", "devices --json").stdout).unwrap();
    assert_eq!((&survey["schemes"][0]["name"], &survey["schemes"][0]["available"]), (&"cpu".into(), &true.into()));
    for entry in ["schemes", "fft_backends"].iter().flat_map(|list| survey[list].as_array().unwrap()) {
        assert!(entry[if entry["available"] == true { "description" } else { "reason" }].is_string(), "{entry}");
    }
}

#[test]
fn verify_runs_on_the_scheme_of_the_environment() {
    let output = omnifft(Path::new("."), "cpu:3", "verify --depth quick");
    assert!(output.status.success() && output.stdout.starts_with(b"verifying cpu:3 with simd, rustfft"), "{output:?}");
    let output = omnifft(Path::new("."), "cdua", "verify");
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("OMNIFFT_SCHEME"),
        "{output:?}"
    );
}

#[test]
fn tuning_from_several_processes_keeps_every_winner_for_later_runs() {
    let folder = Folder::new(&doubles("(24,)", &[1.0; 24]));
    let (path, explain) = (folder.0.path(), || String::from_utf8(folder.run("rfft --explain").stdout).unwrap());
    assert!(explain().contains("chosen by rule"));
    std::thread::scope(|scope| {
        for len in [24, 32, 40, 48, 56, 64] {
            scope.spawn(move || {
                let output = omnifft(path, "", &format!("tune {len} --dtype float64 --time-limit 0.5"));
                let table = String::from_utf8_lossy(&output.stdout);
                assert!(
                    table.contains(&format!("irfft of [{len}]")) && table.matches("\n  * ").count() == 2,
                    "{output:?}"
                );
            });
        }
    });
    assert_eq!(fs::read_to_string(path.join("cache/wisdom")).unwrap().lines().count(), 1 + 6 * 2);
    assert!(explain().contains("chosen by wisdom"));

    let before = fs::read(path.join("in.npy")).unwrap();
    let refused = omnifft(path, "", "tune 8x8 --wisdom in.npy");
    assert!(
        refused.status.code() == Some(1) && String::from_utf8_lossy(&refused.stderr).contains("not omnifft's wisdom")
    );
    assert_eq!(fs::read(path.join("in.npy")).unwrap(), before);
    for usage in ["tune", "tune 0", "tune 8x", "tune 8 --time-limit nan"] {
        assert_eq!(omnifft(path, "", usage).status.code(), Some(2), "{usage}");
    }
}

#[test]
fn a_read_only_output_is_left_as_it_is() {
    let folder = Folder::new(&doubles("(1,)", &[3.0]));
    let path = folder.0.path().join("out.npy");
    fs::write(&path, "old").unwrap();
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    let output = folder.run("fft");
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("read-only"), "{output:?}");
    assert_eq!(fs::read_to_string(path).unwrap(), "old");
}

#[cfg(target_os = "linux")]
#[test]
fn wisdom_serves_a_process_that_has_fewer_cores() {
    let folder = Folder::new(&npy(1, "'<c8'", false, "(8,)", &[0; 64]));
    let tuned = omnifft(folder.0.path(), "", "tune --scheme cpu:1 8");
    assert!(tuned.status.success(), "{tuned:?}");
    let allowed = fs::read_to_string("/proc/self/status").unwrap();
    let first_core = allowed.split("Cpus_allowed_list:").nth(1).unwrap().trim().split(['-', ',', '\n']).next().unwrap();
    let mut command = Command::new("taskset");
    command
        .args(["-c", first_core, env!("CARGO_BIN_EXE_omnifft")])
        .args("transform fft in.npy -o out.npy --explain".split(' '));
    command.env("OMNIFFT_SCHEME", "cpu:1").env("OMNIFFT_CACHE_DIR", "cache").env_remove("OMNIFFT_WISDOM");
    let output = command.current_dir(folder.0.path()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("chosen by wisdom"), "{output:?}");
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let folder = Folder::new(&doubles("(2,)", &[3.0, 1.0]));
    let mut command = Command::new(env!("CARGO_BIN_EXE_omnifft"));
    command.current_dir(folder.0.path()).args("transform fft - -o - --explain --scheme cpu".split(' '));
    let output = command.stdin(fs::File::open(folder.0.path().join("in.npy")).unwrap()).output().unwrap();
    let values: Vec<Complex64> = npyz::NpyFile::new(&output.stdout[..]).unwrap().into_vec().unwrap();
    assert_eq!(values, [4.0, 2.0].map(Complex64::from));
    assert_eq!(omnifft(folder.0.path(), "", "tune 8 --wisdom -").status.code(), Some(1));
    assert!(!folder.0.path().join("-").exists());
}

#[test]
fn another_machines_long_doubles_are_refused() {
    // A third and 1, as IEEE's 128 bits or as x87's 80.
    let foreign: [u128; 2] = match cfg!(target_arch = "x86_64") {
        true => [0x3ffd << 112 | (u128::MAX / 3) >> 16, 0x3fff << 112],
        false => [0x3ffd_aaaa_aaaa_aaaa_aaab, 0x3fff_8000_0000_0000_0000],
    };
    for bits in foreign {
        let file = npy(1, "'<f16'", false, "(1,)", &bits.to_le_bytes());
        Folder::new(&file).assert_fails("fft", "another kind of machine");
    }
}
