//! What needs no server. The rest is in `tests/interop/test_s3*.py`.

use std::fs;
use std::path::Path;

use skep_store::{Stores, absolute};

#[test]
fn folders_and_globs_pass_over_hidden_names() {
    let root = tempfile::tempdir().unwrap();
    for name in ["b.log", "a.log", "_SUCCESS", ".a.log", "day/c.log", "_tmp/d.log", "[x].txt"] {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, "")).unwrap();
    }
    let names = |pattern: &str| -> Vec<String> {
        let files = Stores::default().tree().expand(&root.path().join(pattern)).unwrap();
        files.iter().map(|(file, _)| file.strip_prefix(root.path()).unwrap().display().to_string()).collect()
    };
    assert_eq!(names(""), ["[x].txt", "a.log", "b.log", "day/c.log"]);
    assert_eq!(names("**/*.log"), ["a.log", "b.log", "day/c.log"]);
    assert_eq!((names("_tmp/*"), names("[x].txt")), (vec!["_tmp/d.log".into()], vec!["[x].txt".into()]));
    let unmatched = Stores::default().tree().expand(&root.path().join("*.gz"));
    assert!(unmatched.unwrap_err().to_string().contains("no file matches"));
}

#[test]
fn a_url_has_one_form_or_is_refused_without_its_login() {
    let plain = |url: &str| absolute(Path::new(url)).map_or_else(|it| it.to_string(), |it| it.display().to_string());
    assert_eq!(plain("S3A://logs//a/./b/../c/"), "s3a://logs/a/c");
    assert_eq!(plain("s3://logs/../.."), "s3://logs");
    for url in ["s3://", "s3:///a", "s3://../a", "s3://a b/c"] {
        assert!(plain(url).contains("names no bucket"), "{url}");
    }
    let refusal = plain("s3a://me:hu/sh@logs/a");
    assert!(refusal.contains("fs.s3a.secret.key") && !refusal.contains("hu/sh"), "{refusal}");
}

#[test]
fn secrets_are_masked_byte_for_byte() {
    let stores = Stores::new([("fs.s3a.bucket.logs.secret.key", "very-quiet")]);
    for (text, masked) in [
        ("SET fs.s3a.secret.key = a=b é", "SET fs.s3a.secret.key = ******"),
        ("('fs.s3n.awsAccessKeyId'='me', 'key'='k')", "('fs.s3n.awsAccessKeyId'='**', 'key'='k')"),
        ("env:AWS_SESSION_TOKEN=abc", "env:AWS_SESSION_TOKEN=***"),
        ("hivevar:s=very-quiet", "hivevar:s=**********"),
        ("LOCATION 's3a://me:a/b@logs/x' -- s3://logs/a@b", "LOCATION 's3a://******@logs/x' -- s3://logs/a@b"),
        ("fs.s3a.endpoint.region=eu-west-1", "fs.s3a.endpoint.region=eu-west-1"),
    ] {
        assert_eq!(stores.mask(text), masked);
    }
}
