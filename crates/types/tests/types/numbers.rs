use proptest::prelude::*;
use skep_types::{double_to_decimal, parse, print};

use crate::{printed, seeded};

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn integers_parse_as_in_the_standard_library(text in "[+-]?[0-9]{0,20}[/: é]?[0-9]{0,3}") {
        prop_assert_eq!(parse::bigint(text.as_bytes()), text.parse().ok());
        prop_assert_eq!(parse::smallint(text.as_bytes()), text.parse().ok());
    }

    #[test]
    fn reals_parse_as_in_the_standard_library(text in "[+-]?[0-9]{0,10}[./]{0,2}[0-9]{0,12}(e-?[0-9]{0,2})?") {
        prop_assert_eq!(parse::double(text.as_bytes()).map(f64::to_bits), text.parse().ok().map(f64::to_bits));
        prop_assert_eq!(parse::float(text.as_bytes()).map(f32::to_bits), text.parse().ok().map(f32::to_bits));
    }

    /// An exponent takes the general path.
    #[test]
    fn short_decimals_parse_as_long_ones(text in "[+-]?[0-9]{0,10}\\.?[0-9]{0,10}", whole in 1_u8..20, scale in 0_u8..19) {
        let parse = |text: &str| parse::decimal(text.as_bytes(), whole + scale, scale);
        prop_assert_eq!(parse(&text), parse(&format!("{text}e0")));
    }

    #[test]
    fn printed_reals_read_back(bits: u64, small_bits: u32, whole: i64, shift in 0..40) {
        for value in [f64::from_bits(bits), (whole >> shift) as f64, (whole >> shift) as f64 / 8.0, 0.5_f64.powi(shift)].into_iter().filter(|value| !value.is_nan()) {
            prop_assert_eq!(parse::double(printed(|out| print::double(value, out)).as_bytes()), Some(value));
        }
        for value in [f32::from_bits(small_bits), (whole >> shift) as f32, 0.5_f32.powi(shift)].into_iter().filter(|value| !value.is_nan()) {
            prop_assert_eq!(parse::float(printed(|out| print::float(value, out)).as_bytes()), Some(value));
        }
    }

    #[test]
    fn doubles_without_an_exponent_print_as_in_the_standard_library(text in "-?[0-9]{1,7}\\.[0-9]{0,3}[09]{0,5}[0-9]{1,2}") {
        let value: f64 = text.parse().unwrap();
        prop_assume!(value.abs() >= 1e-3 && text.len() <= 16);
        prop_assert_eq!(printed(|out| print::double(value, out)), format!("{value:?}"));
    }

    #[test]
    fn printed_decimals_read_back(digits: i128, shift in 1..127, scale in 0_u8..=38) {
        for print in [print::decimal, print::trimmed_decimal] {
            let text = printed(|out| print(digits >> shift, scale, out));
            prop_assert_eq!(parse::decimal(text.as_bytes(), 38, scale), Some(digits >> shift));
        }
    }

    #[test]
    fn a_double_rounds_as_its_digits_do(text in "-?[0-9]{1,9}\\.[0459]{1,6}", scale in 0_u8..8) {
        prop_assert_eq!(double_to_decimal(text.parse().unwrap(), scale), parse::decimal(text.as_bytes(), 38, scale));
    }

    #[test]
    fn binaries_read_back(bytes: Vec<u8>) {
        let mut decoded = Vec::new();
        parse::binary(printed(|out| print::base64(&bytes, out)).as_bytes(), &mut decoded);
        prop_assert_eq!(decoded, bytes);
    }
}
