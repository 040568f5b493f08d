//! 64-bit FNV-1a, the hash of fingerprints and checkpoints.

/// Where it starts.
pub(crate) const FNV_START: u64 = 0xcbf2_9ce4_8422_2325;

/// Adds `bytes` to a hash.
pub(crate) fn fnv(hash: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
