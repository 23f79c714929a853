//! The other examples give the published values for a recording and a photograph, and a known solution.

#[path = "../../crates/omnifft/examples/spectrogram/analysis.rs"]
mod analysis;
#[path = "../../crates/omnifft/examples/registration/correlation.rs"]
mod correlation;
#[path = "../../crates/omnifft/examples/spectral_solver/solver.rs"]
mod solver;

use omnifft::signal::{self, Mode, Scaling, Segments};
use omnifft::vectorize::{argmax, max, sum};
use omnifft::{Array, Real, Scheme, View, math};
use omnifft_tests::{Outcome, Tests, add, data_folder, takes_fewer};

pub fn add(tests: &mut Tests) {
    tests.add_on_all("examples::the_trumpet", &["data"], |_| {
        the_trumpet::<f32>(2e-6).and_then(|()| if takes_fewer() { Ok(()) } else { the_trumpet::<f64>(1e-10) })
    });
    tests.add_on_all("examples::the_camera", &["data"], |_| {
        the_camera::<f64>(1e-9).and_then(|()| if takes_fewer() { Ok(()) } else { the_camera::<f32>(1e-5) })
    });
    add!(tests, once: sounds_of_any_type_are_read, images_of_any_type_and_order_are_read);
    add!(tests, all: the_solver_converges_to_the_exact_solution);
}

#[track_caller]
fn assert_near<T: Real>(actual: T, expected: f64, bound: f64) {
    assert!((actual.widen() / expected - 1.0).abs() < bound, "{actual} is not {expected}");
}

fn the_trumpet<T: Real>(bound: f64) -> Outcome {
    let (samples, rate) = analysis::read_wav(&data_folder().join("audio/trumpet.wav"))?;
    let signal = View::new(&samples).cast::<T>()?;
    let magnitudes = math::abs(&Segments::new(2048).overlap(1536).scaling(Scaling::None).unpadded().stft(&signal)?)?;
    assert_eq!((rate, magnitudes.shape(), argmax(&magnitudes)?.item()?), (44100, &[456, 1025][..], 19 * 1025 + 53));
    assert_near(max(&magnitudes)?.item()?, 98.672349289, bound);
    assert_near(sum(&magnitudes)?.item()?, 104674.227072643, bound);

    let picture = analysis::picture(&samples, 2048, 512)?;
    assert_eq!((picture.shades.shape(), picture.frame, picture.bin), (&[1025, 456][..], 19, 53));
    assert_near(picture.loudest, 98.672349289, 2e-6);
    assert_eq!(picture.shades.to_vec()?[(1024 - 53) * 456 + 19], 255);
    Ok(())
}

fn the_camera<T: Real>(bound: f64) -> Outcome {
    let image = correlation::read_image(&data_folder().join("image/camera.npy"))?.cast::<T>()?;
    let crop = |row: usize, column: usize| image.slice(0, row..row + 300)?.slice(1, column..column + 360);
    let found = correlation::register(&crop(100, 80)?, &crop(117, 57)?)?;
    assert_eq!(found.shift, [17, 337 - 360]);
    assert_near(found.height, 0.778563479, bound);

    let weights: Vec<f64> =
        (0..31 * 31).map(|at| f64::from((16 - (at / 31 - 15i32).abs()) * (16 - (at % 31 - 15i32).abs()))).collect();
    let blurred: Array<T> = signal::convolve(&image, &View::new(&weights).reshape([31, 31])?.cast()?, Mode::Full)?;
    assert_eq!(blurred.shape(), [542, 542]);
    assert_near(sum(&blurred)?.item()?, 2217246392320.0, bound);
    assert_near(blurred.to_vec()?[271 * 542 + 271], 595050.0, bound);
    Ok(())
}

fn the_solver_converges_to_the_exact_solution(_: &Scheme) -> Outcome {
    let [coarse, fine] = [solver::error(32, 8)?, solver::error(32, 16)?];
    assert!(fine < 1e-6 && (12.0..20.0).contains(&(coarse / fine)), "a method of order 4 gave {coarse:e} and {fine:e}");
    Ok(())
}

/// A file that holds these parts in a row.
fn file_of(parts: &[&[u8]]) -> std::io::Result<tempfile::NamedTempFile> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, parts.concat()).map(|()| file)
}

fn sounds_of_any_type_are_read() -> Outcome {
    let doubles = |values: [f64; 4]| values.map(f64::to_le_bytes).concat();
    let read = |tag: u16, bytes: u16, data: &[u8]| {
        let format = [tag, 2, 8000, 0, 0, 0, 2 * bytes, 8 * bytes].map(u16::to_le_bytes).concat();
        let [whole, own] = [48 + data.len(), data.len()].map(|len| (len as u32).to_le_bytes());
        // The chunk `note` has an odd length, and so a byte of padding.
        let parts: [&[u8]; 7] =
            [b"RIFF", &whole, b"WAVEfmt \x10\0\0\0", &format, b"note\x03\0\0\0abc\0data", &own, data];
        analysis::read_wav(file_of(&parts)?.path())
    };
    let expected = (vec![0.25, -0.5], 8000);
    assert_eq!(read(3, 8, &doubles([0.5, 0.0, -0.5, -0.5]))?, expected);
    assert_eq!(read(1, 1, &[192, 128, 64, 64])?, expected);
    assert_eq!(read(3, 8, &doubles([0.5, 0.0, f64::NAN, 0.0])).unwrap_err().to_string(), "sample 1 is NaN");
    Ok(())
}

fn images_of_any_type_and_order_are_read() -> Outcome {
    let read = |descr: &str, is_fortran: &str, data: &[u8]| {
        let header = format!("{{'descr': '{descr}', 'fortran_order': {is_fortran}, 'shape': (2, 3), }}\n");
        let file = file_of(&[b"\x93NUMPY\x01\0", &[header.len() as u8, 0], header.as_bytes(), data])?;
        Ok::<_, Box<dyn std::error::Error>>(correlation::read_image(file.path())?.to_vec()?)
    };
    let expected = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    assert_eq!(read(">u2", "True", &[1, 4, 2, 5, 3, 6].map(u16::to_be_bytes).concat())?, expected);
    assert_eq!(read("<f4", "False", &expected.map(|x| (x as f32).to_le_bytes()).concat())?, expected);
    assert!(read("<c8", "False", &[0; 48]).unwrap_err().to_string().contains("its elements are"));
    Ok(())
}
