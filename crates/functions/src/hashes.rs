//! Hashes, digests and AES. Strings count as their UTF-8.

use std::sync::Arc;

use aes::cipher::{BlockDecrypt, BlockEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256, Block};
use arrow::array::Int32Array;
use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use skep_types::HiveType;
use skep_types::hash::bucket_hashes;

use crate::encodings::{LOWER_HEX, bytes_to_text, push_hex};
use crate::function::Builtin;
use crate::kernel::{Binary, Text};
use crate::{Call, Result, Scalar};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("hash", "hash(value, ...)", "The hash of bucketing version 1, after Java's hashCode.", |call| {
        hash(call, 1)
    }),
    Builtin::scalar("murmur_hash", "murmur_hash(value, ...)", "The hash of bucketing version 2.", |call| hash(call, 2)),
    Builtin::scalar("md5", "md5(bytes)", "The MD5 digest in hexadecimal.", |call| bytes_to_text(call, digest::<Md5>)),
    Builtin::scalar("sha1", "sha1(bytes)", "The SHA-1 digest in hexadecimal.", |call| {
        bytes_to_text(call, digest::<Sha1>)
    })
    .aliases(&["sha"]),
    Builtin::scalar("sha2", "sha2(bytes, bits)", "The SHA-2 digest of 224, 256 (or 0), 384 or 512 bits.", sha2),
    Builtin::scalar("crc32", "crc32(bytes)", "The CRC-32 checksum.", crc32),
    Builtin::scalar(
        "aes_encrypt",
        "aes_encrypt(bytes, key)",
        "AES in ECB mode with PKCS#5 padding; NULL unless the key has 16, 24 or 32 bytes.",
        |call| call.try_map_binary::<(Binary, Binary)>(|(bytes, key), out| Ok(encrypt(bytes, key, out))),
    ),
    Builtin::scalar(
        "aes_decrypt",
        "aes_decrypt(bytes, key)",
        "Undoes aes_encrypt; NULL if the key does not fit.",
        |call| call.try_map_binary::<(Binary, Binary)>(|(bytes, key), out| Ok(decrypt(bytes, key, out))),
    ),
    Builtin::scalar(
        "mask_hash",
        "mask_hash(text)",
        "The SHA-256 digest of a string; NULL for any other type.",
        mask_hash,
    ),
];

fn hash(call: &Call, version: u8) -> Result<Scalar> {
    call.arity(1..)?;
    let types = call.types();
    Ok(Scalar::new(types.clone(), HiveType::Int, move |arguments, rows| {
        let arrays = arguments.iter().map(|argument| argument.to_rows(rows)).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(Int32Array::from(bucket_hashes(&arrays, &types, version))))
    }))
}

pub(crate) fn digest<D: Digest>(bytes: &[u8], out: &mut String) {
    push_hex(&D::digest(bytes), LOWER_HEX, out);
}

fn sha2(call: &Call) -> Result<Scalar> {
    fn by_length<'a>(bytes: &[u8], bits: i32, out: &'a mut String) -> Option<&'a str> {
        match bits {
            224 => digest::<Sha224>(bytes, out),
            0 | 256 => digest::<Sha256>(bytes, out),
            384 => digest::<Sha384>(bytes, out),
            512 => digest::<Sha512>(bytes, out),
            _ => return None,
        }
        Some(out)
    }
    let scalar = match call.ty(0) {
        HiveType::Binary => call.map_text::<(Binary, i32)>(|(bytes, bits), out| by_length(bytes, bits, out)),
        _ => call.map_text::<(Text, i32)>(|(text, bits), out| by_length(text.as_bytes(), bits, out)),
    };
    Ok(scalar?.memoized())
}

fn crc32(call: &Call) -> Result<Scalar> {
    match call.ty(0) {
        HiveType::Binary => call.map::<Binary, i64>(|bytes| Some(crc32fast::hash(bytes).into())),
        _ => call.map::<Text, i64>(|text| Some(crc32fast::hash(text.as_bytes()).into())),
    }
}

fn mask_hash(call: &Call) -> Result<Scalar> {
    if call.ty(0).is_text() { bytes_to_text(call, digest::<Sha256>) } else { call.map_text::<Text>(|_, _| None) }
}

const BLOCK: u8 = 16;

fn encrypt<'a>(bytes: &[u8], key: &[u8], out: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let padding = BLOCK - bytes.len().to_le_bytes()[0] % BLOCK;
    out.extend_from_slice(bytes);
    out.resize(bytes.len() + usize::from(padding), padding);
    aes(out, key, true)?;
    Some(out)
}

fn decrypt<'a>(bytes: &[u8], key: &[u8], out: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    out.extend_from_slice(bytes);
    aes(out, key, false)?;
    let padding = *out.last().filter(|padding| (1..=BLOCK).contains(padding))?;
    let (plain, pad) = out.split_at(out.len() - usize::from(padding));
    pad.iter().all(|&byte| byte == padding).then_some(plain)
}

fn aes(bytes: &mut [u8], key: &[u8], encrypt: bool) -> Option<()> {
    fn run<C: KeyInit + BlockEncrypt<BlockSize = aes::cipher::consts::U16> + BlockDecrypt>(
        bytes: &mut [u8],
        key: &[u8],
        encrypt: bool,
    ) -> Option<()> {
        let cipher = C::new_from_slice(key).ok().filter(|_| bytes.len().is_multiple_of(BLOCK.into()))?;
        for block in bytes.chunks_exact_mut(BLOCK.into()).map(<&mut Block>::from) {
            if encrypt { cipher.encrypt_block(block) } else { cipher.decrypt_block(block) }
        }
        Some(())
    }
    match key.len() {
        16 => run::<Aes128>(bytes, key, encrypt),
        24 => run::<Aes192>(bytes, key, encrypt),
        _ => run::<Aes256>(bytes, key, encrypt),
    }
}
