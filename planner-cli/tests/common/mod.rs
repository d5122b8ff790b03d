//! Runs the binary as a user would.

// Each test file uses a part of this.
#![allow(dead_code, clippy::unwrap_used)]

use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_planner");

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

/// Runs `planner` in the root of the repository, with `input` on its standard input.
pub fn planner<'a>(args: impl IntoIterator<Item = &'a str>, input: &str) -> Run {
    let mut command = Command::new(BINARY);
    let output = command
        .current_dir(root())
        .env_remove("CLICOLOR_FORCE")
        .args(args)
        .write_stdin(input)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

impl Run {
    /// The output of a run that must succeed.
    #[track_caller]
    pub fn text(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.err);
        self.out
    }

    /// Its JSON documents, one from each line.
    #[track_caller]
    pub fn documents(self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn document(self) -> Value {
        let [document] = self.documents().try_into().unwrap();
        document
    }

    /// Checks that it ended with this exit code, and that its message has all these parts.
    #[track_caller]
    pub fn fails(self, code: i32, parts: &[&str]) {
        assert_eq!(self.code, Some(code), "{}", self.err);
        assert_contains(&self.err, parts);
    }
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// Three tables without files, so that each is spread over all hosts. An exchange sends a key in 8 + 4 bytes.
pub const SHOP: &str = "planner-cli/tests/fixtures/shop.json";

/// 1,000,000 rows probe and 100,000 build, 12 bytes each.
pub const JOIN: &str = "select straight_join count(*) from sales s join customers c on s.customer = c.id";

/// Runs a command on SQL over [`SHOP`]. `args` is split at spaces.
pub fn on_shop(args: &str, sql: &str) -> Run {
    planner(args.split(' ').chain(["-", "--catalog", SHOP]), sql)
}
