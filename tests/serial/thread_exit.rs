//! The library works in the destructor of a thread-local, whichever was first used. A failure here aborts the process.

use std::cell::RefCell;
use std::sync::mpsc::{self, Sender};
use std::thread;

use omnifft::signal::{self, FirFilter, Mode};
use omnifft::{Result, Scheme, explain, fft};
use omnifft_tests::{Outcome, Tests, add, assert_close};

pub fn add(tests: &mut Tests) {
    add!(tests, ["cpu", "fftw", "mkl", "mirror", "cuda", "opencl"]: calls_work_as_a_thread_ends);
}

/// The filter's tail, a convolution, and the backends of a transform.
type Results = Result<(Vec<f64>, Vec<f64>, Vec<&'static str>)>;

struct Worker {
    scheme: Scheme,
    filter: FirFilter<f64>,
    results: Sender<Results>,
}

impl Worker {
    fn work(&mut self) -> Results {
        self.scheme.clone().run(|| {
            self.filter.process(&[1.0])?;
            let convolved = signal::convolve(&[1.0, 2.0], &[1.0, 1.0], Mode::Full)?.to_vec()?;
            let backends = explain(|| fft::fft(&[1.0; 4])).1.backends().to_vec();
            Ok((self.filter.flush()?.to_vec()?, convolved, backends))
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let results = self.work();
        _ = self.results.send(results);
    }
}

fn calls_work_as_a_thread_ends(scheme: &Scheme) -> Outcome {
    thread_local!(static WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) });
    let (results, received) = mpsc::channel();
    let worker = Worker { scheme: scheme.clone(), filter: FirFilter::new(&[1.0, 3.0])?, results };
    // Destructors run in the reverse order of first use, so the worker's comes after any of the library's.
    let during = thread::spawn(|| WORKER.with_borrow_mut(|slot| slot.insert(worker).work())).join().unwrap()?;
    let (tail, convolved, backends) = received.recv()??;
    assert_close(&[tail, convolved].concat(), &[3.0, 1.0, 3.0, 2.0], 1024);
    assert_eq!(backends, during.2);
    Ok(())
}
