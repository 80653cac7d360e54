//! The step of the structural hashes by which expressions are compared.

#[inline(always)]
pub fn mix(state: u64, word: u64) -> u64 {
    let product = (state ^ 0x2545_F491_4F6C_DD1D) as u128 * 0x9E37_79B9_7F4A_7C15;
    let folded = product as u64 ^ (product >> 64) as u64;
    let product = (folded ^ word) as u128 * 0xD6E8_FEB8_6659_FD93;
    product as u64 ^ (product >> 64) as u64
}
