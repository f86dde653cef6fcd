//! The examples at the end of each command's `--help`.

use clap::Command;

/// By command, each example with what it does.
const EXAMPLES: &[(&str, &[(&str, &str)])] = &[
    (
        "skep",
        &[
            ("Turn a log into a Parquet table", "skep convert access.log --log combined --to lake/access"),
            ("Run a script for one day", "skep -f daily.hql --hivevar day=2024-03-01"),
            ("Run a query, and print JSON lines", "skep -e 'select * from visits limit 3' --outputformat json"),
            ("Type statements at a prompt", "skep"),
        ],
    ),
    (
        "convert",
        &[
            (
                "A folder for each day; a second run adds only new lines",
                "skep convert access.log.gz --log combined --partition-by 'dt=to_date(time)' --to lake/access",
            ),
            (
                "Delimited text to ORC",
                "skep convert raw/ --delimiter '||' --columns 'id bigint, url string' --format orc --to lake/events",
            ),
        ],
    ),
    (
        "infer",
        &[
            ("Print a CREATE TABLE for a file", "skep infer events.jsonl"),
            ("Create that table", "skep infer events.jsonl | skep"),
        ],
    ),
    (
        "backfill",
        &[
            (
                "Run a script with ${day} set to each day of March",
                "skep backfill --from 2024-03-01 --to 2024-03-31 -f daily.hql",
            ),
            ("Go on after a failure", "skep backfill --from 2024-03-01 --to 2024-03-31 -f daily.hql --resume"),
        ],
    ),
    (
        "cat",
        &[
            ("The first rows of a table's folder", "skep cat lake/access | head"),
            ("One partition as JSON lines", "skep cat lake/access/dt=2024-03-01 --output json"),
        ],
    ),
    ("inspect", &[("What a file or a table's folder holds", "skep inspect lake/access")]),
    ("compact", &[("Merge the small files of each partition", "skep compact lake/access")]),
    ("bench", &[("Time the ways to load a file", "skep bench access.log")]),
    (
        "cluster",
        &[
            ("Start a scheduler", "skep cluster scheduler"),
            ("Start an executor, in another terminal", "skep cluster executor"),
            ("Run a script on them", "skep --cluster 127.0.0.1 -f daily.hql"),
        ],
    ),
    (
        "completions",
        &[
            ("For Bash, in ~/.bashrc", "source <(skep completions bash)"),
            ("For Zsh, in ~/.zshrc after compinit", "source <(skep completions zsh)"),
            ("For fish", "skep completions fish > ~/.config/fish/completions/skep.fish"),
        ],
    ),
];

/// Gives `command` and those beneath it their examples.
pub fn added_to(command: Command) -> Command {
    let command = command.mut_subcommands(added_to);
    let Some((_, examples)) = EXAMPLES.iter().find(|(name, _)| *name == command.get_name()) else { return command };
    let examples: String = examples.iter().map(|(purpose, line)| format!("\n  # {purpose}\n  {line}")).collect();
    command.after_help(format!("Examples:{examples}"))
}
