//! What the crate knows of the processor: its instruction set and its caches.

use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub enum InstructionSet {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Neon,
    Portable,
}

/// Every size of a block derives from these sizes in bytes, when a plan is made.
pub struct Machine {
    pub instruction_set: InstructionSet,
    pub l1: usize,
    pub l2: usize,
    pub l3: usize,
    /// The memory on as many pages as the TLB holds.
    pub tlb_reach: usize,
}

/// The caches are taken to be those of a modest core, which larger ones serve as well.
pub static MACHINE: LazyLock<Machine> = LazyLock::new(|| Machine {
    instruction_set: detect(),
    l1: 32 << 10,
    l2: 512 << 10,
    l3: 8 << 20,
    tlb_reach: 6 << 20,
});

fn detect() -> InstructionSet {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return InstructionSet::Avx512;
    } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        return InstructionSet::Avx2;
    }
    if cfg!(target_arch = "aarch64") { InstructionSet::Neon } else { InstructionSet::Portable }
}

/// The processor in words. Wisdom is keyed by them, so they have nothing that differs between runs.
pub fn description() -> String {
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

/// The work of [`with_simd`]. pulp also takes a closure as it is, but calls it through a shim that may stay out of line,
/// and the closure then loses the instruction set.
pub struct Inlined<F>(pub F);

impl<R, F: FnMut() -> R> pulp::WithSimd for Inlined<F> {
    type Output = R;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(mut self, _: S) -> R {
        self.0()
    }
}

/// Evaluates an expression inside a function that may use this processor's vector instructions.
macro_rules! with_simd {
    ($work:expr) => {
        pulp::Arch::new().dispatch($crate::machine::Inlined(
            #[inline(always)]
            || $work,
        ))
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
