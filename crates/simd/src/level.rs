//! What the processor can do.

use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "other processors have one level"))]
enum Level {
    Portable,
    Avx2,
    Avx512,
}

static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    {
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        if has!("avx2" "bmi1" "bmi2" "fma" "lzcnt" "pclmulqdq" "popcnt") {
            let is_wide = has!("avx512bw" "avx512cd" "avx512dq" "avx512vl" "avx512vbmi" "avx512vbmi2");
            return if is_wide { Level::Avx512 } else { Level::Avx2 };
        }
    }
    Level::Portable
});

/// Whether the processor has AVX2, BMI 1 and 2, FMA, LZCNT, PCLMULQDQ and POPCNT.
#[inline]
pub fn has_avx2() -> bool {
    *LEVEL >= Level::Avx2
}

/// Whether it has all that [`has_avx2`] asks for, and AVX-512's BW, CD, DQ, VL, VBMI and VBMI2.
#[inline]
pub fn has_avx512() -> bool {
    *LEVEL >= Level::Avx512
}

/// Runs `work`, compiled once for each level of instructions.
///
/// Only what is inlined into it gains. So mark a large closure and what it calls `#[inline(always)]`, and fill a
/// slice with a `for` loop, as `collect` and `extend` tend to stay calls.
#[inline(always)]
pub fn widely<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,popcnt")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx512bw,avx512cd,avx512dq,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,lzcnt,popcnt")]
        fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        match *LEVEL {
            // SAFETY: the processor has the instructions.
            Level::Avx512 => return unsafe { with_avx512(work) },
            // SAFETY: the processor has the instructions.
            Level::Avx2 => return unsafe { with_avx2(work) },
            Level::Portable => {}
        }
    }
    work()
}
