//! Loads and tools that share their work among threads give what one thread would.

use std::io;

use skep::types::print::Style;
use skep::{Rows, Session};

use crate::{rows, session};

/// Fills `t` with the numbers below 40,000 in order, and a NULL or a text for each.
fn fill(session: &mut Session) {
    let numbers = "select posexplode(split(space(39999), ' ')) as (n, x)";
    let select = format!("select n, if(n % 7 = 0, null, concat('größe ', n * n)) as s from ({numbers}) a order by n");
    session.execute(&format!("set skep.threads=3; create table t stored as parquet as {select}")).unwrap();
}

#[test]
fn picked_columns_are_written_as_computed_ones_are() {
    let (mut session, _folder) = session();
    fill(&mut session);
    let source = "create table u (n int, unused int, s string) partitioned by (p int);
        insert into u partition (p) select n, 0, s, n % 2 from t";
    session.execute(source).unwrap();
    let [picked, computed] = [("a", "m"), ("b", "m + 0")].map(|(table, m)| {
        let select = format!("select p, s, {m} as first, m from (select s, n as m, p from u) v");
        rows(&mut session, &format!("create table {table} stored as orc as {select}; select * from {table} order by m"))
    });
    assert!(picked.len() == 40_000 && picked == computed);
}

#[test]
fn text_that_is_compressed_in_pieces_reads_back_in_order() {
    let (mut session, _folder) = session();
    fill(&mut session);
    let wanted = rows(&mut session, "select * from t");
    session.execute("create table u (n int, s string); set hive.exec.compress.output=true").unwrap();
    let mut size = |codec: &str, level: &str| {
        let settings = format!("set mapred.output.compression.codec={codec}; set zlib.compress.level={level}");
        let outcome = session.execute(&format!("{settings}; insert overwrite table u select * from t order by n"))?;
        assert!(rows(&mut session, "select * from u") == wanted, "{codec}");
        let sizes = outcome.notices.iter().filter_map(|notice| match notice {
            skep::Notice::Written { written, .. } => Some(written.bytes),
            _ => None,
        });
        Ok::<u64, skep::Error>(sizes.sum())
    };
    assert!(size("gzip", "0").unwrap() > 2 * size("deflate", "DEFAULT_COMPRESSION").unwrap());
    assert!(size("bzip2", "ignored").is_ok());
    assert!(size("gzip", "11").unwrap_err().to_string().contains("zlib.compress.level cannot be `11`"));
}

#[test]
fn printed_rows_keep_their_order_and_a_failure_stops_them() {
    let (mut session, folder) = session();
    fill(&mut session);
    let files = session.open_files(folder.path().join("warehouse/t")).unwrap();
    for last in [40_000, 30_000] {
        let print = |rows: &Rows<'_>, out: &mut Vec<u8>| {
            let numbers = &rows.printers(Style::Hive).unwrap()[0];
            (0..rows.count()).map(|row| numbers.text(row)).try_for_each(|text| {
                out.extend(text.bytes().chain(*b"\n"));
                if text == last.to_string() { Err(io::Error::other("enough")) } else { Ok(()) }
            })
        };
        let mut text = Vec::new();
        assert_eq!(files.print(print, &mut text).is_ok(), last == 40_000);
        let lines: Vec<usize> = String::from_utf8(text).unwrap().lines().map(|line| line.parse().unwrap()).collect();
        assert!(lines.iter().copied().eq(0..lines.len()) && (last - 5000..=last).contains(&lines.len()));
    }
}
