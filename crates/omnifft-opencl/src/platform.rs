//! The devices of every OpenCL platform, GPUs first, and their limits.

use std::sync::{Arc, LazyLock};

use omnifft_codegen::Limits;
use omnifft_core::device::{Device, DeviceInfo, Platform};
use omnifft_core::{Error, Result, invalid};
use opencl3::device::{self as cl, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::DLOPEN_RUNTIME_LOAD_FAILED;

use crate::device::OpenClDevice;
use crate::{failed, fork, loader};

const LIMITS_VARIABLE: &str = "OMNIFFT_OPENCL_LIMITS";

/// Larger work groups or tiles than a GPU's gain nothing on a CPU, whose limits are far higher.
const MAX_THREADS: usize = 1024;
const MAX_SHARED_BYTES: usize = 128 << 10;

/// Some drivers give the clock of an idle GPU, or none.
const MIN_MEGAHERTZ: usize = 1000;

pub(crate) struct OpenCl;

/// A device, before it is opened.
pub(crate) struct Found {
    pub device: cl::Device,
    pub info: DeviceInfo,
    pub is_gpu: bool,
}

/// Whether a platform or device of this version lacks the calls that fill a buffer and order two queues.
fn is_too_old(version: &str) -> bool {
    matches!(version.split_whitespace().nth(1), Some("1.0" | "1.1"))
}

fn discover() -> Result<Vec<Found>> {
    fork::GUARD.watch();
    let advice = "install your GPU's OpenCL driver, or pocl-opencl-icd to run on the CPU";
    let platforms = loader::start(opencl3::platform::get_platforms).map_err(|error| match error.0 {
        DLOPEN_RUNTIME_LOAD_FAILED => Error::unavailable("opencl", format!("libOpenCL could not be loaded; {advice}")),
        _ => Error::unavailable("opencl", format!("libOpenCL found no platform ({error}); {advice}")),
    })?;
    // A bad list of limits would stop any device from opening, so it is reported here already.
    let (mut found, allowed) = (Vec::new(), lower(Limits::new(MAX_THREADS, MAX_SHARED_BYTES))?);
    // One broken platform or device must not hide the others.
    for platform in platforms {
        for device in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().map(cl::Device::new) {
            if [platform.version(), device.version()].iter().flatten().any(|version| is_too_old(version)) {
                continue;
            }
            if let (Ok(name), Ok(true), Ok(true)) = (device.name(), device.available(), device.compiler_available()) {
                let is_gpu = device.dev_type().is_ok_and(|kind| kind & CL_DEVICE_TYPE_GPU != 0);
                let description = format!("{} ({})", name.trim(), platform.name().unwrap_or_default());
                // `auto` must not pick a GPU on which half of all calls would fail.
                let has_double = device.double_fp_config().is_ok_and(|config| config != 0) && allowed.double;
                found.push(Found { device, info: DeviceInfo::new(description, is_gpu && has_double), is_gpu });
            }
        }
    }
    found.sort_by_key(|found| !found.is_gpu);
    if found.is_empty() {
        Err(Error::unavailable("opencl", format!("libOpenCL found no device with OpenCL 1.2 or later; {advice}")))
    } else {
        Ok(found)
    }
}

fn devices() -> Result<&'static [Found]> {
    static FOUND: LazyLock<Result<Vec<Found>>> = LazyLock::new(discover);
    fork::check()?;
    FOUND.as_deref().map_err(Clone::clone)
}

/// Lowers `limits` by the environment's list, such as `local_memory=32768,work_items=256,f64=0`.
fn lower(mut limits: Limits) -> Result<Limits> {
    for item in std::env::var(LIMITS_VARIABLE).unwrap_or_default().split(',').filter(|item| !item.is_empty()) {
        match item.split_once('=').and_then(|(name, value)| Some((name, value.parse::<usize>().ok()?))) {
            Some(("local_memory", bytes)) => limits.shared_bytes = limits.shared_bytes.min(bytes),
            Some(("work_items", threads @ 1..)) => limits.threads = limits.threads.min(threads),
            Some(("f64", flag)) => limits.double &= flag != 0,
            _ => {
                return Err(invalid!(
                    "{LIMITS_VARIABLE} takes local_memory=BYTES, work_items=COUNT and f64=0, got `{item}`"
                ));
            }
        }
    }
    Ok(limits)
}

/// NVIDIA's driver reports only what one work group may have. These are a compute unit's figures, by its compute capability,
/// less the shared memory that the driver keeps.
fn describe_nvidia_unit(limits: &mut Limits, architecture: u32) {
    let (kibibytes, threads, groups, lanes, double_slowdown) = match architecture {
        60 => (64, 2048, 32, 64, 2),
        ..70 => (96, 2048, 32, 128, 32),
        70..75 => (96, 2048, 32, 64, 2),
        75..80 => (64, 1024, 16, 64, 32),
        80 => (144, 2048, 32, 64, 2),
        90..110 => (200, 2048, 32, 128, 2),
        _ => (96, 1536, 16, 128, 64),
    };
    (limits.unit_shared_bytes, limits.unit_threads, limits.unit_groups) = (kibibytes << 10, threads, groups);
    (limits.unit_lanes, limits.double_slowdown) = (lanes, double_slowdown);
}

impl Found {
    pub fn limits(&self) -> Result<Limits> {
        let device = &self.device;
        let query = failed("clGetDeviceInfo");
        let along_x = device.max_work_item_sizes().map_err(&query)?.first().copied().unwrap_or(1);
        let shared_bytes = device.local_mem_size().map_err(&query)?.min(MAX_SHARED_BYTES as u64) as usize;
        let threads = device.max_work_group_size().map_err(&query)?.min(along_x).min(MAX_THREADS);
        let mut limits = Limits::new(threads, shared_bytes);
        limits.double = device.double_fp_config().is_ok_and(|config| config != 0);
        if let (Ok(major), Ok(minor)) = (device.compute_capability_major_nv(), device.compute_capability_minor_nv()) {
            describe_nvidia_unit(&mut limits, 10 * major + minor);
        }
        // A CPU's cores are nothing like a GPU's compute units, and it stands in for a GPU.
        if self.is_gpu {
            limits.units = (device.max_compute_units().map_err(&query)? as usize).max(1);
            limits.megahertz = (device.max_clock_frequency().map_err(&query)? as usize).max(MIN_MEGAHERTZ);
        }
        let mut limits = lower(limits)?;
        // Compilers keep a little for themselves.
        limits.shared_bytes = limits.shared_bytes.saturating_sub(64);
        Ok(limits)
    }
}

impl Platform for OpenCl {
    fn kind(&self) -> &'static str {
        "opencl"
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        Ok(devices()?.iter().map(|found| found.info.clone()).collect())
    }

    fn open(&self, index: usize) -> Result<Arc<dyn Device>> {
        Ok(Arc::new(OpenClDevice::open(index, &devices()?[index])?))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_before_1_2_are_too_old() {
        let versions = ["OpenCL 1.0", "OpenCL 1.1 Mesa 22.3.6", "OpenCL 1.2 CUDA 11.1.0", "OpenCL 3.0 PoCL 1.1"];
        assert_eq!(versions.map(super::is_too_old), [true, true, false, false]);
    }
}
