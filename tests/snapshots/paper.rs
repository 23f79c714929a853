//! A device with an H200's limits that has no memory and computes nothing, and two backends for it besides `generated`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::mem::MaybeUninit;
use std::sync::Arc;

use omnifft::backend::{Call, FftBackend, FftPlan, Kind, Precision, Problem, Registration, Side, Verdict, submit};
use omnifft::device::{Address, Compiler, Device, DeviceInfo, Platform, Queue};
use omnifft::gpu::{self, Dialect, Function, Generated, Gpu, Limits, Parameter, Source};
use omnifft::{Result, Scheme};
use omnifft_tests::mirror::H200;

pub struct Paper;

thread_local! {
    /// Each different kernel that this thread has compiled.
    pub static COMPILED: RefCell<HashSet<String>> = RefCell::default();
}

pub static GENERATED: Generated<Paper> = Generated::new("paper", || Ok("no compiler".into()));

submit!(Registration::Platform(&Paper));
submit!(Registration::Backend(&GENERATED));
submit!(Registration::Backend(&Picky { name: "minimal", takes: is_minimal }));
submit!(Registration::Backend(&Picky { name: "vendor", takes: suits_a_vendor }));

/// The scheme with only this backend.
pub fn scheme(backend: &str) -> Scheme {
    format!("paper/{backend}").parse().unwrap()
}

/// The least that a backend must take.
fn is_minimal(problem: &Problem) -> bool {
    problem.kind() == Kind::Complex && problem.is_packed_1d() && problem.points().is_power_of_two()
}

/// Roughly what cuFFT and MKL take.
fn suits_a_vendor(problem: &Problem) -> bool {
    let suits = |side| problem.is_aligned(side) && problem.strides(side).iter().all(|&stride| stride > 0);
    matches!(problem.kind(), Kind::Complex | Kind::Real)
        && problem.loops().len() <= 1
        && problem.is_complex_to_real() == problem.is_prepared()
        && suits(Side::Input)
        && suits(Side::Output)
}

struct Picky {
    name: &'static str,
    takes: fn(&Problem) -> bool,
}

impl FftBackend for Picky {
    fn name(&self) -> &'static str {
        self.name
    }

    fn device_kind(&self) -> &'static str {
        "paper"
    }

    fn probe(&self) -> Result<String> {
        Ok(self.name.into())
    }

    fn consider(&self, problem: &Problem, _: &Scheme) -> Verdict {
        match problem.precision() != Precision::Half && (self.takes)(problem) {
            true => Verdict::ACCEPT,
            false => Verdict::decline("it has no such plan"),
        }
    }

    fn plan(&self, _: &Problem, _: &Scheme) -> Result<Box<dyn FftPlan>> {
        Ok(Box::new(Paper))
    }
}

impl FftPlan for Paper {
    fn table_bytes(&self) -> usize {
        0
    }

    unsafe fn execute(&self, _: &Call<'_>) -> Result<()> {
        Ok(())
    }
}

impl Platform for Paper {
    fn kind(&self) -> &'static str {
        "paper"
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(vec![DeviceInfo::new("an H200 on paper", false)])
    }

    fn open(&self, _: usize) -> Result<Arc<dyn Device>> {
        Ok(Arc::new(Paper))
    }
}

// SAFETY: an address is only a handle here, through which nothing reads or writes.
unsafe impl Device for Paper {
    fn allocate(&self, _: usize) -> Result<Address> {
        Ok(Address::NOWHERE)
    }

    unsafe fn free(&self, _: Address, _: usize) {}

    fn queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(Paper))
    }

    fn compiler(&self) -> Option<Box<dyn Compiler + '_>> {
        Some(gpu::compiler(self, 139 << 30))
    }
}

impl Queue for Paper {
    unsafe fn upload(&self, _: &[u8], _: Address) -> Result<()> {
        Ok(())
    }

    unsafe fn download(&self, _: Address, to: &mut [MaybeUninit<u8>]) -> Result<()> {
        to.fill(MaybeUninit::new(0));
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }
}

// SAFETY: its functions touch no memory, and nothing reads their results.
unsafe impl Gpu for Paper {
    fn dialect(&self) -> &Dialect {
        &Dialect::CUDA
    }

    fn limits(&self) -> &Limits {
        &H200
    }

    fn load(&self, source: Source) -> Result<Arc<dyn Function>> {
        COMPILED.with_borrow_mut(|all| all.insert(source.text));
        Ok(Arc::new(Paper))
    }
}

impl Function for Paper {
    unsafe fn launch(&self, _: &Scheme, _: usize, _: &[Parameter]) -> Result<()> {
        Ok(())
    }
}
