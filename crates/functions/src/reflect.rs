//! Stands in for the static Java methods that scripts commonly call through `reflect`.

use std::fmt::Write;

use md5::Md5;
use sha2::Sha256;
use skep_types::HiveType;

use crate::encodings::{JavaCharset, UPPER_HEX, bytes_to_text, hex_byte, push_hex};
use crate::function::Builtin;
use crate::hashes::digest;
use crate::kernel::Text;
use crate::{Call, Error, Result, Scalar};

pub(crate) static FUNCTIONS: &[Builtin] = &[Builtin::scalar(
    "reflect",
    "reflect(class, method, argument, ...)",
    "The result, as a string, of one of the Java methods that skep has built in, such as URLDecoder.decode.",
    reflect,
)
.aliases(&["java_method"])];

type Bind = fn(&Call) -> Result<Scalar>;

static METHODS: &[(&str, Bind)] = &[
    ("java.net.URLDecoder.decode", |call| with_charset(call, url_decode)),
    ("java.net.URLEncoder.encode", |call| with_charset(call, url_encode)),
    ("java.util.UUID.randomUUID", crate::session::uuid),
    ("java.lang.String.valueOf", |call| call.map_text::<Text>(|text, _| Some(text))),
    ("java.lang.Integer.toHexString", |call| call.map_text::<i32>(|n, out| written(out, format_args!("{n:x}")))),
    ("java.lang.Integer.toBinaryString", |call| call.map_text::<i32>(|n, out| written(out, format_args!("{n:b}")))),
    ("java.lang.Long.toHexString", |call| call.map_text::<i64>(|n, out| written(out, format_args!("{n:x}")))),
    ("java.lang.Long.toBinaryString", |call| call.map_text::<i64>(|n, out| written(out, format_args!("{n:b}")))),
    ("java.lang.Math.max", |call| extreme(call, i64::max, f64::max)),
    ("java.lang.Math.min", |call| extreme(call, i64::min, f64::min)),
    ("org.apache.commons.codec.digest.DigestUtils.md5Hex", |call| bytes_to_text(call, digest::<Md5>)),
    ("org.apache.commons.codec.digest.DigestUtils.sha256Hex", |call| bytes_to_text(call, digest::<Sha256>)),
];

fn reflect(call: &Call) -> Result<Scalar> {
    call.arity(2..)?;
    let name = format!("{}.{}", call.required_text(0)?, call.required_text(1)?);
    let Some((_, bind)) = METHODS.iter().find(|(known, _)| *known == name) else {
        let known: Vec<_> = METHODS.iter().map(|(known, _)| *known).collect();
        return Err(Error::Arguments(format!(
            "skep runs no Java, and has no stand-in for {name}; use a built-in function or a macro. reflect knows {}",
            known.join(", ")
        )));
    };
    let Scalar { parameters, returns, volatile, kernel } =
        bind(&Call { name: &name, arguments: &call.arguments[2..], ..*call })?;
    let parameters = [HiveType::String, HiveType::String].into_iter().chain(parameters).collect();
    Ok(Scalar {
        volatile,
        ..Scalar::new(parameters, returns, move |arguments, rows| kernel.evaluate(&arguments[2..], rows))
    })
}

fn written<'a>(out: &'a mut String, text: std::fmt::Arguments) -> Option<&'a str> {
    out.write_fmt(text).ok()?;
    Some(out)
}

fn extreme(call: &Call, of_integers: fn(i64, i64) -> i64, of_doubles: fn(f64, f64) -> f64) -> Result<Scalar> {
    if call.ty(0).is_integer() && call.ty(1).is_integer() {
        return call.map_text::<(i64, i64)>(move |(a, b), out| written(out, format_args!("{}", of_integers(a, b))));
    }
    call.map_text::<(f64, f64)>(move |(a, b), out| {
        let mut digits = Vec::new();
        skep_types::print::double(if a.is_nan() || b.is_nan() { f64::NAN } else { of_doubles(a, b) }, &mut digits);
        written(out, format_args!("{}", str::from_utf8(&digits).ok()?))
    })
}

type Recode = for<'a> fn(&'a str, JavaCharset, &'a mut String) -> Option<&'a str>;

fn with_charset(call: &Call, recode: Recode) -> Result<Scalar> {
    let scalar = match call.arity(1..=2)? {
        1 => call.map_text::<Text>(move |text, out| recode(text, JavaCharset::Other(Default::default()), out)),
        _ => {
            call.try_map_text::<(Text, Text)>(move |(text, name), out| Ok(recode(text, JavaCharset::named(name)?, out)))
        }
    };
    Ok(scalar?.memoized())
}

/// `None` for a `%` without two digits: Hive gives NULL where the method throws.
fn url_decode<'a>(text: &'a str, charset: JavaCharset, out: &'a mut String) -> Option<&'a str> {
    let (mut rest, mut bytes) = (text, Vec::new());
    while let Some(at) = memchr::memchr2(b'%', b'+', rest.as_bytes()) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        bytes.clear();
        while let Some(digits) = rest.strip_prefix('%') {
            bytes.push(hex_byte(digits.as_bytes().get(..2)?)?);
            rest = &digits[2..];
        }
        out.push_str(&charset.decode(&bytes).0);
        if let Some(after) = rest.strip_prefix('+') {
            out.push(' ');
            rest = after;
        }
    }
    if rest.len() == text.len() { Some(text) } else { written(out, format_args!("{rest}")) }
}

fn url_encode<'a>(text: &'a str, charset: JavaCharset, out: &'a mut String) -> Option<&'a str> {
    let mut bytes = Vec::new();
    for c in text.chars() {
        if c.is_ascii_alphanumeric() || ".-*_ ".contains(c) {
            out.push(if c == ' ' { '+' } else { c });
            continue;
        }
        bytes.clear();
        if charset.encode(c.encode_utf8(&mut [0; 4]), &mut bytes).is_err() {
            bytes.push(b'?');
        }
        for byte in &bytes {
            out.push('%');
            push_hex(&[*byte], UPPER_HEX, out);
        }
    }
    Some(out)
}
