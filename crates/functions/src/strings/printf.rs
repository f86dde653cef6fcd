//! `printf`, after `java.util.Formatter`, without its conversions of dates and of hexadecimal floats.

use std::fmt::Write;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use skep_types::HiveType;
use skep_types::print::{Printer, Style};

use super::numerals::{Digits, Tie};
use super::{char_count, char_offset};
use crate::kernel::{Inputs, Text, TextBuilder, check_length};
use crate::{Call, Error, Result, Scalar};

pub(super) fn printf(call: &Call) -> Result<Scalar> {
    call.arity(1..)?;
    let mut types = call.parameters::<Text>()?;
    for (parameter, argument) in types.iter_mut().zip(call.arguments).skip(1) {
        match &argument.ty {
            HiveType::Decimal(..) => *parameter = HiveType::Double,
            ty if ty.is_numeric() || *ty == HiveType::Boolean => *parameter = ty.clone(),
            _ => {}
        }
    }
    Ok(Scalar::new(types.clone(), HiveType::String, move |arguments, rows| {
        let formats = Text::columns(arguments)?;
        let printers = arguments.iter().zip(&types).map(|(value, ty)| Printer::new(value.array(), ty, Style::Hive));
        let printers = printers.collect::<Result<Vec<_>, _>>()?;
        let (mut results, mut out, mut values) = (TextBuilder::new(rows), String::new(), Vec::new());
        for row in 0..rows {
            values.clear();
            values.extend((1..arguments.len()).map(|index| {
                let (value, printer) = (&arguments[index], &printers[index]);
                Operand { array: value.array(), row: value.index(row), ty: &types[index], printer }
            }));
            out.clear();
            let written = Text::row(&formats, row).map(|format| write(format, &values, &mut out)).transpose()?;
            results.push(written.map(|()| out.as_str()));
        }
        results.finish()
    }))
}

struct Operand<'a> {
    array: &'a dyn Array,
    row: usize,
    ty: &'a HiveType,
    printer: &'a Printer<'a>,
}

impl Operand<'_> {
    /// The value and its width in bits.
    fn integer(&self) -> Option<(i64, u32)> {
        match self.ty {
            HiveType::TinyInt => Some((self.array.as_primitive::<Int8Type>().value(self.row).into(), 8)),
            HiveType::SmallInt => Some((self.array.as_primitive::<Int16Type>().value(self.row).into(), 16)),
            HiveType::Int => Some((self.array.as_primitive::<Int32Type>().value(self.row).into(), 32)),
            HiveType::BigInt => Some((self.array.as_primitive::<Int64Type>().value(self.row), 64)),
            _ => None,
        }
    }

    fn double(&self) -> Option<f64> {
        let float = || Some(self.array.as_primitive_opt::<Float32Type>()?.value(self.row).into());
        self.array.as_primitive_opt::<Float64Type>().map(|doubles| doubles.value(self.row)).or_else(float)
    }
}

fn write(format: &str, operands: &[Operand], out: &mut String) -> Result<()> {
    let refuse = |problem: String| Error::Value(format!("printf cannot follow the format `{format}`: {problem}"));
    let (mut rest, mut next, mut index) = (format, 0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        let spec;
        (spec, rest) = Spec::parse(after).ok_or_else(|| refuse("a `%` begins no conversion; double it".into()))?;
        check_length(spec.width.max(spec.precision.unwrap_or(0)))?;
        let start = out.len();
        match spec.conversion {
            '%' => out.push('%'),
            'n' => out.push('\n'),
            conversion => {
                match spec.position {
                    Some(position) => index = position.saturating_sub(1),
                    None if spec.has('<') => {}
                    None => (index, next) = (next, next + 1),
                }
                let operand = operands.get(index).ok_or_else(|| refuse("there are too few values".into()))?;
                spec.convert(operand, out).ok_or_else(|| refuse(format!("`%{conversion}` takes no {}", operand.ty)))?;
            }
        }
        spec.justify(start, out);
    }
    out.push_str(rest);
    Ok(())
}

/// `%[position$][flags][width][.precision]conversion`
struct Spec<'a> {
    position: Option<usize>,
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    conversion: char,
}

impl<'a> Spec<'a> {
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let number = |text: &'a str| {
            let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
            (digits.parse::<usize>().ok(), rest)
        };
        let (position, text) = match number(text) {
            (position @ Some(_), rest) if rest.starts_with('$') => (position, &rest[1..]),
            _ => (None, text),
        };
        let (flags, text) = text.split_at(text.bytes().take_while(|flag| b"-#+ 0,(<".contains(flag)).count());
        let (width, text) = number(text);
        let (precision, text) = text.strip_prefix('.').map_or((None, text), number);
        let conversion = text.chars().next().filter(|&c| "sSbBcCdoxXeEfgGn%".contains(c))?;
        Some((Self { position, flags, width: width.unwrap_or(0), precision, conversion }, &text[1..]))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    /// Writes the operand, unless the conversion does not take its type.
    fn convert(&self, operand: &Operand, out: &mut String) -> Option<()> {
        let is_null = operand.array.is_null(operand.row);
        match self.conversion.to_ascii_lowercase() {
            'b' if is_null => self.text("false", out),
            'b' if *operand.ty != HiveType::Boolean => self.text("true", out),
            _ if is_null => self.text("null", out),
            's' | 'b' => self.text(&operand.printer.text(operand.row), out),
            'c' => out.push(char::from_u32(operand.integer()?.0.try_into().ok()?)?),
            'd' => {
                let (value, _) = operand.integer()?;
                self.signed(value < 0, out, |out| Digits::scaled(value.into(), 0).write(1, self.group(), 0, out));
            }
            radix @ ('o' | 'x') => {
                let (value, bits) = operand.integer()?;
                let value = value.cast_unsigned() & (u64::MAX >> (64 - bits));
                let (prefix, digits) =
                    if radix == 'o' { ("0", format!("{value:o}")) } else { ("0x", format!("{value:x}")) };
                self.zero_filled([if self.has('#') { prefix } else { "" }, ""], out, |out| out.push_str(&digits));
            }
            _ => match operand.double()? {
                value if value.is_nan() => out.push_str("NaN"),
                value if value.is_infinite() => out.push_str(if value < 0.0 { "-Infinity" } else { "Infinity" }),
                value => self.signed(value.is_sign_negative(), out, |out| self.float(Digits::shortest(value), out)),
            },
        }
        Some(())
    }

    fn group(&self) -> usize {
        if self.has(',') { 3 } else { 0 }
    }

    fn text(&self, text: &str, out: &mut String) {
        out.push_str(&text[..char_offset(text, self.precision.unwrap_or(text.len()))]);
    }

    fn float(&self, digits: Digits, out: &mut String) {
        let precision = self.precision.unwrap_or(6);
        if self.conversion == 'f' {
            return digits.rounded(precision.cast_signed(), Tie::Up).write(1, self.group(), precision, out);
        }
        let general = self.conversion.eq_ignore_ascii_case(&'g');
        let decimals = precision.saturating_sub(general.into());
        let places = decimals.cast_signed() - digits.exponent();
        let digits = digits.rounded(places, Tie::Up);
        let exponent = digits.exponent();
        match usize::try_from(decimals.cast_signed() - exponent) {
            Ok(decimals) if general && exponent >= -4 => digits.write(1, self.group(), decimals, out),
            _ => {
                digits.shifted(-exponent).write(1, 0, decimals, out);
                let _ = write!(out, "e{exponent:+03}");
            }
        }
    }

    fn signed(&self, negative: bool, out: &mut String, magnitude: impl FnOnce(&mut String)) {
        let affixes = match negative {
            true if self.has('(') => ["(", ")"],
            true => ["-", ""],
            false if self.has('+') => ["+", ""],
            false if self.has(' ') => [" ", ""],
            false => ["", ""],
        };
        self.zero_filled(affixes, out, magnitude);
    }

    fn zero_filled(&self, [prefix, suffix]: [&str; 2], out: &mut String, magnitude: impl FnOnce(&mut String)) {
        let start = out.len();
        out.push_str(prefix);
        magnitude(out);
        out.push_str(suffix);
        if self.has('0') {
            out.insert_str(start + prefix.len(), &"0".repeat(self.width.saturating_sub(out.len() - start)));
        }
    }

    /// Gives what was written from `start` on its case and its width.
    fn justify(&self, start: usize, out: &mut String) {
        if self.conversion.is_ascii_uppercase() {
            let upper = out[start..].to_uppercase();
            out.replace_range(start.., &upper);
        }
        let padding = " ".repeat(self.width.saturating_sub(char_count(&out[start..])));
        out.insert_str(if self.has('-') { out.len() } else { start }, &padding);
    }
}
