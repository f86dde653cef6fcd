//! `convert` loads each line once, whatever happens to the log and to the runs.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use skep::text::{Charset, Codec, TextFormat};
use skep::warehouse::{Observer, Operation};
use skep::{Convert, ConvertInput, Converted, MaxRejects, Outcome, OutputFormat, Repeats, Result, Session};
use tempfile::TempDir;

/// Logs of `id,day,text` in `logs/`, and their table in `lake/`.
struct Site {
    session: Session,
    folder: TempDir,
}

/// Fails one file operation, or that and all later ones, which is what a crash looks like from the disk.
struct FailAt(usize, bool, AtomicUsize);

impl Observer for FailAt {
    fn before(&self, _: Operation, _: &Path) -> io::Result<()> {
        let count = self.2.fetch_add(1, Ordering::SeqCst);
        if count == self.0 || count > self.0 && self.1 { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Site {
    fn new() -> Self {
        let (session, folder) = crate::session();
        fs::create_dir(folder.path().join("logs")).unwrap();
        Self { session, folder }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn append(&self, name: &str, text: &str) {
        let mut file = fs::OpenOptions::new().create(true).append(true).open(self.path(name)).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    fn gzip(&self, name: &str) {
        let mut packed = fs::File::create(self.path(&format!("{name}.gz"))).unwrap();
        Codec::Gzip.compress(&fs::read(self.path(name)).unwrap(), &mut packed).unwrap();
    }

    fn job(&self, input: &str) -> Convert {
        Convert {
            inputs: vec![ConvertInput::Path(self.path(input))],
            text: Some(TextFormat::delimited(",")),
            columns: skep::types::parse_columns("id int, day string, text string").unwrap(),
            partition_by: vec!["day".into()],
            to: self.path("lake"),
            ..Convert::default()
        }
    }

    fn load(&self, input: &str) -> Converted {
        self.session.convert(self.job(input)).unwrap()
    }

    fn load_with(&self, input: &str, repeats: Repeats) -> Result<Converted> {
        self.session.convert(Convert { repeats, ..self.job(input) })
    }

    fn pipe(&self, text: String, repeats: Repeats) -> Result<u64> {
        let pipe = ConvertInput::Stream { name: "pipe".into(), reader: Box::new(io::Cursor::new(text)) };
        Ok(self.session.convert(Convert { inputs: vec![pipe], repeats, ..self.job("") })?.written.rows)
    }

    /// Writes a file that was last changed an hour ago, so that later changes have another time.
    fn write_earlier(&self, name: &str, text: &str) {
        self.append(name, text);
        let file = fs::File::open(self.path(name)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn copy_and_truncate(&self, from: &str, to: &str) {
        fs::copy(self.path(from), self.path(to)).unwrap();
        fs::write(self.path(from), "").unwrap();
    }

    fn overwrite(&self, input: &str, force: bool) -> Result<Converted> {
        self.session.convert(Convert { overwrite: true, force, ..self.job(input) })
    }

    /// Also says whether the operation that was to fail was reached.
    fn sabotaged(&self, job: Convert, at: usize, lasting: bool) -> (Result<Converted>, bool) {
        let observer = Arc::new(FailAt(at, lasting, AtomicUsize::new(0)));
        let outcome = self.session.fork().unwrap().with_observer(observer.clone()).convert(job);
        (outcome, observer.2.load(Ordering::SeqCst) > at)
    }

    /// The table's rows as lines of the log, sorted.
    fn lines(&self) -> Vec<String> {
        let mut outcome = Outcome::default();
        self.session.open_files(self.path("lake")).unwrap().cat(&mut outcome).unwrap();
        let rows = outcome.results[0].to_text().unwrap();
        sorted(rows.iter().map(|row| format!("{},{},{}", row[0], row[2], row[1])))
    }

    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        sorted(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()))
    }
}

fn sorted<T: Into<String>>(lines: impl IntoIterator<Item = T>) -> Vec<String> {
    let mut lines: Vec<_> = lines.into_iter().map(Into::into).collect();
    lines.sort();
    lines
}

fn log(ids: std::ops::Range<usize>) -> String {
    ids.map(|id| format!("{id},day{},some text {id}\n", id / 100)).collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, reason: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

#[test]
fn a_log_that_grows_and_rotates_while_runs_fail_equals_one_clean_load() {
    for seed in 0..6 {
        let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(seed));
        let end = if seed % 2 == 0 { "\n" } else { "\r\n" };
        for generation in 0..3 {
            let text = log(generation * 130..(generation + 1) * 130).replace('\n', end);
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let piece;
                let most = if random.bool() { 20 } else { 2000 };
                (piece, rest) = rest.split_at(random.usize(1..most).min(rest.len()));
                site.append("logs/live", piece);
                // Half of a first line may well be refused, and then the next run loads it.
                let _ = site.sabotaged(site.job("logs"), random.usize(..70), true);
            }
            let rotated = format!("logs/live.{generation}");
            fs::rename(site.path("logs/live"), site.path(&rotated)).unwrap();
            if random.bool() {
                site.gzip(&rotated);
                let _ = site.sabotaged(site.job("logs"), random.usize(..70), true);
                fs::remove_file(site.path(&rotated)).unwrap();
            }
        }
        site.load("logs");
        let (found, wanted) = (site.lines(), sorted(log(0..390).lines()));
        let difference = found.iter().zip(&wanted).find(|(found, wanted)| found != wanted);
        assert_eq!((difference, found.len()), (None, wanted.len()), "seed {seed}");
        assert_eq!(site.load("logs").written.rows, 0);
        assert_eq!(site.names("lake/_rejects"), [""; 0], "seed {seed}");
        assert_eq!(site.names("lake/_skep"), ["lock", "sources"]);
    }
}

#[test]
fn a_failure_at_any_step_loads_all_or_nothing() {
    for (overwrite, lasting) in [(false, false), (true, true)] {
        for at in 0.. {
            let site = Site::new();
            site.append("logs/a", "1,mon,x\n2,mon,ha");
            site.load("logs");
            site.append("logs/a", "lf\nbad\n3,tue,z\n");
            let job = || Convert { overwrite, max_rejects: MaxRejects::Lines(1), ..site.job("logs") };
            let (outcome, reached) = site.sabotaged(job(), at, lasting);
            let (old, new) = (["1,mon,x", "2,mon,ha"], ["1,mon,x", "2,mon,half", "3,tue,z"]);
            let now = site.lines();
            assert!(now == new && (outcome.is_ok() || lasting) || now == old && outcome.is_err(), "at {at}: {now:?}");
            site.session.convert(job()).unwrap();
            assert_eq!(site.lines(), new);
            assert_eq!((site.names("lake/_rejects").len(), site.names("lake/_skep").len()), (1, 2), "at {at}");
            if !reached {
                break;
            }
        }
    }
}

#[test]
fn a_last_line_without_an_end_is_loaded_unless_its_log_is_busy() {
    let site = Site::new();
    site.append("logs/a", "1,mon,x\n2,mon,y");
    assert_eq!([site.load("logs").written.rows, site.load("logs").written.rows], [2, 0]);
    site.append("logs/a", "\n3,mon,z\n4,mon,w");
    let grown = site.load("logs");
    assert_eq!((grown.counts.lines, grown.known_lines), (1, 2));
    assert!(grown.notes[0].contains("a:4: this line has no end yet"), "{:?}", grown.notes);
    let file = fs::File::open(site.path("logs/a")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    site.load("logs");
    assert_eq!(site.lines(), ["1,mon,x", "2,mon,y", "3,mon,z", "4,mon,w"]);
}

#[test]
fn sources_are_known_by_content_and_not_by_name_or_start() {
    let site = Site::new();
    site.append("logs/whole", &log(0..300));
    site.append("logs/earlier copy", &log(0..200));
    site.gzip("logs/whole");
    assert_eq!([site.load("logs").written.rows, site.load("logs").written.rows], [300, 0]);
    let piped = |text: String| ConvertInput::Stream { name: "pipe".into(), reader: Box::new(io::Cursor::new(text)) };
    let pipe = |text| site.session.convert(Convert { inputs: vec![piped(text)], ..site.job("") }).unwrap().written.rows;
    assert_eq!([pipe(log(0..310)), pipe(log(400..410)), pipe(log(400..410))], [10, 10, 0]);
    site.append("twin", &log(0..310).replace("text 150", "text 15x"));
    assert_refused(site.session.convert(site.job("twin")), "--repeats load");
    assert_eq!(site.load_with("twin", Repeats::Load).unwrap().written.rows, 310);
    site.append("cut", &log(0..150));
    assert_refused(site.session.convert(site.job("cut")), "is shorter or was changed");
}

#[test]
fn a_growing_utf16_file_is_followed_too() {
    let site = Site::new();
    for (end, added) in [(5, 5), (8, 3), (8, 0)] {
        let text = format!("\u{feff}{}", log(0..end));
        fs::write(site.path("logs/a"), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
        assert_eq!(site.load("logs").written.rows, added);
    }
    assert_eq!(site.lines(), sorted(log(0..8).lines()));
}

#[test]
fn a_log_that_straddles_midnight_does_not_wipe_yesterday() {
    let site = Site::new();
    site.append("logs/mon", "1,mon,x\n");
    site.append("logs/tue", "2,mon,late\n3,tue,y\n");
    site.load("logs/mon");
    assert_refused(site.overwrite("logs/tue", false), "logs/mon");
    site.load("logs/tue");
    site.overwrite("logs", false).unwrap();
    assert_eq!(site.lines(), ["1,mon,x", "2,mon,late", "3,tue,y"]);
    assert_eq!((site.names("lake/day=mon").len(), site.load("logs").written.rows), (1, 0));
    site.append("other", "4,mon,a\n5,tue,b\n");
    site.overwrite("other", true).unwrap();
    assert_eq!(site.lines(), ["4,mon,a", "5,tue,b"]);
    // What was dropped is forgotten, and can come back.
    assert_eq!(site.load("logs").written.rows, 3);
}

#[test]
fn a_load_that_clashes_with_the_target_is_refused() {
    let site = Site::new();
    site.append("logs/a", "1,mon,x\n");
    site.append("b", "2,tue,y\n");
    site.load("logs");
    let columns = |list| Convert { columns: skep::types::parse_columns(list).unwrap(), ..site.job("b") };
    for (job, reason) in [
        (columns("id bigint, day string, text string"), "column 1 is `id int`"),
        (Convert { overwrite: true, ..columns("id int, day string, note string") }, "`note string` in this load"),
        (Convert { partition_by: vec!["day,k=id".into()], ..site.job("b") }, "partitions by day, k"),
        (Convert { format: OutputFormat::Orc, ..site.job("b") }, "this load writes orc"),
        (Convert { to: site.path("logs"), ..site.job("b") }, "it holds"),
        (Convert { to: site.path("logs"), ..site.job("logs/a") }, "lies in the target"),
        (
            Convert { to: site.path("logs"), partition_by: vec![], overwrite: true, force: true, ..site.job("b") },
            "refusing",
        ),
    ] {
        assert_refused(site.session.convert(job), reason);
    }
    assert_eq!((site.lines(), site.names("logs")), (sorted(["1,mon,x"]), sorted(["a"])));
}

#[test]
fn columnar_input_keeps_its_partitions_and_is_loaded_once() {
    let site = Site::new();
    site.append("logs/a", "1,mon,x\n1,a/b,x\n");
    site.session.convert(Convert { to: site.path("orc"), format: OutputFormat::Orc, ..site.job("logs") }).unwrap();
    let job = || Convert { inputs: site.job("orc").inputs, to: site.path("lake"), ..Convert::default() };
    assert_eq!(site.session.convert(job()).unwrap().written.partitions, ["day=a%2Fb", "day=mon"]);
    assert_eq!(site.session.convert(job()).unwrap().known.len(), 2);
    assert_eq!(site.lines(), ["1,a/b,x", "1,mon,x"]);
}

#[test]
fn a_copy_taken_between_two_runs_is_not_loaded_again() {
    for copied in [202, 350] {
        let site = Site::new();
        for ids in [0..200, 200..400] {
            site.append("logs/live", &log(ids));
            site.load("logs");
        }
        site.append("copy", &log(0..copied));
        assert_refused(site.session.convert(site.job("copy")), "is shorter or was changed");
        assert_eq!(site.lines(), sorted(log(0..400).lines()));
    }
}

#[test]
fn equal_files_of_one_table_are_both_converted() {
    let site = Site::new();
    site.append("logs/a", "1,mon,x\n");
    site.session.convert(Convert { to: site.path("table"), ..site.job("logs") }).unwrap();
    let first = site.path("table/day=mon").join(&site.names("table/day=mon")[0]);
    fs::copy(first, site.path("table/day=mon/second.parquet")).unwrap();
    for _ in 0..2 {
        let job = Convert { inputs: site.job("table").inputs, to: site.path("lake"), ..Convert::default() };
        site.session.convert(job).unwrap();
        assert_eq!(site.lines(), ["1,mon,x"; 2]);
    }
}

#[test]
fn pieces_edits_and_concatenations_of_loaded_files_are_refused() {
    for size in [20, 60, 400] {
        let site = Site::new();
        let (a, b) = (log(0..size), log(1000..1000 + size));
        site.append("logs/a", &a);
        site.append("logs/b", &b);
        site.load("logs");
        for (case, text) in [
            ("first line edited", a.replacen("text", "test", 1)),
            ("second line edited", a.replace("text 1\n", "test\n")),
            ("line ends changed", a.replace('\n', "\r\n")),
            ("head", log(0..size / 2)),
            ("tail without an end", log(size / 2..size).trim_end().into()),
            ("tail that goes on", log(size - 4..size + 50)),
            ("concatenation", format!("{a}{b}")),
            ("concatenation among new lines", format!("{}{b}{}", log(2000..2500), log(3000..3500))),
        ] {
            fs::write(site.path("piece"), text).unwrap();
            let outcome = site.session.convert(site.job("piece"));
            assert!(outcome.as_ref().is_err_and(|error| error.to_string().contains("--repeats")), "{case} of {size}");
        }
        fs::write(site.path("logs/a"), a.replace("text 2\n", "test\n")).unwrap();
        assert_refused(site.session.convert(site.job("logs")), "--overwrite --force");
        assert_eq!(site.lines(), sorted(a.lines().chain(b.lines())));
    }
}

#[test]
fn on_request_only_the_lines_after_the_repeated_ones_are_loaded() {
    let site = Site::new();
    let added = |text| site.pipe(text, Repeats::Skip);
    assert_eq!(added(log(0..200)).unwrap(), 200);
    for end in 201..220 {
        assert_eq!(added(log(end - 100..end)).unwrap(), 1, "{end}");
    }
    assert_refused(added(log(0..30)), "--repeats load");
    assert_eq!([added(log(0..10)).unwrap(), added(log(500..600)).unwrap()], [0, 100]);
    assert_eq!(added(log(0..200) + &log(500..610)).unwrap(), 10);
    assert_refused(added(log(700..800) + &log(0..200)), "which was loaded before");
    assert_eq!(site.lines(), sorted((log(0..219) + &log(500..610)).lines()));
}

#[test]
fn a_piece_of_another_input_of_the_run_is_refused() {
    let site = Site::new();
    site.append("logs/all", &log(0..300));
    site.append("logs/tail", &log(290..300));
    assert_refused(site.session.convert(site.job("logs")), "is an input too");
}

#[test]
fn files_with_a_common_banner_or_few_distinct_lines_are_loaded_whole() {
    let (site, mut random, mut expected) = (Site::new(), fastrand::Rng::with_seed(1), 0);
    for file in 1..12 {
        let few: String = (0..300).map(|_| format!("{},day0,x\n", random.usize(..file * 30))).collect();
        site.append(&format!("logs/few{file}"), &few);
        site.append(&format!("logs/banner{file}"), &(log(0..14) + &log(file * 100..file * 108)));
        expected += 314 + file * 8;
        if file % 2 == 1 {
            assert_eq!(site.load("logs").notes, [""; 0]);
        }
    }
    assert_eq!(site.lines().len(), expected);
}

#[test]
fn different_files_with_the_same_lines_lose_none_in_silence() {
    let site = Site::new();
    site.append("logs/east", "1,mon,up\n");
    site.append("logs/west", "1,mon,up\n");
    for _ in 0..2 {
        assert!(site.load("logs").notes[0].contains("counts as a copy; if it is none, pass --repeats load"));
    }
    assert_eq!(site.load_with("logs", Repeats::Load).unwrap().written.rows, 1);
    assert_eq!(site.load("logs").notes, [""; 0]);
    site.append("logs/north", "1,mon,up\n2,mon,down\n");
    assert_refused(site.session.convert(site.job("logs")), "longer copy or another file");
    for added in [2, 0] {
        assert_eq!(site.load_with("logs", Repeats::Load).unwrap().written.rows, added);
    }
    assert_eq!(site.lines(), ["1,mon,up", "1,mon,up", "1,mon,up", "2,mon,down"]);
}

#[test]
fn a_log_keeps_the_banner_that_was_all_of_its_last_generation() {
    let site = Site::new();
    site.append("logs/live", "1,mon,start\n");
    site.load("logs");
    fs::rename(site.path("logs/live"), site.path("logs/live.1")).unwrap();
    site.append("logs/live", "1,mon,start\n2,mon,x\n");
    assert_eq!([site.load("logs").written.rows, site.load("logs").written.rows], [2, 0]);
}

#[test]
fn a_source_list_of_the_first_release_is_followed() {
    let site = Site::new();
    site.append("logs/other", "9000,day0,x\n");
    site.load("logs");
    fs::remove_file(site.path("logs/other")).unwrap();
    // It has lines 0 to 200, in two runs, under this name.
    let list = include_str!("sources-0.1.0.json").replace("/srv/logs/a", site.path("logs/a").to_str().unwrap());
    fs::write(site.path("lake/_skep/sources"), list).unwrap();
    site.append("logs/a", &log(0..200));
    assert_eq!(site.load("logs").written.rows, 0);
    site.append("logs/a", &log(200..230));
    let grown = site.load("logs");
    assert_eq!((grown.written.rows, grown.known_lines, grown.notes.len()), (30, 200, 0));
    site.append("tail", &log(220..230));
    assert_refused(site.session.convert(site.job("tail")), "which was loaded before");
}

const HEALTH: &str = "0,day0,GET /health 200\n";

/// The rows that a run wrote, and how many warnings it gave.
fn rows_and_notes(converted: &Converted) -> (u64, usize) {
    (converted.written.rows, converted.notes.len())
}

#[test]
fn overlapping_tails_with_recurring_lines_load_each_line_once() {
    let recurs: [fn(usize) -> bool; 3] = [|id| id % 100 > 97, |id| id % 2 == 0, |id| id % 2 == 1];
    for recurs in recurs {
        let site = Site::new();
        let line = |id| if recurs(id) { HEALTH.into() } else { log(id..id + 1) };
        let text = |ids: std::ops::Range<usize>| ids.map(line).collect::<String>();
        for (end, added) in [(200, 100), (240, 40), (250, 10), (250, 0), (251, 1), (252, 1), (340, 88)] {
            assert_eq!(site.pipe(text(end - 100..end), Repeats::Skip).unwrap(), added, "{end}");
        }
        assert_eq!(site.lines(), sorted(text(100..340).lines()));
    }
}

#[test]
fn skipping_is_refused_where_the_end_of_the_loaded_lines_is_not_clear() {
    let site = Site::new();
    site.pipe(log(0..80) + &HEALTH.repeat(20), Repeats::Skip).unwrap();
    assert_refused(site.pipe(log(20..80) + &HEALTH.repeat(30) + &log(80..90), Repeats::Skip), "--repeats load");
}

#[test]
fn a_new_file_with_a_known_footer_is_not_skipped() {
    for (footer, expected) in [(14, Some((114, 1))), (20, None)] {
        let site = Site::new();
        site.append("a", &(log(0..200) + &log(900..900 + footer)));
        site.append("b", &(log(300..400) + &log(900..900 + footer)));
        site.load("a");
        assert_eq!(site.load_with("b", Repeats::Skip).ok().as_ref().map(rows_and_notes), expected);
    }
}

#[test]
fn a_restart_in_the_middle_of_a_log_is_no_repeat() {
    for (first_day, is_one_run) in [("logs/app.log", false), ("logs/monday", false), ("logs/app.log", true)] {
        let site = Site::new();
        site.append(first_day, &(log(900..914) + &log(0..200)));
        if !is_one_run {
            site.load("logs");
        }
        site.rename(first_day, "logs/app.log.1");
        site.append("logs/app.log", &(log(200..400) + &log(900..914) + &log(400..500)));
        assert_eq!(site.load("logs").notes, [""; 0]);
        assert_eq!(site.lines().len(), 528);
    }
}

#[test]
fn the_next_generation_of_a_log_of_equal_lines_is_loaded_whole() {
    for (count, is_packed) in [(1200, false), (1000, false), (800, false), (1200, true)] {
        let site = Site::new();
        site.write_earlier("logs/app.log", &HEALTH.repeat(1000));
        site.load("logs");
        site.rename("logs/app.log", "logs/app.log.1");
        site.append("logs/app.log", &HEALTH.repeat(count));
        if is_packed {
            site.gzip("logs/app.log.1");
            fs::remove_file(site.path("logs/app.log.1")).unwrap();
        }
        assert_eq!([site.load("logs").written.rows, site.load("logs").written.rows], [count as u64, 0]);
    }
}

#[test]
fn a_log_that_was_copied_and_has_its_old_lines_again_is_doubted() {
    for (repeats, expected) in [(Repeats::Check, (200, 1)), (Repeats::Load, (1200, 0))] {
        let site = Site::new();
        site.write_earlier("logs/app.log", &HEALTH.repeat(1000));
        site.load("logs");
        site.copy_and_truncate("logs/app.log", "logs/app.log.1");
        site.append("logs/app.log", &HEALTH.repeat(1200));
        assert_eq!(rows_and_notes(&site.load_with("logs", repeats).unwrap()), expected);
        assert_eq!(site.load_with("logs", repeats).unwrap().written.rows, 0);
    }
}

#[test]
fn unrelated_files_are_not_taken_for_rotations() {
    let site = Site::new();
    site.write_earlier("s.log", HEALTH);
    site.load("s.log");
    site.rename("s.log", "s.log.1");
    site.append("s.log", "");
    site.append("logs/s.log", HEALTH);
    assert_eq!(rows_and_notes(&site.load("logs")), (0, 1));
    assert_eq!(site.load_with("logs", Repeats::Load).unwrap().written.rows, 1);

    let site = Site::new();
    site.append("logs/host", HEALTH);
    site.append("logs/host-2", HEALTH);
    assert_eq!(rows_and_notes(&site.load("logs")), (1, 1));
    assert_eq!(site.load_with("logs", Repeats::Load).unwrap().written.rows, 1);
}

#[test]
fn a_date_before_the_extension_is_a_rotation() {
    for size in [10, 300] {
        let site = Site::new();
        site.write_earlier("logs/app.log", &log(0..size));
        site.load("logs");
        site.append("logs/app.log", &log(size..size + 5));
        site.copy_and_truncate("logs/app.log", "logs/app-2027-01-01.log");
        assert_eq!(rows_and_notes(&site.load("logs")), (5, 0));
    }
}

#[test]
fn a_few_short_lines_in_common_are_loaded_with_a_warning() {
    let site = Site::new();
    site.append("logs/a", HEALTH);
    site.append("logs/b", &log(0..50));
    site.append("logs/mon", "1,web,OK\n2,web,OK\n1,db,OK\n");
    site.load("logs");
    for (name, text) in [("logs/b", HEALTH), ("logs/tue", "1,web,OK\n2,web,FAIL\n1,db,OK\n"), ("logs/c", &log(0..1))] {
        site.append(name, text);
        assert_eq!(rows_and_notes(&site.load("logs")), (text.lines().count() as u64, 1), "{name}");
    }
}

#[test]
fn a_grown_log_is_not_judged_by_the_lists_of_its_new_lines() {
    let site = Site::new();
    let columns = skep::types::parse_columns("id int, day string, names array<string>").unwrap();
    for line in ["1\tmon\ta\x02b\n", "2\tmon\tSmith, J\n"] {
        site.append("logs/a", line);
        let job = Convert { text: Some(TextFormat::delimited("\t")), columns: columns.clone(), ..site.job("logs") };
        assert_eq!(site.session.convert(job).unwrap().written.rows, 1);
    }
}

#[test]
fn a_character_of_gbk_that_is_also_utf8_is_read_as_gbk() {
    let site = Site::new();
    fs::write(site.path("logs/a"), b"1,mon,\xd0\xa1\n".repeat(50)).unwrap();
    let text = TextFormat { charset: Charset::named("GBK").unwrap(), ..TextFormat::delimited(",") };
    site.session.convert(Convert { text: Some(text), ..site.job("logs") }).unwrap();
    assert_eq!(site.lines(), ["1,mon,小"; 50]);
}
