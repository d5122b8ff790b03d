//! Runs every `console` block of the README and the docs, and compares what it prints.
//!
//! A block holds commands, each after `$ ` and followed by its output, standard error included. A line `...`
//! stands for any lines. `UPDATE=1 cargo test -p planner-cli --test docs` rewrites the outputs that differ.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod common;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use common::{BINARY, root};

#[test]
fn commands_print_what_the_docs_show() {
    let (mut commands, mut faults) = (0, Vec::new());
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let (mut rewritten, mut lines, scratch) = (Vec::new(), text.lines().peekable(), scratch_root());
        let mut is_in_block = false;
        while let Some(line) = lines.next() {
            rewritten.push(line.to_owned());
            if line.starts_with("```") {
                is_in_block = line.trim_end() == "```console";
            }
            let Some(mut command) = line.strip_prefix("$ ").filter(|_| is_in_block).map(str::to_owned) else {
                continue;
            };
            while let Some(more) = lines.next_if(|_| command.ends_with('\\')) {
                command = format!("{command}\n{more}");
                rewritten.push(more.to_owned());
            }
            let is_output = |line: &&str| !line.starts_with("$ ") && !line.starts_with("```");
            let shown: Vec<&str> =
                std::iter::from_fn(|| lines.next_if(is_output)).map(str::trim_end).collect();
            let output = run(&command, scratch.path());
            let printed: Vec<&str> = output.lines().map(str::trim_end).collect();
            let right = excerpt(&printed, &shown);
            if right != shown {
                faults.push(format!("{}: $ {command}\n{}", page.display(), right.join("\n")));
            }
            rewritten.extend(right.into_iter().map(str::to_owned));
            commands += 1;
        }
        if std::env::var_os("UPDATE").is_some() && !faults.is_empty() {
            fs::write(&page, rewritten.join("\n") + "\n").unwrap();
            faults.clear();
        }
    }
    assert!(commands > 0, "the docs show no command");
    assert!(
        faults.is_empty(),
        "these print something else now; UPDATE=1 rewrites the docs:\n\n{}",
        faults.join("\n\n")
    );
}

#[test]
fn an_excerpt_equals_the_docs_only_if_they_match() {
    let printed = ["a", "b 1", "c", "b 2", "d"];
    for matching in
        [&["..."][..], &["a", "...", "d"], &["...", "b 2", "..."], &["a", "...", "b 1", "..."], &printed]
    {
        assert_eq!(excerpt(&printed, matching), matching);
    }
    assert_eq!(excerpt(&printed, &["a"]), printed);
    assert_eq!(excerpt(&printed, &["b 1", "..."]), ["a", "..."]);
    assert_eq!(excerpt(&printed, &["...", "c", "b 3", "..."]), ["...", "c", "b 2", "..."]);
    assert_ne!(excerpt(&printed, &["...", "d", "...", "a", "..."]), ["...", "d", "...", "a", "..."]);
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut pages: Vec<_> =
        docs.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect();
    pages.sort();
    pages.push(root().join("README.md"));
    pages
}

/// A folder that looks like the root of the repository, so that the files a page writes do not stay.
fn scratch_root() -> tempfile::TempDir {
    let scratch = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(root()).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir()) {
        std::os::unix::fs::symlink(entry.path(), scratch.path().join(entry.file_name())).unwrap();
    }
    scratch
}

fn run(command: &str, folder: &Path) -> String {
    let is_slow = ["cargo ", "harness/", ".ci/"].iter().any(|program| command.starts_with(program));
    assert!(!is_slow, "`{command}` is no job for a test: show it in an `sh` block");
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("exec 2>&1\n{command}")])
        .current_dir(folder)
        .env("PATH", path)
        .env("NO_COLOR", "1");
    String::from_utf8(shell.stdin(Stdio::null()).output().unwrap().stdout).unwrap()
}

/// The lines of `printed` that are most like `shown`, with `...` where that has it.
fn excerpt<'a>(printed: &[&'a str], shown: &[&str]) -> Vec<&'a str> {
    let parts: Vec<&[&str]> = shown.split(|&line| line == "...").collect();
    if parts.len() == 1 {
        return printed.to_vec();
    }
    let (mut rest, mut found) = (printed, Vec::new());
    for (position, part) in parts.iter().enumerate() {
        let length = part.len().min(rest.len());
        let last_start = rest.len() - length;
        let start = match position {
            0 => 0,
            _ if position == parts.len() - 1 => last_start,
            _ => (0..=last_start).rev().max_by_key(|&start| likeness(&rest[start..], part)).unwrap(),
        };
        found.push(&rest[start..start + length]);
        rest = &rest[start + length..];
    }
    found.join(&"...")
}

/// How many lines are equal, then how many characters at their starts are.
fn likeness(printed: &[&str], shown: &[&str]) -> (usize, usize) {
    let pairs = || printed.iter().zip(shown);
    let shared = |(a, b): (&&str, &&str)| a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    (pairs().filter(|(a, b)| a == b).count(), pairs().map(shared).sum())
}
