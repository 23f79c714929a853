//! What the crate knows of the processor: its instruction set and its caches.

use std::sync::LazyLock;

use omnifft_core::{Error, Result};

/// Names the widest instruction set that may be used.
const VARIABLE: &str = "OMNIFFT_SIMD";

/// Its values, the widest first.
const CAPS: [&str; 3] = ["avx512", "avx2", "baseline"];

#[derive(Clone, Copy, PartialEq)]
pub enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// What every processor of the architecture has, such as SSE2 or NEON.
    Baseline,
}

/// Every size of a block derives from these sizes in bytes, when a plan is made. They need not be powers of two.
pub struct Machine {
    /// The widest that the processor has and `OMNIFFT_SIMD` allows.
    pub instruction_set: InstructionSet,
    /// From 16 KiB to 128 KiB.
    pub l1: usize,
    /// From 256 KiB to 2 MiB.
    pub l2: usize,
    /// What one core can count on: from `l2` to 8 MiB.
    pub l3: usize,
}

/// The processor at hand. A cap that makes no sense is reported by [`description`], before any device opens.
pub static MACHINE: LazyLock<Machine> = LazyLock::new(|| {
    let instruction_set = widest_within(CAP.clone().unwrap_or("baseline"));
    let [l1, l2, l3] = usable_caches(reported_caches());
    Machine { instruction_set, l1, l2, l3 }
});

/// The value of [`VARIABLE`], which is the widest if it is not set. It is read once, so that all plans agree.
static CAP: LazyLock<Result<&str>> = LazyLock::new(|| {
    let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else { return Ok(CAPS[0]) };
    CAPS.into_iter().find(|&name| value == name).ok_or_else(|| {
        let names = CAPS.join(", ");
        Error::unavailable("cpu", format!("{VARIABLE} is {value:?}; unset it, or set it to one of {names}"))
    })
});

/// The processor's widest instruction set that one of the [`CAPS`] allows.
#[cfg(target_arch = "x86_64")]
fn widest_within(cap: &str) -> InstructionSet {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    if cap == "baseline" || !has!("avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt") {
        InstructionSet::Baseline
    } else if cap == "avx2" || !has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") {
        InstructionSet::Avx2
    } else {
        InstructionSet::Avx512
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn widest_within(_: &str) -> InstructionSet {
    InstructionSet::Baseline
}

/// The sizes of the data caches of levels 1 to 3, with 0 for one that is unknown.
///
/// A hybrid processor answers for whichever core is asked, and plans would then round differently from run to run. So its
/// caches count as unknown.
#[cfg(target_arch = "x86_64")]
fn reported_caches() -> [usize; 3] {
    let cpuid = raw_cpuid::CpuId::new();
    // raw-cpuid has no name for this flag, which is bit 15 of EDX in leaf 7.
    let is_hybrid = cpuid.get_extended_feature_info().is_some() && raw_cpuid::cpuid!(7, 0).edx >> 15 & 1 == 1;
    let mut sizes = [0; 3];
    for cache in cpuid.get_cache_parameters().filter(|_| !is_hybrid).into_iter().flatten() {
        if let (level @ 1..=3, false) = (cache.level(), cache.cache_type() == raw_cpuid::CacheType::Instruction) {
            let set_bytes = cache.associativity() * cache.physical_line_partitions() * cache.coherency_line_size();
            sizes[usize::from(level) - 1] = cache.sets().saturating_mul(set_bytes);
        }
    }
    sizes
}

#[cfg(not(target_arch = "x86_64"))]
fn reported_caches() -> [usize; 3] {
    [0; 3]
}

/// What one core can count on, of caches with these sizes.
///
/// A size too small to be true, as a hypervisor may report, becomes that of a modest core. A very large cache is shared by
/// many cores. The bound on L3 also hides the difference between the chiplets of one processor.
fn usable_caches([l1, l2, l3]: [usize; 3]) -> [usize; 3] {
    let l1 = if l1 < 16 << 10 { 32 << 10 } else { l1.min(128 << 10) };
    let l2 = if l2 < 256 << 10 { 512 << 10 } else { l2.min(2 << 20) };
    let l3 = if l3 < 1 << 20 { 8 << 20 } else { l3.clamp(l2, 8 << 20) };
    [l1, l2, l3]
}

/// The processor in words, or why `OMNIFFT_SIMD` is wrong. Wisdom is keyed by the words, so they have nothing that differs
/// between runs, and they name a cap that takes effect.
pub fn description() -> Result<String> {
    let (cap, is_capped) = (CAP.clone()?, MACHINE.instruction_set != widest_within(CAPS[0]));
    Ok(if is_capped { format!("{}, capped at {cap}", model()) } else { model() })
}

fn model() -> String {
    let architecture = std::env::consts::ARCH;
    #[cfg(target_arch = "x86_64")]
    let architecture = {
        let widest = if is_x86_feature_detected!("avx512f") { "x86-64 with AVX-512" } else { "x86-64 with AVX2" };
        if is_x86_feature_detected!("avx2") { widest } else { architecture }
    };
    #[cfg(target_arch = "x86_64")]
    if let Some(brand) = raw_cpuid::CpuId::new().get_processor_brand_string() {
        return format!("{}, {architecture}", brand.as_str().trim());
    }
    architecture.into()
}

/// Compiles an `unsafe fn` for [`InstructionSet::Avx2`] or [`InstructionSet::Avx512`].
#[cfg(target_arch = "x86_64")]
macro_rules! compiled_for {
    (Avx2, $function:item) => {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        $function
    };
    (Avx512, $function:item) => {
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        $function
    };
}
#[cfg(target_arch = "x86_64")]
pub(crate) use compiled_for;

/// The heart of [`with_simd`]. `work` has the instruction set only if it is inlined.
#[inline]
pub fn dispatch<R>(work: impl FnMut() -> R) -> R {
    /// It stays out of line as the others must, so that the choice is all that a caller has.
    #[inline(never)]
    fn portable<R>(mut work: impl FnMut() -> R) -> R {
        work()
    }
    #[cfg(target_arch = "x86_64")]
    compiled_for!(
        Avx2,
        /// # Safety
        ///
        /// The processor must have the instruction set.
        unsafe fn avx2<R>(mut work: impl FnMut() -> R) -> R {
            work()
        }
    );
    #[cfg(target_arch = "x86_64")]
    compiled_for!(
        Avx512,
        /// # Safety
        ///
        /// The processor must have the instruction set.
        unsafe fn avx512<R>(mut work: impl FnMut() -> R) -> R {
            work()
        }
    );
    match MACHINE.instruction_set {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: the machine has the instruction set that it names.
        InstructionSet::Avx512 => unsafe { avx512(work) },
        #[cfg(target_arch = "x86_64")]
        // SAFETY: as above.
        InstructionSet::Avx2 => unsafe { avx2(work) },
        InstructionSet::Baseline => portable(work),
    }
}

/// Evaluates an expression inside a function that may use this processor's vector instructions.
macro_rules! with_simd {
    ($work:expr) => {
        $crate::machine::dispatch(
            #[inline(always)]
            || $work,
        )
    };
}
pub(crate) use with_simd;

/// Calls `$function` with closures that are inlined, since any other would lose the caller's instruction set.
macro_rules! inlining {
    ($function:expr $(, $argument:ident)* => $(|$($parameter:pat_param),*| $body:expr),+) => {
        $function($($argument,)* $(#[inline(always)] |$($parameter),*| $body),+)
    };
}
pub(crate) use inlining;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caches_are_believed_within_bounds() {
        for (reported, usable) in [
            ([48, 1280, 6144], [48, 1280, 6144]),
            ([32, 256, 3072], [32, 256, 3072]),
            ([48, 2048, 107_520], [48, 2048, 8192]),
            ([192, 16_384, 1024], [128, 2048, 2048]),
            ([0, 0, 0], [32, 512, 8192]),
        ] {
            assert_eq!(usable_caches(reported.map(|kib| kib << 10)), usable.map(|kib| kib << 10));
        }
    }
}
